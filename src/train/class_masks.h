#pragma once

#include <deque>

#include "network/plan/plan.h"

namespace dusknet {

/// Carries out learn_classes. The layers that give scores are the only ones that are not frozen,
/// and this clears their gradients for all that belongs to other classes.
class ClassMasks {
public:
    explicit ClassMasks(Plan& plan);

    /// Comes between a step's backward passes and its update.
    void apply();

private:
    struct Mask {
        Span gradient;
        Buffer factors;  // 1 or 0 for each of its values
    };

    void add(const Parameter& parameter, const std::vector<bool>& learning_rows);

    std::deque<Mask> masks_;
};

}  // namespace dusknet

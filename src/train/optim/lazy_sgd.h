#pragma once

#include <vector>

#include "compute/buffer.h"
#include "compute/sparse_view.h"
#include "compute/update_rule.h"

namespace dusknet {

/// SGD for weights that have a row for each feature of a sparse input, on the CPU.
///
/// A row whose feature is not in the batch has no gradient, but momentum and decay still move it.
/// That movement is linear in its values and velocities, so it can wait: when the row is next
/// needed, one 2x2 matrix takes it through all the steps that it has missed. The result is that of
/// updating every row at every step.
class LazySgd {
public:
    struct Rows {
        Index count;
        Index width;
        Span values;
        Span velocities;
        Span gradients;  // zero between steps
    };

    /// Other rules are not linear, or not in this way.
    static bool can_follow(const UpdateRule& rule) {
        return rule.optimizer == OptimizerKind::sgd && rule.tuning.value_limit == no_limit;
    }

    LazySgd(const Rows& rows, const UpdateRule& rule);

    /// Brings the rows of a batch's features up to date.
    void begin_step(const SparseView& batch);

    /// Updates those rows from their gradients.
    void end_step(const StepRates& rates);

    /// Brings all rows up to date.
    void settle();

    /// What some steps without a gradient do to a value and its velocity.
    struct Drift {
        double value_from_value = 1;
        double value_from_velocity = 0;
        double velocity_from_value = 0;
        double velocity_from_velocity = 1;
    };

    /// The movement that is still owed. Settling at other steps would round differently, so a
    /// checkpoint holds this too.
    struct Backlog {
        std::vector<Drift> drift_since;  // each step, counted from the last settle()
        std::vector<Index> current_at;   // for each row: the step that it is up to date with
    };

    Backlog backlog;

private:
    Index now() const {
        return std::ssize(backlog.drift_since) - 1;
    }

    void catch_up(const std::vector<SparseIndex>& rows);

    Rows rows_;
    UpdateRule rule_;
    std::vector<bool> is_listed_;
    std::vector<SparseIndex> listed_;  // the rows of this step
};

}  // namespace dusknet

#pragma once

#include <map>

#include "spec/class_names.h"
#include "tasks/classify/training/accuracy.h"

namespace dusknet {

/// How a classifier's answers fall on each class.
struct ConfusionMatrix {
    struct ClassTotals {
        Index samples = 0;
        Index predicted = 0;
        Index correct = 0;

        // NaN where there is nothing to divide by.
        double precision() const {
            return static_cast<double>(correct) / static_cast<double>(predicted);
        }
        double recall() const {
            return static_cast<double>(correct) / static_cast<double>(samples);
        }
    };

    /// The counts that are not 0, by the true class and then the predicted one.
    std::map<std::pair<Index, Index>, Index> cells;
    std::vector<ClassTotals> classes;

    explicit ConfusionMatrix(const Accuracy& accuracy);

    Index count(Index truth, Index predicted) const;

    std::string as_svg(const ClassNames& names, const std::string& title) const;
};

}  // namespace dusknet

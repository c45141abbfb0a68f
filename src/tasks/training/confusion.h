#pragma once

#include <map>

#include "base/json.h"
#include "spec/class_names.h"

namespace dusknet {

/// How the answers for samples, or for pixels, fall on each class.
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
    bool ends_with_background = false;  // a detector's last row and column are for no object

    explicit ConfusionMatrix(Index count) : classes(count) {}

    void add(Index truth, Index predicted, Index count = 1);

    Index count(Index truth, Index predicted) const;

    /// A row for each true class.
    Json as_json() const;

    std::string as_svg(const ClassNames& names, const std::string& title) const;
};

}  // namespace dusknet

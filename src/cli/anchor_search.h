#pragma once

#include "cli/common.h"
#include "tasks/detect/training/anchors.h"

namespace dusknet::cli {

constexpr Bounds<Index> anchor_counts{1, 1000};

/// Anchors for a data set, for `anchors` and for Darknet's `detector calc_anchors`.
struct AnchorSearch {
    struct Options {
        std::string data_path;
        InputSpec input;
        Index count;
        std::optional<Index> seed;

        /// The input's size in the anchors' unit: its pixels, or else the cells of a grid.
        Shape extent;
        int decimals;  // to which they are rounded
    };

    DataSet data;
    std::vector<BoxSize> boxes;  // in the anchors' unit
    std::vector<BoxSize> anchors;

    explicit AnchorSearch(const Options& options);
};

}  // namespace dusknet::cli

#include "cli/anchor_search.h"

#include <cmath>

#include "base/fail.h"
#include "base/random.h"
#include "layers/outputs/head_keys.h"
#include "tasks/training/task_training.h"

namespace dusknet::cli {
namespace {

/// Loads boxes of any classes, without keeping the images.
DataSet load_boxes_only(const AnchorSearch::Options& options) {
    DataSpec spec;
    spec.input = options.input;
    spec.targets = box_targets({}, 0);
    spec.targets.fits_data = true;
    spec.cache_bytes = 0;
    return load_data_set(options.data_path, spec, printing_progress({}));
}

}  // namespace

AnchorSearch::AnchorSearch(const Options& options)
    : data(load_boxes_only(options)), boxes(box_sizes(*data.train, options.input)) {
    if (std::ssize(boxes) < options.count) {
        fail("{} anchors need as many boxes, but {} has only {} to train on", options.count,
             options.data_path, boxes.size());
    }
    const Shape& input = options.input.shape;
    for (BoxSize& box : boxes) {
        box.width *= static_cast<double>(options.extent.width) / static_cast<double>(input.width);
        box.height *=
            static_cast<double>(options.extent.height) / static_cast<double>(input.height);
    }
    const double steps = std::pow(10, options.decimals);
    const auto rounded = [&](double side) {
        return std::max(std::round(side * steps), 1.0) / steps;
    };
    for (const BoxSize& anchor :
         cluster_anchors(boxes, options.count, options.seed.value_or(default_seed))) {
        anchors.push_back({rounded(anchor.width), rounded(anchor.height)});
    }
}

}  // namespace dusknet::cli

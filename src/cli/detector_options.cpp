#include "cli/detector_options.h"

#include "base/fail.h"
#include "tasks/task.h"

namespace dusknet::cli {

void require_option(const Model& model, std::string_view name, std::string_view shown) {
    if (!task_of(model).has_option(name)) {
        fail("{} needs a detector, but {} has no [detect], [yolo] or [region] layer", shown,
             model.architecture().path);
    }
}

DetectorOptions::DetectorOptions(Arguments& arguments) {
    arguments.option("--iou T", iou_, 1,
                     "Detectors: the IoU that a match must pass (default: 0.5)");
    arguments.option("--points N", points_, {0, ChosenRules::most_points + 1},
                     "Detectors: average at N recalls, such as 11 or 101 (default: 0, all)");
    arguments.option("--thresh T", threshold_, 1,
                     "Detectors: count hits and misses above T (default: 0.25)");
    arguments.option("--nms T", overlap_, 1, "Detectors: as for test (default: 0.45)");
}

}  // namespace dusknet::cli

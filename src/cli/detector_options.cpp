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

}  // namespace dusknet::cli

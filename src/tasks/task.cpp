#include "tasks/task.h"

#include "tasks/registry.h"

namespace dusknet {

#define DUSKNET_DECLARE_TASK(name) const Task& name##_task();
DUSKNET_TASKS(DUSKNET_DECLARE_TASK)

const Task& task_of(const DataSpec& spec) {
#define DUSKNET_LIST_TASK(name) &name##_task(),
    const std::array tasks{DUSKNET_TASKS(DUSKNET_LIST_TASK)};
    return **std::find_if(tasks.begin(), tasks.end() - 1,
                          [&](const Task* task) { return task->takes(spec); });
}

ImageView Tile::of(const ImageView& image) const {
    ImageView part = image;
    part.shape = {image.shape.channels, rows.size(), columns.size()};
    part.origin += rows.begin * image.row_stride + columns.begin * image.pixel_stride;
    return part;
}

}  // namespace dusknet

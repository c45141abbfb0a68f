#include "tasks/task.h"

#include "base/fail.h"
#include "tasks/registry.h"

namespace dusknet {

#define DUSKNET_DECLARE_TASK(name) const Task& name##_task();
DUSKNET_TASKS(DUSKNET_DECLARE_TASK)

/// The first that passes the test, or else the last.
template <class Test>
static const Task& find_task(const Test& test) {
#define DUSKNET_LIST_TASK(name) &name##_task(),
    const std::array tasks{DUSKNET_TASKS(DUSKNET_LIST_TASK)};
    return **std::find_if(tasks.begin(), tasks.end() - 1, test);
}

const Task& task_of(const DataSpec& spec) {
    return find_task([&](const Task* task) { return task->takes(spec); });
}

void require_option(const Model& model, std::string_view name, std::string_view wanted_by) {
    if (!task_of(model).has_option(name)) {
        const auto [noun, layers] =
            find_task([&](const Task* task) { return task->has_option(name); }).noun_and_layers();
        fail("{} needs {}, but {} has no {} layer", wanted_by, noun, model.architecture().path,
             layers);
    }
}

void require_option_or_advise(const Model& model, std::string_view name, std::string_view advice) {
    if (const Task& task = task_of(model); !task.has_option(name)) {
        fail("{} is {}; {}", model.architecture().path, task.noun_and_layers().first, advice);
    }
}

ImageView Tile::of(const ImageView& image) const {
    ImageView part = image;
    part.shape = {image.shape.channels, rows.size(), columns.size()};
    part.origin += rows.begin * image.row_stride + columns.begin * image.pixel_stride;
    return part;
}

}  // namespace dusknet

#include "tasks/task.h"

#include "base/fail.h"
#include "base/text.h"
#include "tasks/registry.h"

namespace dusknet {

#define DUSKNET_DECLARE_TASK(name) const Task& name##_task();
DUSKNET_TASKS(DUSKNET_DECLARE_TASK)

static auto all_tasks() {
#define DUSKNET_LIST_TASK(name) &name##_task(),
    return std::array{DUSKNET_TASKS(DUSKNET_LIST_TASK)};
}

const Task& task_of(const DataSpec& spec) {
    const auto tasks = all_tasks();
    return **std::find_if(tasks.begin(), tasks.end() - 1,
                          [&](const Task* task) { return task->takes(spec); });
}

void require_option(const Model& model, std::string_view name, std::string_view wanted_by) {
    if (task_of(model).has_option(name)) {
        return;
    }
    std::vector<std::string> nouns;
    std::vector<std::string> layers;
    for (const Task* task : all_tasks()) {
        const auto [noun, ends] = task->noun_and_layers();
        if (task->has_option(name) && !contains(nouns, noun)) {
            nouns.emplace_back(noun);
            layers.emplace_back(ends);
        }
    }
    fail("{} needs {}, but {} has no {} layer", wanted_by, join(nouns, " or "),
         model.architecture().path, join(layers, ", nor "));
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

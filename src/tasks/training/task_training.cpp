#include "tasks/training/task_training.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "tasks/registry.h"
#include "tasks/task.h"

namespace dusknet {

#define DUSKNET_DECLARE_TRAINING(name) \
    const Task& name##_task();         \
    const TaskTraining& name##_training();
DUSKNET_TASKS(DUSKNET_DECLARE_TRAINING)

namespace {

struct TaskHalves {
    std::string_view name;
    const Task* task;
    const TaskTraining* training;
};

auto all_halves() {
#define DUSKNET_PAIR_HALVES(name) TaskHalves{#name, &name##_task(), &name##_training()},
    return std::array{DUSKNET_TASKS(DUSKNET_PAIR_HALVES)};
}

}  // namespace

const TaskTraining& training_of(const DataSpec& spec) {
    const auto halves = all_halves();
    return *std::ranges::find(halves, &task_of(spec), &TaskHalves::task)->training;
}

std::optional<Cfg> change_task(Model& model, const std::string& name,
                               const std::string& data_path) {
    const DataSpec& spec = model.data_spec();
    std::vector<std::string_view> choices;
    for (const auto& [known, task, training] : all_halves()) {
        std::optional<Cfg> cfg = training->take_over(model);
        if (cfg &&
            (name.empty() ? spec.targets.fits_data && training->is_implied_by(data_path, spec)
                          : name == known)) {
            Cfg before = model.cfg();
            cfg->set("fit=1");
            model.revise(std::move(*cfg));
            return before;
        }
        if (cfg || task == &task_of(spec)) {
            choices.push_back(known);
        }
    }
    if (!name.empty() && !contains(choices, name)) {
        throw UsageError(
            fmt::format("{}: {} cannot learn that, since it ends with [{}]{}. {}",
                        spell_option("task", excerpt(name)), spec.cfg_path,
                        model.architecture().layers.back()->type,
                        spec.targets.figure_floats > 0 ? " and has a branch already" : "",
                        suggest_choices(name, choices)));
    }
    return std::nullopt;
}

DataSet load_data_set(const std::string& path, const DataSpec& spec, const DataOptions& options) {
    return training_of(spec).load({with_forward_slashes(path), spec, options, true});
}

DataSet load_validation_set(const std::string& path, const DataSpec& spec,
                            const DataOptions& options) {
    return training_of(spec).load({with_forward_slashes(path), spec, options, false});
}

}  // namespace dusknet

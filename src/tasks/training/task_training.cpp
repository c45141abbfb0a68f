#include "tasks/training/task_training.h"

#include <map>

#include "tasks/registry.h"
#include "tasks/task.h"

namespace dusknet {

#define DUSKNET_DECLARE_TRAINING(name) \
    const Task& name##_task();         \
    const TaskTraining& name##_training();
DUSKNET_TASKS(DUSKNET_DECLARE_TRAINING)

const TaskTraining& training_of(const DataSpec& spec) {
#define DUSKNET_PAIR_HALVES(name) {&name##_task(), &name##_training()},
    static const std::map<const Task*, const TaskTraining*> halves{
        DUSKNET_TASKS(DUSKNET_PAIR_HALVES)};
    return *halves.at(&task_of(spec));
}

DataSet load_data_set(const std::string& path, const DataSpec& spec, const DataOptions& options) {
    return training_of(spec).load({path, spec, options, true});
}

DataSet load_validation_set(const std::string& path, const DataSpec& spec,
                            const DataOptions& options) {
    return training_of(spec).load({path, spec, options, false});
}

}  // namespace dusknet

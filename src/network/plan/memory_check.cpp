#include "network/plan/memory_check.h"

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The floats that do not depend on the subdivisions: parameters, with their gradients and
/// the optimizer's arrays, and the samples of one step.
double fixed_floats(const Architecture& architecture, const PlanOptions& plan,
                    const ParameterStore& store) {
    const NetOptions& options = architecture.options;
    const Index samples = plan.mode == Mode::training ? options.batch : plan.batch;
    const double copies_of_samples = store.device->gpu() != nullptr ? 3 : 1;  // see StepQueue
    const double copies_of_learned = options.update.optimizer == OptimizerKind::adam ? 3 : 2;
    return static_cast<double>(store.values.size()) +
           copies_of_learned * static_cast<double>(store.gradients.size()) +
           copies_of_samples * static_cast<double>(samples) *
               static_cast<double>(architecture.dense_input_size() +
                                   architecture.output_shape().size());
}

}  // namespace

double bytes_on_device(const Architecture& architecture, const PlanOptions& plan,
                       const ParameterStore& store, const TensorFloats& tensor_floats) {
    const double fixed = fixed_floats(architecture, plan, store) * sizeof(float);
    // Planning takes memory too, so a network that is far too large is not planned.
    const bool is_hopeless = fixed > static_cast<double>(store.device->available_bytes());
    return is_hopeless ? fixed : fixed + tensor_floats(plan.batch)[store.device] * sizeof(float);
}

void check_memory(const Architecture& architecture, const PlanOptions& plan,
                  const std::deque<ParameterStore>& stores, const TensorFloats& tensor_floats) {
    for (const ParameterStore& store : stores) {
        const auto available = static_cast<double>(store.device->available_bytes());
        const double fixed = fixed_floats(architecture, plan, store) * sizeof(float);
        const auto needed = [&](Index batch) {
            const auto of_pass = [&](Index /*planned*/) {
                return tensor_floats(batch);
            };
            return bytes_on_device(architecture, plan, store, of_pass);
        };
        const double wanted = needed(plan.batch);
        if (wanted <= available) {
            continue;
        }
        const bool trains = plan.mode == Mode::training;
        std::string remedy = fmt::format("{}make the batch, input or layers smaller",
                                         trains ? "no subdivisions would fit, so " : "");
        const Index batch = architecture.options.batch;
        for (Index subdivisions = 2; trains && subdivisions <= batch; ++subdivisions) {
            const Index pass = batch / subdivisions;
            if (batch % subdivisions == 0 && pass < plan.batch && needed(pass) <= available) {
                remedy = fmt::format("subdivisions={} would fit", subdivisions);
                break;
            }
        }
        throw OutOfMemory(fmt::format(
            "{} needs {}{} of memory on {} for {} at a time, but {} is free; {}", architecture.path,
            fixed > available ? "more than " : "", describe_bytes(wanted), store.device->name(),
            count_of(plan.batch, "sample"), describe_bytes(available), remedy));
    }
}

}  // namespace dusknet

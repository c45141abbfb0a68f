#include "network/plan/memory_check.h"

#include "base/fail.h"
#include "base/text.h"
#include "compute/launch/divisor.h"

namespace dusknet {
namespace {

/// The floats that a plan needs whatever the subdivisions are: the samples of one step, and in
/// training the gradients and the optimizer's arrays.
double fixed_floats(const Model& model, const PlanOptions& plan, const ParameterStore& store) {
    const bool trains = plan.mode == Mode::training;
    InputSpec input = model.data_spec().input;
    input.shape = plan.input.value_or(input.shape);
    const Index samples = trains ? model.options().batch : plan.batch;
    const double copies_of_samples = store.device->gpu() != nullptr ? 3 : 1;  // see StepQueue
    const double copies_of_learned =
        model.options().update.optimizer == OptimizerKind::adam ? 3 : 2;
    return (trains ? copies_of_learned * static_cast<double>(store.learned) : 0) +
           copies_of_samples * static_cast<double>(samples) *
               static_cast<double>(input.floats() + model.architecture().output_shape().size());
}

struct MemoryEstimate {
    double bytes;
    bool is_lower_bound;
};

MemoryEstimate estimate(Model& model, const std::vector<PlanOptions>& plans,
                        const ParameterStore& store, bool counts_parameters) {
    double floats = counts_parameters ? static_cast<double>(store.values.size()) : 0;
    for (const PlanOptions& plan : plans) {
        floats += fixed_floats(model, plan, store);
    }
    // Planning takes memory too, so a network that is far too large is not planned.
    if (floats * sizeof(float) > static_cast<double>(store.device->available_bytes())) {
        return {floats * sizeof(float), true};
    }
    for (const PlanOptions& plan : plans) {
        floats += Plan::measure(model, plan)[store.device];
    }
    return {floats * sizeof(float), false};
}

std::string suggest_remedy(Model& model, std::vector<PlanOptions> plans,
                           const ParameterStore& store) {
    constexpr const char* shrink = "make the batch, input or layers smaller";
    if (plans.front().mode != Mode::training) {
        return shrink;
    }
    const auto available = static_cast<double>(store.device->available_bytes());
    const Index batch = model.options().batch;
    for (Index subdivisions = 2; subdivisions <= batch; ++subdivisions) {
        if (batch % subdivisions != 0 || batch / subdivisions >= plans.front().batch) {
            continue;
        }
        for (PlanOptions& plan : plans) {
            plan.batch = batch / subdivisions;
        }
        if (estimate(model, plans, store, !model.is_allocated()).bytes <= available) {
            return fmt::format("subdivisions={} would fit", subdivisions);
        }
    }
    return fmt::format("no subdivisions would fit, so {}", shrink);
}

}  // namespace

double bytes_needed(Model& model, const PlanOptions& plan) {
    double bytes = 0;
    for (const ParameterStore& store : model.stores()) {
        bytes += estimate(model, {plan}, store, true).bytes;
    }
    return bytes;
}

void require_countable_pixels(const Architecture& architecture, Index batch) {
    Index pixels = architecture.input_shape().pixels();
    for (const auto& layer : architecture.layers) {
        // To a general layer, any value may be a row of its own.
        pixels = std::max(pixels, layer->is_general ? layer->shape.size() : layer->shape.pixels());
    }
    if (batch * pixels >= dividend_limit) {
        fail("{} would have {} pixels in a pass, but the limit is {}; raise subdivisions",
             architecture.path, batch * pixels, dividend_limit - 1);
    }
}

void check_memory(Model& model, const std::vector<PlanOptions>& plans) {
    for (const ParameterStore& store : model.stores()) {
        const auto available = static_cast<double>(store.device->available_bytes());
        const MemoryEstimate needed = estimate(model, plans, store, !model.is_allocated());
        if (needed.bytes > available) {
            throw OutOfMemory(
                fmt::format("{} needs {}{} of memory on {} for {} at a time, but {} is free; {}",
                            model.architecture().path, needed.is_lower_bound ? "more than " : "",
                            describe_bytes(needed.bytes), store.device->name(),
                            count_of(plans.front().batch, "sample"), describe_bytes(available),
                            suggest_remedy(model, plans, store)));
        }
    }
}

}  // namespace dusknet

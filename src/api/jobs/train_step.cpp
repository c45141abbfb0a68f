// dusknet_train_step(), and the part of a Handle that it uses.

#include "api/boundary.h"
#include "base/fail.h"
#include "base/finite.h"
#include "compute/ops/axpby.h"
#include "predict/column_units.h"
#include "train/trainer.h"

namespace dusknet {

struct Handle::Training {
    Plan plan;
    Trainer trainer;

    Training(Model& model, std::uint64_t seed)
        : plan(model, training_plan(model)), trainer(plan, {seed}) {}
};

void Handle::start_training() {
    require_all_layers();
    const NetOptions& options = architecture().options;
    architecture().require_trainable();
    const Policy policy = options.rate.policy;
    if (options.max_batches == 0 && (policy == Policy::poly || policy == Policy::cosine ||
                                     (policy == Policy::sgdr && options.rate.cycle == 0))) {
        fail("{}: its policy needs max_batches, the number of steps that the rate falls over",
             architecture().path);
    }
    training_ = std::make_shared<Training>(model_, options_.seed.value_or(default_seed));
    has_random_weights_ = false;
}

void Handle::set_restore_point() {
    RestorePoint point{{}, steps_, model_.seen};
    for (ParameterStore& store : model_.stores()) {
        Buffer& copy = point.parameters.emplace_back(store.values.size());
        copy_or_add(copy.size(), store.span(), {Span(copy, *store.device)});
    }
    restore_point_ = std::move(point);
}

/// The optimizer starts afresh, since its momentum is what led here.
void Handle::go_back_to_restore_point() {
    training_.reset();
    model_.begin_change();
    for (size_t i = 0; ParameterStore & store : model_.stores()) {
        Buffer& copy = restore_point_->parameters[i++];
        copy_or_add(copy.size(), Span(copy, *store.device), {store.span()});
    }
    steps_ = restore_point_->steps;
    model_.seen = restore_point_->seen;
}

float Handle::train_step(const float* inputs, const float* targets, Index samples) {
    const NetOptions& options = architecture().options;
    const Shape& input = architecture().input_shape();
    const Shape& output = architecture().output_shape();
    if (model_.data_spec().targets.are_on_image) {
        fail(
            "{} is {}, whose targets are no arrays; train it with the train command, or "
            "dusknet_train",
            architecture().path, task_of(model_).noun_and_layers().first);
    }
    if (samples > options.batch) {
        fail("a step takes at most batch={} samples, but {} were given", options.batch, samples);
    }
    if (!all_finite(inputs, samples * input.size()) ||
        !all_finite(targets, samples * output.size())) {
        fail("the inputs or targets hold NaN or infinity");
    }
    model_.data_spec().input.check(inputs, samples * input.size(), "the input");
    if (!training_) {
        start_training();
    }
    if (!restore_point_) {
        set_restore_point();
    }
    const HostBatch batch = training_->trainer.next_batch();
    interleave_samples(input, samples, inputs, batch.inputs);
    interleave_samples(output, samples, targets, batch.targets);
    from_column_units(model_, std::span(batch.targets, samples * output.size()));
    const Index step = steps_ + 1;
    training_->trainer.start_step(step, samples);
    const float loss = training_->trainer.finish_step();
    if (!std::isfinite(loss)) {
        go_back_to_restore_point();
        fail(
            "the loss is not finite at step {}; try a lower learning_rate. The weights are back at "
            "those that were last loaded, run or saved",
            step);
    }
    steps_ = step;
    model_.seen += samples;
    return loss / static_cast<float>(samples);
}

}  // namespace dusknet

using namespace dusknet;

dusknet_status dusknet_train_step(dusknet_network* network, const float* inputs,
                                  const float* targets, size_t samples, float* loss) {
    return use(network, [&] {
        require(inputs != nullptr && targets != nullptr, "the inputs or targets are null");
        const float mean = network->handle->train_step(inputs, targets, checked_count(samples));
        if (loss != nullptr) {
            *loss = mean;
        }
    });
}

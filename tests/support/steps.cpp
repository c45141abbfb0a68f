#include "support/steps.h"

#include "network/weights.h"
#include "tasks/detect/detect.h"
#include "train/benchmark.h"

namespace dusknet {
namespace {

/// Boxes and ids cannot be just any floats.
bool needs_valid_samples(const Model& model) {
    return is_detector(model.architecture()) || model.data_spec().input.kind == InputKind::ids;
}

TrainerOptions options_for(const Model& model) {
    return needs_valid_samples(model) ? TrainerOptions{.targets = model.data_spec().targets}
                                      : TrainerOptions{};
}

}  // namespace

TrainingRig::TrainingRig(Model untrained)
    : model(std::move(untrained)),
      plan(model, training_plan(model)),
      trainer(plan, options_for(model)) {
    initialize_weights(model, default_seed);
}

Floats TrainingRig::take_steps(Index count, Index samples) {
    samples = samples > 0 ? samples : model.options().batch;
    const Index outputs = model.architecture().output_shape().size();
    Floats losses;
    for (Index i = 0; i < count; ++i) {
        const HostBatch batch = trainer.next_batch();
        const bool are_valid = needs_valid_samples(model);
        if (are_valid) {
            fill_with_random_samples(model.data_spec(), samples, batch);
        }
        const Floats inputs =
            random_floats(samples * model.architecture().input_shape().size(), ++step);
        if (model.data_spec().input.kind != InputKind::ids) {
            std::copy(inputs.begin(), inputs.end(), batch.inputs);
        }
        for (Index at = 0; !are_valid && at < samples * outputs; ++at) {
            batch.targets[at] = at % outputs == (at / outputs + step) % outputs ? 1 : 0;
        }
        trainer.start_step(step, samples);
        while (trainer.unfinished() >= (i + 1 < count ? trainer.capacity() : 1)) {
            losses.push_back(trainer.finish_step());
        }
    }
    return losses;
}

}  // namespace dusknet

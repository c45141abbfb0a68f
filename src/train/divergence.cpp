#include "train/divergence.h"

#include "base/error.h"
#include "base/finite.h"
#include "network/weights.h"
#include "train/trainer.h"

namespace dusknet {

std::string trace_divergence(Plan& network, const TrainingRun& run, Index step,
                             const Samples& samples, std::span<const Index> chosen) {
    std::optional<Plan> unfused;
    try {
        unfused.emplace(run.describe(), PlanOptions{Mode::training, network.plan().batch, false});
    } catch (const Error&) {
        return {};
    }
    copy_weights(network, *unfused);

    // If every output is finite, the loss overflowed in the last layer.
    const Layer* first = unfused->layers().back().get();
    Index left = std::ssize(chosen);
    unfused->layer_observer = [&](const Layer& layer, Plan::Direction direction) {
        if (direction == Plan::Direction::backward) {
            return;
        }
        const Index in_pass = std::min(left, network.plan().batch);
        if (layer.index < first->index &&
            !all_finite(layer.output.on(host()).read(), in_pass * layer.shape.size())) {
            first = &layer;
        }
        left -= &layer == unfused->layers().back().get() ? in_pass : 0;
    };
    Trainer trainer(*unfused, run.seed);
    const SparseView sparse = read_training_batch(samples, chosen, network.architecture(),
                                                  {run.seed, step}, trainer.next_batch());
    trainer.start_step(step, std::ssize(chosen), sparse);
    trainer.finish_step();
    return ", first in " + describe_layer(*first);
}

}  // namespace dusknet

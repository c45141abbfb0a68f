
#include "base/error.h"
#include "base/finite.h"
#include "train/trainer.h"

namespace dusknet {

std::string trace_divergence(const Plan& plan, const BatchReader& reader,
                             std::span<const Index> chosen, const BatchKey& key) {
    const Index in_pass = plan.options().batch;
    std::optional<Plan> unfused;
    try {
        unfused.emplace(plan.model(),
                        PlanOptions{Mode::training, in_pass, false, plan.options().input});
    } catch (const OutOfMemory&) {
        return {};
    }

    // If every output is finite, the loss overflowed in the last layer.
    const Layer* last = unfused->layers().back().get();
    const Layer* first = last;
    Index left = std::ssize(chosen);
    unfused->layer_observer = [&](const Layer& layer, Plan::Direction direction) {
        if (direction == Plan::Direction::backward) {
            return;
        }
        const Index samples = std::min(left, in_pass);
        if (layer.index < first->index &&
            !all_finite(layer.output.on(host()).read(), samples * layer.shape.size())) {
            first = &layer;
        }
        left -= &layer == last ? samples : 0;
    };
    Trainer trainer(*unfused, {.seed = key.seed, .targets = reader.targets()});
    reader.read_augmented(chosen, key, trainer.next_batch());
    trainer.start_step(key.step, std::ssize(chosen));
    trainer.finish_step();
    return ", first in " + describe_layer(*first);
}

}  // namespace dusknet

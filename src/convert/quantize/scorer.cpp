#include "convert/quantize/scorer.h"

#include "base/lists.h"
#include "convert/quantize/sample_runs.h"
#include "train/validation/evaluator.h"

namespace dusknet {
namespace {

Scorer score_by_labels(Model& model, const Samples& samples) {
    const auto evaluate = [&model, &samples] {
        const Index batch = inference_batch(model.architecture(), samples.size());
        return Evaluator(model, samples, batch).evaluate().entries.front();
    };
    const Metrics::Entry first = evaluate();
    // A metric that is no fraction is an error, and then the drop is the share by which it rises.
    const auto measure = [evaluate, first] {
        const double now = evaluate().value;
        return Score{now, first.name.is_fraction ? first.value - now : now / first.value - 1};
    };
    const bool counts_samples = first.name.key == accuracy_name.key;
    return {first.name, samples.size(), first.value,
            counts_samples ? std::optional(samples.size()) : std::nullopt, measure};
}

}  // namespace

Scorer make_scorer(Model& model, const Samples& samples, bool has_labels) {
    const Architecture& network = model.architecture();
    if (has_labels && !network.objectives.empty()) {
        if (Scorer scorer = score_by_labels(model, samples); scorer.float_score > 0) {
            return scorer;
        }
    }
    const SampleRun run = [&model, &samples](const std::function<void(EndOutputs)>& visit) {
        Plan plan(model, {});
        run_samples(plan, samples, most_compared_samples, [&](const float* /*input*/) {
            visit(transformed(
                plan.architecture().with_companions(plan.architecture().ends()),
                [&](const Layer* end) { return output_values(plan, end->index).data(); }));
        });
    };
    Agreement agreement = training_of(network.data).agreement(network, run);
    return {{"agreement", "agreement", true},
            std::min(samples.size(), most_compared_samples),
            1,
            agreement.trials,
            std::move(agreement.measure)};
}

}  // namespace dusknet

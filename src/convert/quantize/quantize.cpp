#include "convert/quantize/quantize.h"

#include <map>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "convert/quantize/calibration.h"
#include "convert/quantize/sample_runs.h"

namespace dusknet {
namespace {

/// For a few samples, all that the losses would read: scores before they become probabilities.
std::vector<float> raw_outputs(Model& model, const Samples& samples) {
    constexpr Index enough_to_rank = 8;
    Plan plan(model, {});
    std::vector<Index> layers;
    for (const Layer* layer : plan.objectives()) {
        const std::vector<Index>& sources = layer->objective->sources;
        layers.insert(layers.end(), sources.begin(), sources.end());
    }
    if (layers.empty()) {
        layers.push_back(plan.layers().back()->index);
    }
    std::vector<float> all;
    run_samples(plan, samples, enough_to_rank, [&](const float* /*input*/) {
        for (const Index layer : layers) {
            std::ranges::copy(output_values(plan, layer), std::back_inserter(all));
        }
    });
    return all;
}

/// Sorts the layers by how far the outputs move when each alone is quantized, furthest first.
void rank_by_harm(std::vector<Index>& layers, Model& model, const Quantization& full,
                  const Samples& samples) {
    model.quantization.reset();
    const std::vector<float> exact = raw_outputs(model, samples);
    std::map<Index, double> harm;
    for (const Index layer : layers) {
        model.quantization = {full.codings, decltype(full.weights)(full.weights.size())};
        model.quantization->weights[layer] = full.weights[layer];
        SquaredError error;
        error.add(exact, raw_outputs(model, samples));
        harm[layer] = std::isnan(error.relative()) ? INFINITY : error.relative();
    }
    std::ranges::stable_sort(layers, std::greater{}, [&](Index layer) { return harm[layer]; });
}

/// The least count from 1 on that passes, or `all` if none below that does. It doubles the count
/// and then bisects, so it takes for granted that more do no worse.
Index least_passing(Index all, const std::function<bool(Index)>& passes) {
    Index failed = 0;
    Index passed = 1;
    while (passed < all && !passes(passed)) {
        failed = passed;
        passed = std::min(2 * passed, all);
    }
    while (passed - failed > 1) {
        const Index middle = (failed + passed) / 2;
        (passes(middle) ? passed : failed) = middle;
    }
    return passed;
}

void require_enough_trials(const Scorer& scorer, std::string_view trial, const Samples& scored,
                           const QuantizeOptions& options) {
    if (!scorer.trials || options.most_drop >= 1) {
        return;
    }
    if (*scorer.trials == 0) {
        fail(
            "the float network finds nothing in {}, so there is no telling what quantizing would "
            "lose; give images that show its objects",
            scored.source);
    }
    constexpr Index always_enough = 100;
    if (*scorer.trials < always_enough &&
        static_cast<double>(*scorer.trials) * options.most_drop < 1) {
        options.warn(
            fmt::format("the score rests on only {}, so it may miss a larger drop than is allowed; "
                        "give more data if you can",
                        count_of(*scorer.trials, trial)));
    }
}

}  // namespace

QuantizeResult quantize_model(Model& model, const QuantizingData& data,
                              const QuantizeOptions& options) {
    const Samples& examples = *data.data.train;
    const Samples& scored = data.data.valid ? *data.data.valid : examples;
    options.report(fmt::format(
        "Calibrating on {} from {}",
        count_of(std::min(examples.size(), most_calibration_samples), "sample"), examples.source));
    Quantization full = calibrate(model, examples);
    std::vector<Index> layers;
    for (Index i = 0; i < std::ssize(full.weights); ++i) {
        if (full.weights[i]) {
            layers.push_back(i);
        }
    }
    if (layers.empty()) {
        fail(
            "{} has no layer that can be quantized. Those are the [connected] layers, and the "
            "[convolutional] ones that are depthwise or have one group, but not a detector's heads",
            model.architecture().path);
    }

    const Scorer scorer = make_scorer(model, scored, data.has_labels);
    require_enough_trials(scorer, training_of(model.data_spec()).words().trial, scored, options);
    const auto spare_first = [&](Index count) {
        model.quantization = full;
        for (const Index layer : std::span(layers).first(count)) {
            model.quantization->weights[layer] = nullptr;
        }
    };
    std::map<Index, Score> scores;  // by the number of layers spared
    const auto passes = [&](Index spared) {
        spare_first(spared);
        const Score score = scores[spared] = scorer.measure();
        options.report(fmt::format("With {} of {} in int8: {} {}, a drop of {:.3f} points",
                                   std::ssize(layers) - spared,
                                   count_of(std::ssize(layers), "layer"), scorer.metric.label,
                                   describe_value(scorer.metric, score.value), 100 * score.drop));
        constexpr double rounding = 1e-9;  // so that 1 sample of 100 is within 1 point
        return score.drop <= options.most_drop + rounding;
    };
    Index spared = 0;
    if (!passes(0)) {
        options.report("Finding the layers that hurt most");
        rank_by_harm(layers, model, full, examples);
        spared = least_passing(std::ssize(layers), passes);
    }
    if (spared == std::ssize(layers)) {
        model.quantization.reset();
        fail("even with just one layer in int8, the drop of {} is over {:g}; raise {}",
             model.architecture().path, 100 * options.most_drop, spell_option("max_drop"));
    }
    spare_first(spared);
    layers.resize(spared);
    std::ranges::sort(layers);
    return {scorer.metric, scorer.sample_count, scorer.float_score, scores[spared], layers};
}

}  // namespace dusknet

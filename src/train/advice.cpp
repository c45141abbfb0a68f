#include "train/advice.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "network/backbone.h"
#include "network/weights.h"
#include "train/benchmark.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// The seconds that a whole step takes, from the second of two that take `samples` samples each.
double time_a_step(Model& model, Index samples) {
    Plan plan(model, {Mode::training, std::min(samples, model.options().pass_batch())});
    initialize_weights(model, default_seed);
    Trainer trainer(plan, {.targets = model.data_spec().targets});
    double seconds = 0;
    for (const Index step : {1, 2}) {
        fill_with_random_samples(model.data_spec(), samples, trainer.next_batch());
        const Stopwatch stopwatch;
        trainer.start_step(step, samples);
        trainer.finish_step();
        seconds = stopwatch.seconds();
    }
    return seconds * static_cast<double>(model.options().batch) / static_cast<double>(samples);
}

}  // namespace

std::optional<double> seconds_if_over_a_day(Model& model, Index steps, Index ranks) {
    constexpr double day = 86'400;
    const double batch = static_cast<double>(model.options().batch);
    // Forward, and twice that going back.
    const double flops_of_sample = 6 * sum_of(model.architecture().layers, &Layer::multiply_adds);
    // Few machines are slower than this, so most runs need no timing.
    constexpr double least_flops_a_second = 5e9;
    constexpr double longest_overhead = 1e-3;
    const double longest_step = longest_overhead + batch * flops_of_sample / least_flops_a_second;
    if (static_cast<double>(steps) * longest_step < day ||
        model.data_spec().input.kind == InputKind::sparse) {  // whose work depends on the data
        return std::nullopt;
    }
    // Enough work to keep the device busy, and little enough to take about a second.
    const double flops_to_time = model.stores().back().device->gpu() != nullptr ? 1e13 : 1e11;
    const auto samples =
        static_cast<Index>(std::clamp(flops_to_time / flops_of_sample, 1.0, batch));
    try {
        const double seconds =
            time_a_step(model, samples) * static_cast<double>(steps) / static_cast<double>(ranks);
        return seconds > day ? std::optional(seconds) : std::nullopt;
    } catch (const OutOfMemory&) {
        return std::nullopt;  // training will report that, with its own figures
    }
}

std::vector<std::string> doubtful_settings(const Model& model, Index steps) {
    const NetOptions& options = model.options();
    const RateOptions& rate = options.rate;
    std::vector<std::string> warnings = model.architecture().training_warnings;
    const bool normalizes = std::ranges::any_of(
        list_parameters(model.architecture().layers),
        [](const Parameter* one) { return one->is_statistic() && !one->is_frozen(); });
    if (options.batch == 1 && normalizes) {
        warnings.emplace_back(
            "batch=1 is a setting for testing, and batch normalization learns badly from one "
            "sample at a time; add " +
            spell_key("batch=16"));
    }
    if (2 * rate.burn_in > steps) {
        warnings.push_back(
            fmt::format("burn_in={} keeps the learning rate low for {} of a run of {}; add {}={}",
                        rate.burn_in, rate.burn_in >= steps ? "all" : "most",
                        count_of(steps, "step"), spell_key("burn_in"), steps / 10));
    }
    if (rate.policy == Policy::steps && rate.steps.front() > steps) {
        warnings.push_back(
            fmt::format("the learning rate first falls at step {}, but the run ends at step {}; "
                        "add {}, or give the run's length as {}",
                        rate.steps.front(), steps, spell_key("steps=N,N"), spell_key("epochs=N")));
    }
    return warnings;
}

std::optional<double> gentler_rate(const Model& model, Index loaded_layers) {
    // The highest that are usual for fine-tuning. Training from scratch takes 3 to 10 times these.
    const double usual = model.options().update.is_adam() ? 0.0003 : 0.01;
    double factor = 0;
    const Architecture& network = model.architecture();
    for (const Parameter* parameter : list_parameters(network.layers)) {
        // A head has little to lose, so it may well learn faster than the rest.
        const float most = is_head(network, *network.layers[parameter->layer]) ? 1 : no_limit;
        if (parameter->layer < loaded_layers && parameter->learns()) {
            factor = std::max<double>(factor, std::min(parameter->settings.rate_factor, most));
        }
    }
    const bool is_too_high = factor * model.options().rate.learning_rate > 2.5 * usual;
    return is_too_high ? std::optional(usual / factor) : std::nullopt;
}

}  // namespace dusknet


#include <fmt/format.h>

#include <cmath>

#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"
#include "train/advice.h"

namespace dusknet {
namespace {

/// The epochs of a fitted run, if the cfg's schedule is plainly one for a huge set.
std::optional<Index> shorter_epochs(const Model& model, Index steps_in_epoch) {
    constexpr Index stock_steps = 100'000;
    constexpr Index usual_epochs = 60;
    constexpr Index least_steps = 400;  // for a set of a few batches
    const NetOptions& options = model.options();
    const Index epochs = std::max(usual_epochs, divide_up(least_steps, steps_in_epoch));
    const bool is_stock = options.epochs == 0 && options.max_batches >= stock_steps &&
                          options.max_batches > epochs * steps_in_epoch &&
                          !model.cfg().net.is_overridden("max_batches");
    return model.data_spec().targets.fits_data && is_stock ? std::optional(epochs) : std::nullopt;
}

}  // namespace

std::vector<std::string> scale_schedule(Model& model, Index samples) {
    const NetOptions options = model.options();
    const Index steps_in_epoch = divide_up(samples, options.batch);
    Cfg cfg = model.cfg();
    const std::optional<Index> chosen = shorter_epochs(model, steps_in_epoch);
    const bool is_given = options.epochs > 0 && cfg.net.is_overridden("epochs");
    if (options.max_batches == 0 || (!chosen && !is_given)) {
        return {};
    }

    std::vector<std::string> notes;
    if (chosen) {
        cfg.net.set("epochs", std::to_string(*chosen), cfg.path);
        notes.push_back(
            fmt::format("Taking {} epochs in place of max_batches={}; {} chooses another length",
                        *chosen, options.max_batches, spell_key("epochs=N")));
    }
    const Index run = chosen.value_or(options.epochs) * steps_in_epoch;
    const auto scaled = [&](Index step) -> Index {
        return std::llround(static_cast<double>(step) * static_cast<double>(run) /
                            static_cast<double>(options.max_batches));
    };
    std::string changes;
    const auto change = [&](const char* key, const std::vector<Index>& from,
                            const std::vector<Index>& to) {
        if (from != to && !cfg.net.is_overridden(key)) {
            cfg.net.set(key, join(to, ","), cfg.path);
            changes += fmt::format(" {}={}", key, join(to, ","));
        }
    };
    // In strict proportion, a short run would have no warm-up at all.
    const Index burn_in = options.rate.burn_in;
    change("burn_in", {burn_in}, {std::min(burn_in, std::max(scaled(burn_in), run / 10))});
    if (options.rate.policy == Policy::steps) {
        change("steps", options.rate.steps, transformed(options.rate.steps, scaled));
    }
    if (!changes.empty()) {
        notes.push_back(fmt::format("Scaled the schedule from {} steps to {}:{}",
                                    options.max_batches, run, changes));
    }
    cfg.net.set("max_batches", std::to_string(std::min(run, largest_count)), cfg.path);
    model.revise(std::move(cfg));
    return notes;
}

}  // namespace dusknet

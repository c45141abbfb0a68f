#pragma once

// Checks for settings that are valid but are probably not wanted. Darknet's cfgs come with
// schedules of a million steps, and with rates for training from scratch.

#include "network/model.h"

namespace dusknet {

/// How long `steps` would take if that is over a day, and otherwise nothing. If it could be, this
/// times two small steps, so call it before the model is given its starting weights.
std::optional<double> seconds_if_over_a_day(Model& model, Index steps, Index ranks);

/// A warning for each key that would spoil a run of that many steps, or that training goes without.
std::vector<std::string> doubtful_settings(const Model& model, Index steps);

/// A rate for fine-tuning, if the cfg's is one for training from scratch and would undo what the
/// first `loaded_layers` have learned.
std::optional<double> gentler_rate(const Model& model, Index loaded_layers);

/// If the run's length is not the cfg's max_batches, scales burn_in and steps to it. That is so
/// when --set gives the epochs, and when such a cfg is being fitted to other data, for which this
/// picks a short run. Call it before fitting. Returns a sentence for each change.
std::vector<std::string> scale_schedule(Model& model, Index samples);

}  // namespace dusknet

#pragma once

// Settings that are valid but are probably not what the user wants. A stock Darknet cfg has both.

#include "network/model.h"

namespace dusknet {

/// How long `steps` would take if that is over a day, and otherwise nothing. If it could be, this
/// times two small steps, so call it before the model is given its starting weights.
std::optional<double> seconds_if_over_a_day(Model& model, Index steps, Index ranks);

/// A rate for fine-tuning, if the cfg's is one for training from scratch and would undo what the
/// first `loaded_layers` have learned.
std::optional<double> gentler_rate(const Model& model, Index loaded_layers);

}  // namespace dusknet

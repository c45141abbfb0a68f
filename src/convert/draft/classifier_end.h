#pragma once

// Making a source's classifier end as ours do, with a probability for each class.

#include "convert/source_model.h"

namespace dusknet {

/// Gives each class a probability, as `source.ending` asks. One score becomes two classes, and that
/// of the source is the second.
void end_with_probabilities(SourceModel& source);

}  // namespace dusknet

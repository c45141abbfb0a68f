#pragma once

#include "convert/draft/draft.h"

namespace dusknet {

/// The head's inputs go level by level, with one for each of its `input_keys`, and then any
/// prototypes.
Index add_detect_layer(DraftLayer head, Draft& draft);

}  // namespace dusknet

#pragma once

#include "convert/draft/draft.h"

namespace dusknet {

/// Adds a [detect] layer. Its inputs are given level by level: the boxes, the scores and any
/// objectness.
Index add_detect_layer(DraftLayer head, bool has_objectness, Draft& draft);

}  // namespace dusknet

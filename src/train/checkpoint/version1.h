#pragma once

#include "train/checkpoint/checkpoint.h"

namespace dusknet {

/// Reads what follows the header of a version 1 state file. Nothing if it is damaged.
std::optional<Checkpoint> decode_version1(std::string_view bytes, const Layers& layers);

}  // namespace dusknet

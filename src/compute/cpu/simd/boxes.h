#pragma once

#include "compute/formulas/anchor_free_head.h"

namespace dusknet::cpu {

/// See decode_level().
void decode_cells(const LevelDecoder& decoder, Range rows);

}  // namespace dusknet::cpu

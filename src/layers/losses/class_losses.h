#pragma once

#include "layers/losses/loss.h"

namespace dusknet {

/// Sums over the classes. It reads logits, and its targets are from 0 to 1.
std::unique_ptr<Loss> make_binary_cross_entropy_loss(const Shape& logits);

/// Cross-entropy and Dice, for a grid with a logit for each class. Each cell's target is a class,
/// and a number past the last leaves the cell out.
std::unique_ptr<Loss> make_mask_loss(const Shape& logits, float dice_weight);

}  // namespace dusknet

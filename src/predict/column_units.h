#pragma once

#include <span>

#include "network/model.h"

namespace dusknet {

/// A table's number is learned in standardized form. These take the last layer's values to the
/// column's own units, and back. They leave those of any other model as they are.
void to_column_units(const Model& model, std::span<float> values);
void from_column_units(const Model& model, std::span<float> values);

}  // namespace dusknet

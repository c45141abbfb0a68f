#pragma once

#include <span>

#include "base/npz.h"
#include "data/samples.h"
#include "network/model.h"

namespace dusknet {

/// Is given a sample's number, and its outputs in the order of memory.
using OutputVisitor = std::function<void(Index, const float*)>;

/// Takes all samples through the model in batches, and shows the outputs of `layer`, or else of the
/// last. The model is offered their kind of input, so no plan of it may exist.
void for_each_output(Model& model, const Samples& samples, std::optional<Index> layer,
                     const OutputVisitor& visit);

/// Likewise, gives what each [output] layer holds for all samples, as [sample] and then its axes.
std::vector<NamedTensor> collect_named_outputs(Model& model, const Samples& samples);

/// A table's number is learned in standardized form. These take the last layer's values to the
/// column's own units, and back. They leave those of any other model as they are.
void to_column_units(const Model& model, std::span<float> values);
void from_column_units(const Model& model, std::span<float> values);

}  // namespace dusknet

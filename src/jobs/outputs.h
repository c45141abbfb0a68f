#pragma once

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

}  // namespace dusknet

#pragma once

#include "layers/layer.h"
#include "network/quantization.h"

namespace dusknet {

/// Which layers run. One that is skipped, or fused into another, has no output of its own: the
/// output of an earlier layer stands in for it.
struct ExecutionOrder {
    std::vector<Layer*> forward;
    std::vector<Layer*> backward;  // in the order that they run
    std::vector<Index> stand_in;   // for each layer; itself unless it is skipped or fused

    Index resolve(Index layer) const {
        return layer == network_input ? layer : stand_in[layer];
    }
};

/// How often each layer's output is read: by the caller, which reads the `wanted` layers, or by a
/// layer that the caller needs.
std::vector<Index> count_readers(const Layers& layers, const ExecutionOrder& order,
                                 const std::vector<Index>& wanted);

/// In a training plan, puts in inference mode the layers that give the same outputs that way and
/// take no gradient: those of a frozen backbone. They then pack their weights and save no tensors.
void run_frozen_layers_as_inference(const Layers& layers);

/// Every layer runs as it is written.
ExecutionOrder order_as_written(const Layers& layers);

/// Keeps only the work that the outputs of the `wanted` layers need. Layers that change nothing
/// are skipped, and shortcuts are fused into the layers before them. Rewrites the layers' inputs to
/// match.
ExecutionOrder order_fused(const Layers& layers, const std::vector<Index>& wanted);

/// Lists the layers that losses on the `sources` reach and that learn, or follow one that does.
void order_backward(const Layers& layers, const std::vector<Index>& sources, ExecutionOrder& order);

/// Puts the quantized layers on their int8 kernels, and sets the codings of the tensors that can
/// stay in bytes: those whose writer and readers all take bytes. The outputs of the `kept` layers
/// are read from outside, so they hold floats.
void assign_bytes(const Quantization& quantization, const ExecutionOrder& order,
                  const std::vector<Index>& kept);

}  // namespace dusknet

#pragma once

// What only some layers can do. Such a layer derives from these as well as from Layer, and the code
// that wants one finds it with dynamic_cast.

#include "layers/layer.h"
#include "onnx/graph.h"

namespace dusknet {

struct Exportable {
    virtual ~Exportable() = default;

    /// Adds the layer's inference to an ONNX graph, where tensors are [sample][channel][y][x].
    /// `from` has a value for each input. The plan is unfused, and has been prepared.
    virtual onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const = 0;
};

struct Tunable {
    virtual ~Tunable() = default;

    /// Follows plan() if the plan is to run, and may try kernels out on the device or build tables.
    virtual void tune(const Warn& warn) = 0;
};

/// A plan may run its convolution in a chain with its neighbours'.
struct Chainable {
    virtual ~Chainable() = default;

    /// After plan(): the convolution, if forward() is just one call of that, in inference.
    virtual const Convolution* sole_convolution() const = 0;

    /// The operands of that call.
    virtual ConvolutionForward convolution_operands(const Pass& pass) = 0;
};

}  // namespace dusknet

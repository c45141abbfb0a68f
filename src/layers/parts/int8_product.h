#pragma once

#include "compute/int8/quantized_weights.h"
#include "layers/parts/output_stage.h"

namespace dusknet {

class Int8Convolution;
struct CodedEpilogue;

/// What takes the place of a layer's product and its output stage, if the layer is quantized. A
/// connected layer counts as a 1x1 convolution on one pixel.
class Int8Product {
public:
    ConvolutionShape shape;  // set by the layer

    Int8Product(Layer& layer, const Parameter& weights, OutputStage& stage);
    ~Int8Product();

    /// The layer must have been prepared, in a plan that is not quantized.
    QuantizedWeights quantize(std::span<const double> input_means) const;

    /// Gives the layer's float parameters the values that these stand for.
    void restore_parameters(const QuantizedWeights& quantized) const;

    /// The options that change the layer's output but not its weights' sizes. Quantized files hold
    /// this text, so it must stay as it is.
    std::string outline() const;

    /// Called by a plan. The input has this coding, or is brought to it if it holds floats.
    void use(const QuantizedWeights& quantized, Coding input) {
        quantized_ = &quantized;
        input_ = input;
    }

    bool is_used() const {
        return quantized_ != nullptr;
    }

    // If it is used, the layer passes these calls on. See Layer.
    void plan(Index batch, TensorRequests& tensors);
    void prepare() const;
    void forward(const Pass& pass) const;

    /// The input, the weights and the biases of the layer's ONNX node, whether or not it is used.
    onnx::Values export_operands(onnx::Graph& graph, const onnx::Value& x,
                                 const onnx::Integers& weight_lengths) const;

private:
    /// Where the layer's float weights have value k of a filter.
    Index position_of(Index filter, Index k) const;

    CodedEpilogue epilogue() const;

    Layer& layer_;
    const Parameter& weights_;
    OutputStage& stage_;
    const QuantizedWeights* quantized_ = nullptr;
    Coding input_;
    std::unique_ptr<Int8Convolution> convolution_;
    Span packed_;
};

}  // namespace dusknet

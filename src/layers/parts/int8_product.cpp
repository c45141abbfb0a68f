#include "layers/parts/int8_product.h"

#include <fmt/format.h>

#include <limits>

#include "compute/int8/int8_convolution.h"

namespace dusknet {

Int8Product::Int8Product(Layer& layer, const Parameter& weights, OutputStage& stage)
    : layer_(layer), weights_(weights), stage_(stage) {}

Int8Product::~Int8Product() = default;

Index Int8Product::position_of(Index filter, Index k) const {
    const Index filter_stride = weights_.file_axes[0].stride;
    return filter * filter_stride + k * (filter_stride == 1 ? shape.output.channels : 1);
}

QuantizedWeights Int8Product::quantize(std::span<const double> input_means) const {
    const Index depth = shape.fan_in();
    const float* values = weights_.values.read();
    const std::vector<float> scales = stage_.folded_scales();
    std::vector<float> folded(weights_.size());
    for (Index filter = 0; filter < shape.output.channels; ++filter) {
        for (Index k = 0; k < depth; ++k) {
            folded[filter * depth + k] = scales[filter] * values[position_of(filter, k)];
        }
    }
    return quantize_weights(shape, folded, stage_.folded_biases(), input_means);
}

/// Normalization has been folded in, so what is left of it must change nothing.
void Int8Product::restore_parameters(const QuantizedWeights& quantized) const {
    const Index filters = shape.output.channels;
    const Index depth = shape.fan_in();
    float* values = weights_.values.modify();
    const Parameter::Axis by_filter{filters, position_of(1, 0)};
    const Parameter::Axis by_depth{depth, position_of(0, 1)};
    std::vector<float> restored(quantized.values.begin(), quantized.values.end());
    for (Index filter = 0; filter < filters; ++filter) {
        for (float& weight : std::span(restored).subspan(filter * depth, depth)) {
            weight *= quantized.scales[filter];
        }
    }
    for_each_value({by_filter, by_depth, Parameter::Axis{}},
                   [&](Index from, Index to) { values[to] = restored[from]; });
    std::ranges::copy(quantized.biases, stage_.biases.values.modify());
    if (stage_.batch_normalize) {
        std::fill_n(stage_.scales.values.modify(), filters, 1.0F);
        std::fill_n(stage_.rolling_mean.values.modify(), filters, 0.0F);
        std::fill_n(stage_.rolling_variance.values.modify(), filters, 1 - stage_.epsilon);
    }
}

std::string Int8Product::outline() const {
    const Window& window = shape.window;
    return fmt::format("stride={},{} dilation={} activation={}", window.y.stride, window.x.stride,
                       window.x.dilation, name_of(stage_.activation));
}

void Int8Product::plan(Index batch, TensorRequests& tensors) {
    convolution_ = Int8Convolution::plan(shape, batch, *quantized_, input_);
    layer_.kernel_name = convolution_->kernel_name();
    tensors.need_workspace(convolution_->workspace_size());
    tensors.keep(packed_, convolution_->packed_size());
}

CodedEpilogue Int8Product::epilogue() const {
    return {.activation = stage_.activation,
            .residual = layer_.inputs.size() > 1 ? layer_.inputs[1].coded() : CodedSpan{},
            .final_activation = stage_.activation_after_shortcut(),
            .y = layer_.coded_output()};
}

void Int8Product::prepare() const {
    convolution_->pack(epilogue(), packed_);
}

void Int8Product::forward(const Pass& pass) const {
    convolution_->forward(pass.batch, layer_.inputs[0].coded(), packed_, epilogue(),
                          layer_.workspace);
}

onnx::Values Int8Product::export_operands(onnx::Graph& graph, const onnx::Value& x,
                                          const onnx::Integers& weight_lengths) const {
    const Index filters = shape.output.channels;
    if (!is_used()) {
        return {x, graph.floats(weight_lengths, stage_.folded_weights(weights_)),
                graph.floats({filters}, stage_.folded_biases())};
    }
    const Index depth = shape.fan_in();
    const Shape of_filter{weights_.file_axes[1].length, 1, weights_.file_axes[2].length};
    std::vector<std::int8_t> ordered(weights_.size());
    for (Index i = 0; i < weights_.size(); ++i) {
        ordered[i] = quantized_->values[i / depth * depth + of_filter.position_of(i % depth)];
    }
    // Runtimes fuse a bias only if it is in the units of the sums. That of a filter whose weights
    // are nearly zero may not fit in those, and then all stay floats.
    std::vector<float> units;
    std::vector<std::int32_t> biases;
    for (Index filter = 0; filter < filters; ++filter) {
        units.push_back(input_.scale * quantized_->scales[filter]);
        const double steps = std::round(double{quantized_->biases[filter]} / units.back());
        if (std::abs(steps) < std::numeric_limits<std::int32_t>::max() / 2.0) {
            biases.push_back(static_cast<std::int32_t>(steps));
        }
    }
    return {graph.quantized(x, input_),
            graph.dequantized(weight_lengths, ordered, quantized_->scales),
            std::ssize(biases) == filters ? graph.dequantized(biases, units)
                                          : graph.floats({filters}, quantized_->biases)};
}

}  // namespace dusknet

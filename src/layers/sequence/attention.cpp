#include "compute/ops/attention.h"

#include <fmt/format.h>

#include "base/text.h"
#include "compute/ops/axpby.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Lets each pixel take a weighted mean of all pixels' values. It has no weights: the layer before
/// gives the queries, the keys and the values, as three equal groups of channels.
struct Attention final : Layer, Exportable {
    AttentionShape geometry;
    bool is_streaming;
    Span log_sums;
    Span kept_tokens;  // when streaming: the inputs so far, for their keys and values

    explicit Attention(const LayerSetup& setup) : is_streaming(setup.streamed_context > 1) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        const Index heads = options.integer("heads", 1);
        if (input.channels % (3 * heads) != 0) {
            options.reject(fmt::format(
                "its input must hold a query, a key and a value for each of {}, but {} channels "
                "cannot be cut into {} equal parts. Before it, put a [convolutional] layer with "
                "activation=linear and filters={}",
                count_of(heads, "head"), input.channels, 3 * heads,
                3 * round_up(input.channels, heads)));
        }
        const Index tokens = std::max(input.pixels(), setup.streamed_context);
        geometry = {tokens, heads, input.channels / (3 * heads), options.flag("causal")};
        shape = {geometry.channels(), input.height, input.width};
        receptive_field = geometry.causal ? ReceptiveField::context : ReceptiveField::all;
        multiply_adds =
            2 * static_cast<double>(shape.size()) * static_cast<double>(geometry.tokens);
        kernel_name = "tiled";
    }

    void plan(Index batch, TensorRequests& tensors) override {
        geometry.precision = precision;
        tensors.need_workspace(attention_workspace(*device, geometry, batch));
        if (is_streaming) {
            tensors.keep(kept_tokens, geometry.tokens * geometry.stride());
        }
        if (mode == Mode::training) {
            tensors.save_for_backward(log_sums, batch * geometry.heads * geometry.tokens);
        }
    }

    void stream(Index position) {
        const Index stride = geometry.stride();
        copy_or_add(stride, inputs[0].values, {kept_tokens.part(position * stride, stride)});
        attend(geometry, {1, {position, position + 1}, kept_tokens, output}, workspace);
    }

    void forward(const Pass& pass) override {
        if (kept_tokens) {
            stream(pass.position);
            return;
        }
        attend(geometry, {pass.batch, {0, geometry.tokens}, inputs[0].values, output, log_sums},
               workspace);
    }

    void backward(const Pass& pass) override {
        const GradientTarget& dx = inputs[0].gradient;
        attend_backward(geometry,
                        {pass.batch, inputs[0].values, output, log_sums, output_gradient, dx.values,
                         dx.accumulate},
                        workspace);
    }

    /// Lowers each score of a later key so far that its weight is 0. The graph computes this
    /// matrix, so that the file need not hold it.
    onnx::Value export_mask(onnx::Graph& graph, const onnx::Value& scores) const {
        const onnx::Value places = graph.node(
            "Range",
            {graph.scalar(0), graph.scalar(static_cast<float>(geometry.tokens)), graph.scalar(1)});
        const onnx::Value of_queries = graph.node("Unsqueeze", {places, graph.integers({1})});
        const onnx::Value ahead = graph.node("Relu", {graph.node("Sub", {places, of_queries})});
        return graph.node("Add", {scores, graph.affine(ahead, -1e30F)});
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Index heads = geometry.heads;
        const onnx::Value all =
            graph.reshape(from[0], {3 * heads, geometry.head_size, geometry.tokens});
        const auto third = [&](Index i) {  // [sample][head][channel][token]
            return graph.slice(all, 1, {i * heads, (i + 1) * heads});
        };
        const auto transposed = [&](const onnx::Value& x) {
            return graph.node("Transpose", {x}, {{"perm", onnx::Integers{0, 1, 3, 2}}});
        };
        const onnx::Value queries = graph.affine(transposed(third(0)), geometry.scale());
        const onnx::Value scores = graph.node("MatMul", {queries, third(1)});
        const onnx::Value weights =
            graph.node("Softmax", {geometry.causal ? export_mask(graph, scores) : scores});
        const onnx::Value means = graph.node("MatMul", {weights, transposed(third(2))});
        return graph.reshape(transposed(means), onnx::lengths_of(shape));
    }

    std::string summary() const override {
        return fmt::format("{} of {}{}", count_of(geometry.heads, "head"), geometry.head_size,
                           geometry.causal ? ", causal" : "");
    }
};

}  // namespace

std::unique_ptr<Layer> make_attention(const LayerSetup& setup) {
    return std::make_unique<Attention>(setup);
}

}  // namespace dusknet

#include "compute/ops/attention.h"

#include <fmt/format.h>

#include "base/text.h"
#include "compute/ops/axpby.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

/// Lets each pixel take a weighted mean of all pixels' values. It has no weights: the layer before
/// gives the queries, the keys and the values, as three equal groups of channels, or else three
/// layers give them.
struct Attention final : Layer, Exportable {
    AttentionShape geometry;
    bool is_streaming;
    Span log_sums;
    Span kept_tokens;              // when streaming: the inputs so far, for their keys and values
    std::array<Range, 3> spare{};  // of the workspace, for the gradients that no input wants

    explicit Attention(const LayerSetup& setup) : is_streaming(setup.streamed_context > 1) {
        Section& options = setup.options;
        const Index heads = options.integer("heads", 1);
        if (options.has("from")) {
            read_three_layers(setup, heads);
        } else {
            read_one_layer(setup, heads);
        }
        shape = {geometry.channels(), inputs[0].shape.height, inputs[0].shape.width};
        multiply_adds =
            2 * static_cast<double>(shape.size()) * static_cast<double>(geometry.tokens);
        kernel_name = "tiled";
    }

    void read_one_layer(const LayerSetup& setup, Index heads) {
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        if (input.channels % (3 * heads) != 0) {
            setup.options.reject(fmt::format(
                "its input must hold a query, a key and a value for each of {}, but {} channels "
                "cannot be cut into {} equal parts. Before it, put a [convolutional] layer with "
                "activation=linear and filters={}",
                count_of(heads, "head"), input.channels, 3 * heads,
                3 * round_up(input.channels, heads)));
        }
        const Index tokens = std::max(input.pixels(), setup.streamed_context);
        geometry = {tokens, heads, input.channels / (3 * heads), setup.options.flag("causal")};
        receptive_field = geometry.causal ? ReceptiveField::context : ReceptiveField::all;
    }

    void read_three_layers(const LayerSetup& setup, Index heads) {
        inputs = read_operands(setup, 3);
        const Shape& queries = inputs[0].shape;
        const Shape& keys = inputs[1].shape;
        const Shape& values = inputs[2].shape;
        if (keys.channels != queries.channels || values.channels != queries.channels ||
            values.pixels() != keys.pixels() || queries.channels % heads != 0) {
            setup.options.reject(
                "from",
                fmt::format("the queries are {}, the keys {} and the values {}, but they need "
                            "equal channels that divide among {}, and a value for each key",
                            queries.text(), keys.text(), values.text(), count_of(heads, "head")));
        }
        geometry = {keys.pixels(),    heads, queries.channels / heads, setup.options.flag("causal"),
                    queries.pixels(), false};
        if (geometry.causal && geometry.queries != geometry.tokens) {
            setup.options.reject("causal", "it needs as many queries as keys");
        }
        is_streaming = false;
    }

    void plan(Index batch, TensorRequests& tensors) override {
        geometry.precision = precision;
        const Index own = aligned(attention_workspace(*device, geometry, batch));
        tensors.need_workspace(own);
        if (is_streaming) {
            tensors.keep(kept_tokens, geometry.tokens * geometry.stride());
        }
        if (mode == Mode::training) {
            tensors.save_for_backward(log_sums, batch * geometry.heads * geometry.queries);
        }
        for (size_t i = 0; i < spare.size() && mode == Mode::training && !geometry.is_packed; ++i) {
            const Index first = i == 0 ? own : spare[i - 1].end;
            spare[i] = {first, first + aligned(batch * inputs[i].shape.size())};
            tensors.need_workspace(spare[i].end);
        }
    }

    Sequence<Span> unpack(Span packed) const {
        return {packed, packed.from(shape.channels), packed.from(2 * shape.channels)};
    }

    Sequence<Span> sequence() const {
        return geometry.is_packed
                   ? unpack(inputs[0].values)
                   : Sequence<Span>{inputs[0].values, inputs[1].values, inputs[2].values};
    }

    void stream(Index position) {
        const Index stride = geometry.stride();
        copy_or_add(stride, inputs[0].values, {kept_tokens.part(position * stride, stride)});
        attend(geometry, {1, {position, position + 1}, unpack(kept_tokens), output}, workspace);
    }

    void forward(const Pass& pass) override {
        if (kept_tokens) {
            stream(pass.position);
            return;
        }
        attend(geometry, {pass.batch, {0, geometry.queries}, sequence(), output, log_sums},
               workspace);
    }

    void backward(const Pass& pass) override {
        AttentionBackward operands{pass.batch, sequence(), output, log_sums, output_gradient};
        if (geometry.is_packed) {
            operands.gradient = unpack(inputs[0].gradient.values);
            operands.accumulate.fill(inputs[0].gradient.accumulate);
        }
        for (size_t i = 0; i < inputs.size() && !geometry.is_packed; ++i) {
            const GradientTarget& dx = inputs[i].gradient;
            operands.gradient[i] = dx ? dx.values : workspace.part(spare[i].begin, spare[i].size());
            operands.accumulate[i] = dx && dx.accumulate;
        }
        attend_backward(geometry, operands, workspace);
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
            geometry.is_packed
                ? graph.reshape(from[0], {3 * heads, geometry.head_size, geometry.tokens})
                : "";
        const auto third = [&](Index i) {  // [sample][head][channel][token]
            return geometry.is_packed
                       ? graph.slice(all, 1, {i * heads, (i + 1) * heads})
                       : graph.reshape(from[i], {heads, geometry.head_size, geometry.rows_in(i)});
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
        return fmt::format("{}{} of {}{}", geometry.is_packed ? "" : list_inputs(0) + ", ",
                           count_of(geometry.heads, "head"), geometry.head_size,
                           geometry.causal ? ", causal" : "");
    }
};

}  // namespace

std::unique_ptr<Layer> make_attention(const LayerSetup& setup) {
    return std::make_unique<Attention>(setup);
}

}  // namespace dusknet

#include "compute/ops/embedding.h"

#include <fmt/format.h>

#include "compute/gemm.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Turns each id of the network's input into a pixel of learned channels. Weights are
/// [id][channel].
struct Embedding final : Layer, Exportable {
    Parameter weights;
    EmbeddingShape table;

    explicit Embedding(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        if (!setup.earlier.empty() || (input.channels > 1 && input.pixels() > 1)) {
            options.reject(
                "it must be the first layer, and [net] must give the number of ids as inputs=N, or "
                "as a width and height with channels=1. A later [embedding] needs share_index, to "
                "score each id with the first one's weights");
        }
        if (!options.has("vocabulary")) {
            options.reject("vocabulary", "expected how many different ids there are");
        }
        constexpr Index exact_in_a_float = 1 << 24;
        table = {options.integer("vocabulary", 1, {1, exact_in_a_float}),
                 options.integer("output", 1)};
        inputs[0].kind = InputKind::ids;
        inputs[0].vocabulary = table.vocabulary;
        shape = setup.checked({table.channels, input.height, input.size() / input.height});
        weights = {"weights",
                   Parameter::Role::weights,
                   {{{table.vocabulary, table.channels}, {}, {table.channels, 1}}},
                   {Initializer::Kind::normal, options.real("init_value", 1)}};
        receptive_field = ReceptiveField::token;
    }

    std::vector<Parameter*> parameters() override {
        return {&weights};
    }

    void forward(const Pass& pass) override {
        embed(table, pass.batch * shape.pixels(), inputs[0].values, weights.values, output);
    }

    void backward(const Pass& pass) override {
        embed_backward(table, pass.batch * shape.pixels(), inputs[0].values, output_gradient,
                       pass.gradient_of(weights));
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        constexpr Index int64_type = 7;
        const onnx::Value ids = graph.node(
            "Cast", {graph.reshape(from[0], {shape.height, shape.width})}, {{"to", int64_type}});
        const onnx::Value rows = graph.parameter({table.vocabulary, table.channels},
                                                 weights.to_file_order(weights.values));
        return graph.node("Transpose", {graph.node("Gather", {rows, ids})},
                          {{"perm", onnx::Integers{0, 3, 1, 2}}});
    }

    std::string summary() const override {
        return fmt::format("vocabulary {}", table.vocabulary);
    }
};

/// An embedding the other way round: it gives each pixel a score for each id, which is the pixel's
/// product with that id's vector in the first layer.
struct TiedEmbedding final : Layer, Exportable {
    Parameter weights;
    Index channels;  // of the input

    explicit TiedEmbedding(const LayerSetup& setup) : channels(setup.previous().shape.channels) {
        inputs = {setup.previous()};
        const Layer& table = setup.earlier[setup.referred_to("share_index").layer]->owner();
        const Index vocabulary = table.inputs[0].vocabulary;
        if (vocabulary == 0 || table.shape.channels != channels) {
            setup.options.reject(
                "share_index",
                fmt::format("it must be an [embedding] with output={}, to suit this layer's input, "
                            "but layer {} is [{}] and gives {}",
                            channels, table.index, table.type, table.shape.text()));
        }
        shape = setup.checked({vocabulary, inputs[0].shape.height, inputs[0].shape.width});
        weights = {
            "weights", Parameter::Role::weights, {{{vocabulary, channels}, {}, {channels, 1}}}};
        receptive_field = ReceptiveField::token;
        multiply_adds = static_cast<double>(weights.size()) * static_cast<double>(shape.pixels());
        kernel_name = "gemm";
    }

    std::vector<Parameter*> parameters() override {
        return {&weights};
    }

    void forward(const Pass& pass) override {
        const Index ids = shape.channels;
        gemm(false, true, pass.batch * shape.pixels(), ids, channels, 1, inputs[0].values, channels,
             weights.values, channels, 0, output, ids, precision);
    }

    void backward(const Pass& pass) override {
        const Index rows = pass.batch * shape.pixels();
        const Index ids = shape.channels;
        if (const GradientTarget dw = pass.gradient_of(weights)) {
            gemm(true, false, ids, channels, rows, 1, output_gradient, ids, inputs[0].values,
                 channels, dw.beta(), dw.values, channels, precision);
        }
        if (const GradientTarget& dx = inputs[0].gradient) {
            gemm(false, false, rows, channels, ids, 1, output_gradient, ids, weights.values,
                 channels, dx.beta(), dx.values, channels, precision);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value filters =
            graph.floats({shape.channels, channels, 1, 1}, weights.to_file_order(weights.values));
        return graph.node("Conv", {from[0], filters}, {{"kernel_shape", onnx::Integers{1, 1}}});
    }

    std::string summary() const override {
        return "scores";
    }
};

}  // namespace

std::unique_ptr<Layer> make_embedding(const LayerSetup& setup) {
    if (setup.options.has("share_index")) {
        return std::make_unique<TiedEmbedding>(setup);
    }
    return std::make_unique<Embedding>(setup);
}

}  // namespace dusknet

#include "compute/ops/embedding.h"

#include <fmt/format.h>

#include "layers/layer.h"

namespace dusknet {
namespace {

/// Turns each id of the network's input into a pixel of learned channels. Weights are
/// [id][channel].
struct Embedding final : Layer {
    Parameter weights;
    EmbeddingShape table;

    explicit Embedding(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        if (!setup.earlier.empty() || (input.channels > 1 && input.pixels() > 1)) {
            options.reject(
                "it must be the first layer, and [net] must give the number of ids as inputs=N, or "
                "as a width and height with channels=1");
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
        const onnx::Value rows =
            graph.floats({table.vocabulary, table.channels}, weights.to_file_order(weights.values));
        return graph.node("Transpose", {graph.node("Gather", {rows, ids})},
                          {{"perm", onnx::Integers{0, 3, 1, 2}}});
    }

    std::string summary() const override {
        return fmt::format("vocabulary {}", table.vocabulary);
    }
};

}  // namespace

std::unique_ptr<Layer> make_embedding(const LayerSetup& setup) {
    return std::make_unique<Embedding>(setup);
}

}  // namespace dusknet

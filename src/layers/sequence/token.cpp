#include <fmt/format.h>

#include "compute/ops/tokens.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Takes one pixel, such as a class token or the last step of a sequence.
struct Token final : Layer, Exportable {
    Subsequence place;

    explicit Token(const LayerSetup& setup) {
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        const Index tokens = input.pixels();
        const Index number =
            (setup.options.integer("index", 0, {-tokens, tokens - 1}) + tokens) % tokens;
        place = {input.channels, tokens, {number, number + 1}};
        shape = {input.channels, 1, 1};
    }

    void forward(const Pass& pass) override {
        take_tokens(place, pass.batch, inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        add_tokens(place, pass.batch, output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.slice(graph.reshape(from[0], {shape.channels, 1, place.tokens}), 3,
                           place.part);
    }

    std::string summary() const override {
        return fmt::format("number {}", place.part.begin);
    }
};

}  // namespace

std::unique_ptr<Layer> make_token(const LayerSetup& setup) {
    return std::make_unique<Token>(setup);
}

}  // namespace dusknet

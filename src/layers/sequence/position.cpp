#include "compute/ops/tokens.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Adds a learned vector to each pixel. A class token is one more pixel before the others, which
/// holds only its vector. Weights are [token][channel].
struct Position final : Layer, Exportable {
    Parameter weights;
    Subsequence place;  // of the input in the output
    bool is_streaming;

    explicit Position(const LayerSetup& setup) : is_streaming(setup.streamed_context > 1) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        const Index added = options.flag("class_token") ? 1 : 0;
        const Index tokens = added + input.pixels();
        place = {input.channels, tokens, {added, tokens}};
        shape = added > 0 ? setup.checked({input.channels, 1, tokens}) : input;
        const Index places = std::max(tokens, setup.streamed_context);
        weights = {"weights",
                   Parameter::Role::weights,
                   {{{places, input.channels}, {}, {input.channels, 1}}},
                   {Initializer::Kind::normal, options.real("init_value", 0.02)}};
        receptive_field = has_class_token() ? ReceptiveField::all : ReceptiveField::context;
    }

    bool has_class_token() const {
        return place.part.begin > 0;
    }

    std::vector<Parameter*> parameters() override {
        return {&weights};
    }

    void forward(const Pass& pass) override {
        const Index first = is_streaming ? pass.position : 0;
        add_to_positions(place, pass.batch, inputs[0].values,
                         weights.values.from(first * shape.channels), output);
    }

    void backward(const Pass& pass) override {
        if (const GradientTarget dw = pass.gradient_of(weights)) {
            sum_samples(pass.batch, shape.size(), output_gradient, dw);
        }
        if (const GradientTarget& dx = inputs[0].gradient) {
            take_tokens(place, pass.batch, output_gradient, dx);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Value x = from[0];
        if (has_class_token()) {
            const onnx::Value row = graph.reshape(x, {shape.channels, 1, place.part.size()});
            x = graph.node("Pad", {row, graph.integers({0, 0, 0, 1, 0, 0, 0, 0})});
        }
        const onnx::Value table = graph.parameter({shape.height, shape.width, shape.channels},
                                                  weights.to_file_order(weights.values));
        const onnx::Value planes =
            graph.node("Transpose", {table}, {{"perm", onnx::Integers{2, 0, 1}}});
        return graph.node("Add", {x, planes});
    }

    std::string summary() const override {
        return has_class_token() ? "class token" : "";
    }
};

}  // namespace

std::unique_ptr<Layer> make_position(const LayerSetup& setup) {
    return std::make_unique<Position>(setup);
}

}  // namespace dusknet

// [constant] and [coordinates], which give every sample the same values.

#include <fmt/format.h>

#include "compute/ops/tokens.h"
#include "compute/ops/views.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

struct SameForAllSamples : GeneralLayer, Tunable {
    std::optional<Parameter> weights;
    Buffer fixed;  // in place of those
    TensorLayout repeated;
    TensorLayout whole;

    /// Those of a layer without weights.
    virtual std::vector<float> fixed_values() const = 0;

    std::vector<Parameter*> parameters() override {
        return weights ? std::vector{&*weights} : std::vector<Parameter*>{};
    }

    void tune(const Warn& /*warn*/) override {
        repeated = {{shape.size()}, {1}, 0};
        whole = TensorLayout::dense(shape.size());
        if (!weights) {
            fixed = Buffer(shape.size());
            std::ranges::copy(fixed_values(), Span(fixed, host()).overwrite());
            Span(fixed, *device).read();
        }
    }

    void forward(const Pass& pass) override {
        copy_view(pass.batch, repeated, weights ? weights->values : Span(fixed, *device), whole,
                  {output});
    }

    void backward(const Pass& pass) override {
        sum_samples(pass.batch, shape.size(), output_gradient, pass.gradient_of(*weights));
    }

    /// The graph's input tells how many samples there are.
    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value one =
            graph.floats(dims, weights ? weights->to_file_order(weights->values) : fixed_values());
        const onnx::Value batch = graph.slice(graph.node("Shape", from), 0, {0, 1});
        return graph.node("Expand", {one, graph.concatenate({batch, graph.integers(dims)}, 0)});
    }
};

struct Constant final : SameForAllSamples {
    std::vector<double> given;

    explicit Constant(const LayerSetup& setup) : given(setup.options.numbers("values", any_float)) {
        Section& options = setup.options;
        read_nothing(setup);
        const Dims lengths = options.integers("shape", positive);
        if (lengths.empty() && given.empty()) {
            options.reject("it needs values, as in values=1,2,3, or a shape, as in shape=100,256");
        }
        set_dims(setup, lengths.empty() ? Dims{std::ssize(given)} : lengths);
        if (given.size() > 1 && std::ssize(given) != shape.size()) {
            options.reject("values",
                           fmt::format("expected one, or {} for this shape, but there are {}",
                                       shape.size(), given.size()));
        }
        if (given.empty()) {
            weights = {"weights",
                       Parameter::Role::biases,
                       {{{shape.pixels(), shape.channels}, {}, {shape.channels, 1}}},
                       {Initializer::Kind::normal, options.real("init_value", 0.02)}};
        }
    }

    std::vector<float> fixed_values() const override {
        std::vector<float> values(given.begin(), given.end());
        values.resize(shape.size(), values[0]);
        return values;
    }
};

/// Gives each pixel of another layer its own x and y.
struct Coordinates final : SameForAllSamples {
    float offset;
    bool normalizes;

    explicit Coordinates(const LayerSetup& setup)
        : offset(setup.options.real("offset", 0.5)),
          normalizes(setup.options.integer("normalize", 1, {0, 1}) == 1) {
        const Shape image = read_operands(setup, 1)[0].shape;
        read_nothing(setup);
        set_dims(setup, {image.height, image.width, 2});
    }

    std::vector<float> fixed_values() const override {
        const auto coordinate = [&](Index place, Index length) {
            return (static_cast<float>(place) + offset) /
                   static_cast<float>(normalizes ? length : 1);
        };
        std::vector<float> values;
        for (Index y = 0; y < shape.height; ++y) {
            for (Index x = 0; x < shape.width; ++x) {
                values.push_back(coordinate(x, shape.width));
                values.push_back(coordinate(y, shape.height));
            }
        }
        return values;
    }
};

}  // namespace

std::unique_ptr<Layer> make_constant(const LayerSetup& setup) {
    return std::make_unique<Constant>(setup);
}

std::unique_ptr<Layer> make_coordinates(const LayerSetup& setup) {
    return std::make_unique<Coordinates>(setup);
}

}  // namespace dusknet

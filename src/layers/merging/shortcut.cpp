#include <fmt/format.h>

#include "compute/int8/ops.h"
#include "compute/ops/axpby.h"
#include "layers/merging/weighted_shortcut.h"
#include "layers/parts/activations.h"

namespace dusknet {
namespace {

/// Where two images meet: on the channels that both have, with the larger one sampled evenly.
struct Overlap {
    Shape own;
    Shape other;
    Shape extent{std::min(own.channels, other.channels), std::min(own.height, other.height),
                 std::min(own.width, other.width)};
    Index own_step = own.width / extent.width;
    Index other_step = other.width / extent.width;

    bool is_even() const {
        return own.height / extent.height == own_step && other.height / extent.height == other_step;
    }

    Region in_own(Span values) const {
        return {values, own, 0, own_step};
    }

    Region in_other(Span values) const {
        return {values, other, 0, other_step};
    }

    /// Multiplies an image of the own shape by one factor here, and by another elsewhere.
    onnx::Value export_scaled(onnx::Graph& graph, const onnx::Value& x, float inside,
                              float outside) const {
        if (extent == own || inside == outside) {
            return graph.affine(x, inside);
        }
        std::vector<float> factors(own.size(), outside);
        for (Index row = 0; row < extent.channels * extent.height; ++row) {
            const Index line = row / extent.height * own.height + row % extent.height * own_step;
            for (Index column = 0; column < extent.width; ++column) {
                factors[line * own.width + column * own_step] = inside;
            }
        }
        return graph.node("Mul", {x, graph.floats(onnx::lengths_of(own), factors)});
    }

    /// The other image times `factor`, in the own shape, with zeros where it does not reach.
    onnx::Value export_other(onnx::Graph& graph, onnx::Value x, float factor) const {
        if (other_step > 1) {
            x = graph.slice(x, 2, {0, extent.height * other_step}, other_step);
            x = graph.slice(x, 3, {0, extent.width * other_step}, other_step);
            return graph.affine(graph.fit(x, {other.channels, extent.height, extent.width}, own),
                                factor);
        }
        if (own_step == 1) {
            return graph.affine(graph.fit(x, other, own), factor);
        }
        const Shape spread{other.channels, other.height * own_step, other.width * own_step};
        return export_scaled(graph, graph.fit(graph.repeat_pixels(x, own_step), spread, own),
                             factor, 0);
    }
};

/// y = activation(alpha * previous + beta * other) where the two overlap, and activation(previous)
/// elsewhere. There may be several others, if alpha is 1.
struct Shortcut final : Layer, Exportable {
    ActivationStage activation;
    float alpha;
    float beta;

    Shortcut(const LayerSetup& setup, std::vector<Input> terms)
        : activation(*this, setup.options),
          alpha(setup.options.real("alpha", 1)),
          beta(setup.options.real("beta", 1)) {
        Section& options = setup.options;
        options.ignore({"weights_normalization"});
        inputs = std::move(terms);
        shape = inputs[0].shape;
        if (inputs.size() > 2 && alpha != 1) {
            options.reject("alpha", "it must be 1 when from lists several layers");
        }
        for (const Input& other : inputs) {
            if (!Overlap{shape, other.shape}.is_even()) {
                options.reject("from",
                               fmt::format("cannot add {} from layer {} to {}: their heights and "
                                           "widths must be in the same ratio",
                                           other.shape.text(), other.layer, shape.text()));
            }
        }
        if (inputs.size() == 2 && inputs[1].shape == shape && alpha == 1 && beta == 1 &&
            !mixes_channels(activation.function)) {
            sum_activation = activation.function;
            byte_work = ByteWork::computes;
        }
        receptive_field = ReceptiveField::token;
        output_zeros = zeros_after(activation.function);
    }

    Overlap overlap_with(Index input) const {
        return {shape, inputs[input].shape};
    }

    void plan(Index batch, TensorRequests& tensors) override {
        activation.plan(batch, tensors);
    }

    void forward(const Pass& pass) override {
        if (coding) {
            recode(pass.batch * shape.size(), inputs[0].coded(),
                   {Activation::linear, inputs[1].coded(), activation.function, coded_output()});
            return;
        }
        if (sum_activation && fits_in_epilogue(*sum_activation, mode)) {
            const Epilogue sum{.residual = inputs[1].values,
                               .final_activation = activation.function};
            apply_epilogue(pass.batch * shape.pixels(), shape.channels, inputs[0].values, sum,
                           output);
            return;
        }
        const Span sum = activation.input();
        axpby(pass.batch, shape, 1, {inputs[0].values, shape}, 0, {sum, shape});
        for (Index i = 1; i < std::ssize(inputs); ++i) {
            const Overlap overlap = overlap_with(i);
            axpby(pass.batch, overlap.extent, beta, overlap.in_other(inputs[i].values), alpha,
                  overlap.in_own(sum));
        }
        activation.forward(pass);
    }

    void backward(const Pass& pass) override {
        const Span dy = output_gradient;
        activation.backward(pass);
        for (Index i = std::ssize(inputs) - 1; i > 0; --i) {
            if (const GradientTarget& other = inputs[i].gradient) {
                const Overlap overlap = overlap_with(i);
                add_to_gradient_region(pass.batch, overlap.extent, beta, overlap.in_own(dy),
                                       overlap.in_other(other.values), other.accumulate);
            }
        }
        if (const GradientTarget& own = inputs[0].gradient) {
            if (alpha != 1) {
                const Overlap overlap = overlap_with(1);
                axpby(pass.batch, overlap.extent, alpha, overlap.in_own(dy), 0, overlap.in_own(dy));
            }
            axpby(pass.batch, shape, 1, {dy, shape}, own.beta(), {own.values, shape});
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Value sum = overlap_with(1).export_scaled(graph, from[0], alpha, 1);
        for (Index i = 1; i < std::ssize(inputs); ++i) {
            sum = graph.node("Add", {sum, overlap_with(i).export_other(graph, from[i], beta)});
        }
        return export_activation(graph, activation.function, sum);
    }

    std::string summary() const override {
        return fmt::format("{}, {}", list_inputs(1), name_of(activation.function));
    }
};

enum class ShortcutWeights { none, per_layer, per_channel };

}  // namespace

std::unique_ptr<Layer> make_shortcut(const LayerSetup& setup) {
    Section& options = setup.options;
    std::vector<Input> terms = setup.all_referred_to("from");
    terms.insert(terms.begin(), setup.previous());
    if (terms.size() == 1) {
        options.reject("from", "expected the layers to add, as in from=-3");
    }
    const auto weights =
        options.choice<ShortcutWeights>("weights_type", ShortcutWeights::none,
                                        {{"none", ShortcutWeights::none},
                                         {"per_feature", ShortcutWeights::per_layer},
                                         {"per_layer", ShortcutWeights::per_layer},
                                         {"per_channel", ShortcutWeights::per_channel}});
    if (weights == ShortcutWeights::none) {
        return std::make_unique<Shortcut>(setup, std::move(terms));
    }
    options.refuse({"alpha", "beta"}, "1");
    return make_weighted_shortcut(setup, std::move(terms), weights == ShortcutWeights::per_channel);
}

}  // namespace dusknet

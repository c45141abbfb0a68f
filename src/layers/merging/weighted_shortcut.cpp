#include "layers/merging/weighted_shortcut.h"

#include <fmt/format.h>

#include "compute/ops/axpby.h"
#include "compute/ops/scaling.h"
#include "compute/ops/shares.h"
#include "layers/parts/activations.h"

namespace dusknet {
namespace {

enum class Normalized { no, by_relu, by_softmax };

/// A sum with a learned weight for each term, or for each channel of each term: [term][channel].
/// A term with fewer channels than the first adds to the first ones.
struct WeightedShortcut final : Layer, Exportable {
    ActivationStage activation;
    Parameter weights;
    bool per_channel;
    Index columns;  // of the weights
    Normalized normalized;
    Span normalized_weights;

    WeightedShortcut(const LayerSetup& setup, std::vector<Input> terms, bool per_channel)
        : activation(*this, setup.options),
          per_channel(per_channel),
          columns(per_channel ? terms[0].shape.channels : 1),
          normalized(setup.options.choice<Normalized>("weights_normalization", Normalized::no,
                                                      {{"none", Normalized::no},
                                                       {"relu", Normalized::by_relu},
                                                       {"avg_relu", Normalized::by_relu},
                                                       {"softmax", Normalized::by_softmax}})) {
        inputs = std::move(terms);
        shape = inputs[0].shape;
        for (const Input& term : inputs) {
            if (term.shape.height != shape.height || term.shape.width != shape.width) {
                setup.options.reject("from",
                                     fmt::format("cannot add {} from layer {} to {}: with weights, "
                                                 "their heights and widths must be equal",
                                                 term.shape.text(), term.layer, shape.text()));
            }
        }
        weights = Parameter::per_channel("weights", Parameter::Role::weights,
                                         std::ssize(inputs) * columns, 1);
        receptive_field = ReceptiveField::token;
    }

    std::vector<Parameter*> parameters() override {
        return {&weights};
    }

    /// The workspace holds the gradient of the factors, and then room for summing it.
    void plan(Index batch, TensorRequests& tensors) override {
        activation.plan(batch, tensors);
        tensors.keep(normalized_weights, weights.size());
        for (const Input& term : inputs) {
            tensors.need_workspace(aligned(weights.size()) +
                                   scaling_workspace(*device, scaling({batch}, term)));
        }
    }

    Shares shares() const {
        constexpr float least_weight = 0.001F;
        return {normalized == Normalized::by_relu ? Shares::Term::rectified
                                                  : Shares::Term::bounded_exponential,
                least_weight, std::ssize(inputs), columns};
    }

    Span factors() const {
        return normalized == Normalized::no ? weights.values : normalized_weights;
    }

    void prepare() override {
        if (normalized != Normalized::no) {
            take_shares(shares(), columns, 1, weights.values, normalized_weights);
        }
    }

    Scaling scaling(const Pass& pass, const Input& term) const {
        const Shape overlap{std::min(shape.channels, term.shape.channels), shape.height,
                            shape.width};
        return {pass.batch, overlap, false, false, per_channel};
    }

    void forward(const Pass& pass) override {
        if (mode == Mode::training) {
            prepare();
        }
        for (Index i = 0; i < std::ssize(inputs); ++i) {
            const Input& term = inputs[i];
            scale_by(scaling(pass, term), factors().from(i * columns),
                     {term.values, term.shape.channels}, {activation.input(), shape.channels},
                     i > 0);
        }
        activation.forward(pass);
    }

    void backward(const Pass& pass) override {
        activation.backward(pass);
        const Channels dy{output_gradient, shape.channels};
        for (Index i = std::ssize(inputs) - 1; i >= 0; --i) {
            const Input& term = inputs[i];
            if (const GradientTarget& dx = term.gradient) {
                scale_by(scaling(pass, term), factors().from(i * columns), dy,
                         {dx.values, term.shape.channels}, dx.accumulate);
            }
        }
        if (weights.learns()) {
            find_weight_gradient(pass, dy);
        }
    }

    void find_weight_gradient(const Pass& pass, const Channels& dy) {
        fill(weights.size(), 0, workspace);
        for (Index i = 0; const Input& term : inputs) {
            scaling_gradient(scaling(pass, term), {term.values, term.shape.channels}, dy,
                             {workspace.from(i++ * columns), true},
                             workspace.from(aligned(weights.size())));
        }
        if (normalized != Normalized::no) {
            shares_backward(shares(), columns, 1, weights.values, normalized_weights, workspace);
        }
        const GradientTarget dw = pass.gradient_of(weights);
        axpby(weights.size(), 1, workspace, dw.beta(), dw.values);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const float* factor = factors().on(host()).read();
        onnx::Value sum;
        for (Index i = 0; i < std::ssize(inputs); ++i, factor += columns) {
            const onnx::Value fitted = graph.fit(from[i], inputs[i].shape, shape);
            const onnx::Value term = graph.node(
                "Mul", {fitted, graph.floats({columns, 1, 1}, {factor, factor + columns})});
            sum = i == 0 ? term : graph.node("Add", {sum, term});
        }
        return export_activation(graph, activation.function, sum);
    }

    std::string summary() const override {
        return fmt::format("{}, weighted, {}", list_inputs(1), name_of(activation.function));
    }
};

}  // namespace

std::unique_ptr<Layer> make_weighted_shortcut(const LayerSetup& setup, std::vector<Input> terms,
                                              bool per_channel) {
    return std::make_unique<WeightedShortcut>(setup, std::move(terms), per_channel);
}

}  // namespace dusknet

#include <fmt/core.h>

#include "compute/gemm.h"
#include "layers/parts/output_stage.h"

namespace dusknet {
namespace {

/// Weights are [outputs][inputs]. The inputs are in the order of memory, pixel by pixel; the file
/// has them channel by channel.
struct Connected final : WeightedLayer {
    Index in;
    Index out;
    bool sparse =
        false;  // then the weights are [inputs][outputs], so that a feature's lie together

    explicit Connected(const LayerSetup& setup)
        : WeightedLayer(setup),
          in(inputs[0].shape.size()),
          out(setup.options.integer("output", 1)) {
        const Shape& input = inputs[0].shape;
        shape = {out, 1, 1};
        declare_parameters(
            setup, {{{out, in}, {input.channels, 1}, {input.pixels(), input.channels}}}, out);
        weights.diagonal = {.period = out};
        dropout = static_cast<float>(setup.options.number("dropout", 0, {0, 0.999}));
        weights.transposed_in_oldest_files = true;
    }

    std::vector<Parameter*> parameters() override {
        if (batch_normalize) {
            return {&biases, &weights, &scales, &rolling_mean, &rolling_variance};
        }
        return {&biases, &weights};
    }

    Parameter* accept_sparse_input() override {
        sparse = inputs[0].shape.pixels() == 1;
        if (sparse) {
            weights.file_axes = {{{out, 1}, {in, out}, {}}};
        }
        return sparse ? &weights : nullptr;
    }

    MemoryNeeds plan_product(Index batch) override {
        return {.workspace = channel_sums_workspace(*device, batch, out)};
    }

    void multiply(const Pass& pass, Span /*packed*/, const Epilogue& epilogue, Span y,
                  const Moments& moments) override {
        if (sparse) {
            sparse_gemm(false, pass.sparse_input, out, weights.values, y);
        } else {
            gemm(false, true, pass.batch, out, in, 1, inputs[0].values, in, weights.values, in, 0,
                 y, out);
        }
        apply_epilogue(pass.batch, out, y, epilogue, y);
        if (moments.mean) {
            measure_moments(pass.batch, out, y, moments, workspace);
        }
    }

    void multiply_backward(const Pass& pass, const CentreGradient* unfinished) override {
        if (unfinished != nullptr) {
            centre_gradient(*device, pass.batch, out, *unfinished);
        }
        const Span x = inputs[0].values;
        const Span dy = output_gradient;
        const GradientTarget dw = pass.gradient_of(weights);
        if (dw && sparse) {
            sparse_gemm(true, pass.sparse_input, out, dy, dw.values);
        } else if (dw) {
            gemm(true, false, out, in, pass.batch, 1, dy, out, x, in, dw.beta(), dw.values, in);
        }
        if (const GradientTarget& dx = inputs[0].gradient) {
            gemm(false, false, pass.batch, in, out, 1, dy, out, weights.values, in, dx.beta(),
                 dx.values, in);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value product =
            graph.node("Gemm",
                       {graph.reshape(from[0], {in}), graph.floats({out, in}, folded_weights()),
                        graph.floats({out}, folded_biases())},
                       {{"transB", Index{1}}});
        return export_activation(graph, activation,
                                 graph.reshape(product, onnx::lengths_of(shape)));
    }

    std::string summary() const override {
        return dropout > 0 ? fmt::format("{}, dropout {}", finish_summary(), dropout)
                           : finish_summary();
    }

    std::string_view kernel_name() const override {
        return sparse ? "sparse" : "gemm";
    }
};

}  // namespace

std::unique_ptr<Layer> make_connected(const LayerSetup& setup) {
    return std::make_unique<Connected>(setup);
}

}  // namespace dusknet

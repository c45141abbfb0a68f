#include <fmt/format.h>

#include "compute/gemm.h"
#include "compute/sparse_batch.h"
#include "layers/parts/int8_product.h"
#include "layers/parts/learning_keys.h"

namespace dusknet {
namespace {

/// Weights are [outputs][inputs]. The inputs are in the order of memory, pixel by pixel; the file
/// has them channel by channel. For a sparse input the weights are [inputs][outputs], so that those
/// of one feature lie together. In a network with time_steps, it takes each step by itself.
struct Connected final : Layer, Exportable {
    Parameter weights;
    OutputStage stage;
    Int8Product int8{*this, weights, stage};
    bool takes_each_step;
    Index in;
    Index out;
    SparseBatch sparse_batch;

    explicit Connected(const LayerSetup& setup)
        : stage(*this, setup.options),
          takes_each_step(setup.input.time_steps > 1),
          out(setup.options.integer("output", 1)) {
        inputs = {setup.previous()};
        const Shape& whole = inputs[0].shape;
        const Shape input = takes_each_step ? Shape{whole.channels, 1, 1} : whole;
        in = input.size();
        shape =
            takes_each_step ? setup.checked({out, whole.height, whole.width}) : Shape{out, 1, 1};
        int8.shape = {{in, shape.height, shape.width}, shape, {}};
        size_key = "output";
        weights = declare_weights(
            setup.options, {{{out, in}, {input.channels, 1}, {input.pixels(), input.channels}}},
            out);
        weights.diagonal = {.period = out};
        weights.transposed_in_oldest_files = true;
        stage.declare_parameters(setup.options);
        stage.dropout = setup.options.real("dropout", 0, {0, 0.999});
        if (setup.is_offered(InputKind::sparse) && whole.pixels() == 1) {
            inputs[0].kind = InputKind::sparse;
            weights.file_axes = {{{out, 1}, {in, out}, {}}};
            weights.sparse_rows = in;
        }
        receptive_field = takes_each_step ? ReceptiveField::token : ReceptiveField::all;
        multiply_adds = static_cast<double>(weights.size()) * static_cast<double>(shape.pixels());
        is_random = stage.dropout > 0;
        int8_product = !is_sparse() && suits_int8(int8.shape) && !mixes_channels(stage.activation)
                           ? &int8
                           : nullptr;
    }

    bool is_sparse() const {
        return inputs[0].kind == InputKind::sparse;
    }

    std::vector<Parameter*> parameters() override {
        if (stage.batch_normalize) {
            return {&stage.biases, &weights, &stage.scales, &stage.rolling_mean,
                    &stage.rolling_variance};
        }
        return {&stage.biases, &weights};
    }

    void plan(Index batch, TensorRequests& tensors) override {
        if (int8.is_used()) {
            int8.plan(batch, tensors);
            return;
        }
        sparse_batch = SparseBatch(is_sparse() ? batch : 0);
        kernel_name = is_sparse()
                          ? "sparse"
                          : gemm_kernel_name(*device, batch * shape.pixels(), out, in, precision);
        stage.plan(batch, tensors);
    }

    void prepare() override {
        if (int8.is_used()) {
            int8.prepare();
            return;
        }
        stage.prepare();
    }

    void forward(const Pass& pass) override {
        if (int8.is_used()) {
            int8.forward(pass);
            return;
        }
        const Index rows = pass.batch * shape.pixels();
        const Span x = inputs[0].values;
        const auto [epilogue, y, moments] = stage.begin_forward();
        if (is_sparse()) {
            sparse_gemm(false, sparse_batch.view(x, rows), out, weights.values, y);
        } else {
            gemm(false, true, rows, out, in, 1, x, in, weights.values, in, 0, y, out, precision,
                 inputs[0].zeros);
        }
        apply_epilogue(rows, out, y, epilogue, y);
        if (moments.mean) {
            measure_moments(rows, out, y, moments, workspace);
        }
        stage.finish_forward(pass);
    }

    void backward(const Pass& pass) override {
        const Index rows = pass.batch * shape.pixels();
        if (const std::optional<CentreGradient> last_pass = stage.backward(pass)) {
            centre_gradient(*device, rows, out, *last_pass);
        }
        const Span x = inputs[0].values;
        const Span dy = output_gradient;
        const GradientTarget dw = pass.gradient_of(weights);
        if (dw && is_sparse()) {
            sparse_gemm(true, sparse_batch.view(x, rows), out, dy, dw.values);
        } else if (dw) {
            gemm(true, false, out, in, rows, 1, dy, out, x, in, dw.beta(), dw.values, in, precision,
                 stage.gradient_zeros());
        }
        if (const GradientTarget& dx = inputs[0].gradient) {
            gemm(false, false, rows, in, out, 1, dy, out, weights.values, in, dx.beta(), dx.values,
                 in, precision, stage.gradient_zeros());
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        if (shape.pixels() > 1) {
            const onnx::Values operands = int8.export_operands(graph, from[0], {out, in, 1, 1});
            return export_activation(graph, stage.activation, graph.node("Conv", operands));
        }
        const onnx::Values operands =
            int8.export_operands(graph, graph.reshape(from[0], {in}), {out, in});
        const onnx::Value product = graph.node("Gemm", operands, {{"transB", Index{1}}});
        return export_activation(graph, stage.activation,
                                 graph.reshape(product, onnx::lengths_of(shape)));
    }

    std::string summary() const override {
        return stage.dropout > 0 ? fmt::format("{}, dropout {}", stage.summary(), stage.dropout)
                                 : stage.summary();
    }
};

}  // namespace

std::unique_ptr<Layer> make_connected(const LayerSetup& setup) {
    return std::make_unique<Connected>(setup);
}

}  // namespace dusknet

#include <fmt/format.h>

#include "compute/gemm.h"
#include "compute/ops/patches.h"
#include "layers/parts/learning_keys.h"
#include "layers/parts/output_stage.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

/// A transposed convolution. One product gives each input pixel a patch of the output, and patches
/// add up where they overlap. Weights are [channel][y][x][filter] in memory, and
/// [channel][filter][y][x] in the file.
struct Deconvolutional final : Layer, Exportable {
    Parameter weights;
    OutputStage stage;
    PaddedWindow padded;  // the padding is what is cut off the output
    Index added;          // to the output's height and width
    PatchLayout layout;

    explicit Deconvolutional(const LayerSetup& setup)
        : stage(*this, setup.options),
          padded(read_window(setup.options, 1)),
          added(setup.options.integer(
              "output_padding", 0,
              {0, std::min(padded.window.y.stride, padded.window.x.stride) - 1})) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        Window& window = padded.window;
        const Index padding = options.integer("padding", 0, window_paddings);
        padded.below = window.y.padding = options.flag("pad") ? window.y.size / 2 : padding;
        padded.right = window.x.padding = options.flag("pad") ? window.x.size / 2 : padding;
        read_padding_of_sides(options, padded, window_paddings.most, window_paddings.most);
        options.refuse({"groups", "dilation"}, "1");
        const Index filters = options.integer("filters", 1);
        shape = {filters, window.y.input_at(input.height - 1, window.y.size) - padded.below + added,
                 window.x.input_at(input.width - 1, window.x.size) - padded.right + added};
        if (shape.height < 1 || shape.width < 1) {
            options.reject("padding", "it would cut off all of the output");
        }
        layout = {input, setup.checked(shape), window};
        setup.checked({layout.patch_size(), input.height, input.width});
        weights = declare_weights(
            options,
            {{{input.channels, layout.patch_size()}, {filters, 1}, {window.cells(), filters}}},
            input.channels * window.cells());
        stage.declare_parameters(options);
        multiply_adds = static_cast<double>(weights.size()) * static_cast<double>(input.pixels());
        kernel_name = "gemm";
    }

    std::vector<Parameter*> parameters() override {
        return stage.parameters_before(weights);
    }

    void plan(Index batch, TensorRequests& tensors) override {
        tensors.need_workspace(batch * layout.grid.pixels() * layout.patch_size());
        stage.plan(batch, tensors);
    }

    void prepare() override {
        stage.prepare();
    }

    void forward(const Pass& pass) override {
        const Index in = layout.grid.channels;
        const Index out = layout.patch_size();
        const auto [epilogue, y, moments] = stage.begin_forward();
        gemm(false, false, pass.batch * layout.grid.pixels(), out, in, 1, inputs[0].values, in,
             weights.values, out, 0, workspace, out, precision);
        overlap_patches(layout, pass.batch, workspace, y);
        const Index rows = pass.batch * shape.pixels();
        apply_epilogue(rows, shape.channels, y, epilogue, y);
        if (moments.mean) {
            measure_moments(rows, shape.channels, y, moments, workspace);
        }
        stage.finish_forward(pass);
    }

    void backward(const Pass& pass) override {
        if (const std::optional<CentreGradient> last_pass = stage.backward(pass)) {
            centre_gradient(*device, pass.batch * shape.pixels(), shape.channels, *last_pass);
        }
        cut_patches(layout, pass.batch, output_gradient, workspace);
        const Index patches = pass.batch * layout.grid.pixels();
        const Index in = layout.grid.channels;
        const Index out = layout.patch_size();
        if (const GradientTarget dw = pass.gradient_of(weights)) {
            gemm(true, false, in, out, patches, 1, inputs[0].values, in, workspace, out, dw.beta(),
                 dw.values, out, precision);
        }
        if (const GradientTarget& dx = inputs[0].gradient) {
            gemm(false, true, patches, in, out, 1, workspace, out, weights.values, out, dx.beta(),
                 dx.values, in, precision);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const auto [y, x] = layout.window;
        const std::vector<float> scales = stage.folded_scales();
        std::vector<float> folded = weights.to_file_order(weights.values);
        for (Index i = 0; i < weights.size(); ++i) {
            folded[i] *= scales[i / layout.window.cells() % shape.channels];
        }
        const onnx::Value product = graph.node(
            "ConvTranspose",
            {from[0], graph.floats({layout.grid.channels, shape.channels, y.size, x.size}, folded),
             graph.floats({shape.channels}, stage.folded_biases())},
            {{"kernel_shape", onnx::Integers{y.size, x.size}},
             {"strides", onnx::Integers{y.stride, x.stride}},
             {"pads", onnx::Integers{y.padding, x.padding, padded.below, padded.right}},
             {"output_padding", onnx::Integers{added, added}}});
        return export_activation(graph, stage.activation, product);
    }

    std::string summary() const override {
        return fmt::format("{}, {}", describe_window(layout.window), stage.summary());
    }
};

}  // namespace

std::unique_ptr<Layer> make_deconvolutional(const LayerSetup& setup) {
    return std::make_unique<Deconvolutional>(setup);
}

}  // namespace dusknet

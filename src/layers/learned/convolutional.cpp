#include <fmt/format.h>

#include "layers/parts/learning_keys.h"
#include "layers/parts/output_stage.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

/// Weights are [y][x][channel][filter] in memory, and [filter][channel][y][x] in the file.
struct Convolutional final : Layer {
    Parameter weights;
    OutputStage stage;
    ConvolutionShape geometry;
    std::unique_ptr<Convolution> convolution;
    Span packed_weights;  // in inference, in the order that the kernel reads them

    explicit Convolutional(const LayerSetup& setup) : stage(*this, setup.options) {
        inputs = {setup.previous()};
        Section& options = setup.options;
        const Shape& input = inputs[0].shape;
        const Index filters = options.integer("filters", 1);
        const Index groups = options.integer("groups", 1);
        if (input.channels % groups != 0 || filters % groups != 0) {
            options.reject("groups",
                           fmt::format("it must divide both the {} input channels and the "
                                       "{} filters",
                                       input.channels, filters));
        }
        const Index size = options.integer("size", 1, window_sizes);
        const Index stride = options.integer("stride", 1, window_sizes);
        const Index dilation = options.integer("dilation", 1, window_sizes);
        const Index given_padding = options.integer("padding", 0, window_paddings);
        const Index padding = options.flag("pad") ? size / 2 : given_padding;
        // As in Darknet, dilation spreads the padding too, and so leaves the output's size alone.
        Window window{size, options.integer("stride_y", stride, window_sizes),
                      options.integer("stride_x", stride, window_sizes)};
        window.dilation = size == 1 ? 1 : dilation;
        window.padding = padding * window.dilation;
        options.refuse({"xnor", "binary", "bin_output", "antialiasing", "flipped", "sway", "rotate",
                        "stretch", "stretch_sway", "coordconv"});
        options.refuse_in_training({"assisted_excitation", "cbn", "grad_centr", "dot"});

        shape = slide_window(setup, window, input, 2 * padding, filters);
        geometry = {input, shape, window, groups};
        const Index channels = geometry.group_channels();
        size_key = "filters";
        weights = declare_weights(
            options, {{{filters, 1}, {channels, filters}, {window.cells(), channels * filters}}},
            geometry.group_filters() * window.cells());
        weights.diagonal = {geometry.group_filters(), window.cells(), size / 2 * (size + 1)};
        stage.declare_parameters(options);
    }

    std::vector<Parameter*> parameters() override {
        if (stage.batch_normalize) {
            return {&stage.biases, &stage.scales, &stage.rolling_mean, &stage.rolling_variance,
                    &weights};
        }
        return {&stage.biases, &weights};
    }

    bool fuse_shortcut(const Input& other, Activation after) override {
        return stage.fuse_shortcut(other, after);
    }

    void plan(Index batch, TensorRequests& tensors) override {
        convolution = plan_convolution(*device, geometry, batch, mode);
        tensors.need_workspace(convolution->workspace_size());
        if (mode == Mode::inference) {
            tensors.keep(packed_weights, convolution->packed_size());
        }
        stage.plan(batch, tensors);
    }

    void prepare() override {
        convolution->pack(weights.values, packed_weights, workspace);
        stage.prepare();
    }

    void forward(const Pass& pass) override {
        const auto [epilogue, y, moments] = stage.begin_forward();
        convolution->forward({pass.batch, inputs[0].values, weights.values, packed_weights,
                              epilogue, y, moments, workspace});
        stage.finish_forward(pass);
    }

    void backward(const Pass& pass) override {
        const std::optional<CentreGradient> last_pass = stage.backward(pass);
        convolution->backward({pass.batch, inputs[0].values, weights.values, output_gradient,
                               pass.gradient_of(weights), inputs[0].gradient, workspace,
                               last_pass ? &*last_pass : nullptr});
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Window& window = geometry.window;
        const Shape& input = geometry.input;
        // With dilation, the output's size can call for more padding after the input than before
        // it, or for less.
        const Index reach = (window.size - 1) * window.dilation + 1 - window.padding;
        const Index below =
            std::max((shape.height - 1) * window.stride_y + reach - input.height, window.padding);
        const Index right =
            std::max((shape.width - 1) * window.stride_x + reach - input.width, window.padding);
        const Shape computed{shape.channels, (input.height + below - reach) / window.stride_y + 1,
                             (input.width + right - reach) / window.stride_x + 1};
        const onnx::Value product = graph.node(
            "Conv",
            {from[0],
             graph.floats({shape.channels, geometry.group_channels(), window.size, window.size},
                          stage.folded_weights(weights)),
             graph.floats({shape.channels}, stage.folded_biases())},
            {{"kernel_shape", onnx::Integers{window.size, window.size}},
             {"strides", onnx::Integers{window.stride_y, window.stride_x}},
             {"dilations", onnx::Integers{window.dilation, window.dilation}},
             {"pads", onnx::Integers{window.padding, window.padding, below, right}},
             {"group", geometry.groups}});
        return export_activation(graph, stage.activation, graph.fit(product, computed, shape));
    }

    std::string summary() const override {
        const std::string groups =
            geometry.groups > 1 ? fmt::format("{} groups, ", geometry.groups) : "";
        return fmt::format("{}, {}{}", describe_window(geometry.window), groups, stage.summary());
    }

    double multiply_adds() const override {
        return static_cast<double>(weights.size()) * static_cast<double>(shape.pixels());
    }

    std::string_view kernel_name() const override {
        return convolution->kernel_name();
    }
};

}  // namespace

std::unique_ptr<Layer> make_convolutional(const LayerSetup& setup) {
    return std::make_unique<Convolutional>(setup);
}

}  // namespace dusknet

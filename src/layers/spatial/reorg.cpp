#include <fmt/format.h>

#include "compute/ops/rearrange.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

/// [reorg3d] moves each block of pixels into channels. [reorg] was meant to, but takes its input
/// for a larger image with fewer channels; YOLOv2's weights were trained on the order that results.
struct Reorg final : Layer, Exportable, Tunable {
    SpaceToDepth shapes;
    ReorgSources sources;

    Reorg(const LayerSetup& setup, bool as_in_yolov2) {
        Section& options = setup.options;
        options.refuse({"extra", "reverse", "flatten"});
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        const Index stride = options.integer("stride", 1, window_sizes);
        const Index cells = stride * stride;
        shape = count_blocks(setup, input, stride);
        shape.channels *= cells;
        if (as_in_yolov2 && input.channels % cells != 0) {
            options.reject(
                "stride",
                fmt::format("its square must divide the channels of the input, {}", input.text()));
        }
        const Shape larger{input.channels / cells, input.height * stride, input.width * stride};
        shapes = {input, as_in_yolov2 ? larger : input, shape, stride};
    }

    void tune(const Warn& /*warn*/) override {
        sources = list_sources(shapes, *device, mode == Mode::training);
    }

    void forward(const Pass& pass) override {
        space_to_depth(shapes, sources, pass.batch, inputs[0].values, output);
    }

    void backward(const Pass& pass) override {
        space_to_depth_backward(shapes, sources, pass.batch, output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value view = graph.reshape(from[0], onnx::lengths_of(shapes.view));
        return graph.reshape(graph.node("SpaceToDepth", {view}, {{"blocksize", shapes.stride}}),
                             onnx::lengths_of(shape));
    }

    std::string summary() const override {
        return fmt::format("stride {}", shapes.stride);
    }
};

}  // namespace

std::unique_ptr<Layer> make_reorg(const LayerSetup& setup) {
    return std::make_unique<Reorg>(setup, true);
}

std::unique_ptr<Layer> make_reorg3d(const LayerSetup& setup) {
    return std::make_unique<Reorg>(setup, false);
}

}  // namespace dusknet

#include "compute/ops/rearrange.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Cuts a part out of each image and, unless `noadjust`, takes its values from 0..1 to -1..1.
struct Crop final : Layer, Exportable {
    Cropping cropping;

    explicit Crop(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        const Shape& input = inputs[0].shape;
        shape = {input.channels, options.integer("crop_height", 1, {1, input.height}),
                 options.integer("crop_width", 1, {1, input.width})};
        const bool adjusts = !options.flag("noadjust");
        cropping = {input, shape, adjusts ? 2.0F : 1.0F, adjusts ? -1.0F : 0.0F,
                    options.flag("flip")};
        options.refuse_in_training({"angle", "shift"});
        options.refuse_in_training({"saturation", "exposure"}, "1");
        is_random = true;
    }

    Cropping cropping_in(const Pass& pass) const {
        Cropping placed = cropping;
        placed.layer = index;
        placed.first_sample = pass.first_sample;
        return placed;
    }

    Span step_state(const Pass& pass) const {
        return mode == Mode::training ? pass.step_state.on(*device) : Span{};
    }

    void forward(const Pass& pass) override {
        crop(cropping_in(pass), step_state(pass), pass.batch, inputs[0].values, output);
    }

    void backward(const Pass& pass) override {
        crop_backward(cropping_in(pass), step_state(pass), pass.batch, output_gradient,
                      inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Index top = (cropping.input.height - shape.height) / 2;
        const Index left = (cropping.input.width - shape.width) / 2;
        const onnx::Value rows = graph.slice(from[0], 2, {top, top + shape.height});
        return graph.affine(graph.slice(rows, 3, {left, left + shape.width}), cropping.scale,
                            cropping.shift);
    }
};

}  // namespace

std::unique_ptr<Layer> make_crop(const LayerSetup& setup) {
    return std::make_unique<Crop>(setup);
}

}  // namespace dusknet

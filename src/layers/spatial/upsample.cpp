#include <fmt/format.h>

#include "compute/int8/ops.h"
#include "compute/ops/rearrange.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

/// Makes each pixel a block. With a negative stride it sums blocks instead.
struct Upsample final : Layer, Exportable {
    Index stride;
    Blocks blocks;

    explicit Upsample(const LayerSetup& setup)
        : stride(setup.options.integer("stride", 2, {-window_sizes.most, window_sizes.most})) {
        if (stride == 0) {
            setup.options.reject("stride",
                                 "expected a factor such as 2, or a negative one to shrink by");
        }
        inputs = {setup.previous()};
        blocks = {stride > 0 ? inputs[0].shape : count_blocks(setup, inputs[0].shape, -stride),
                  std::abs(stride), setup.options.real("scale", 1)};
        shape = stride > 0 ? setup.checked(blocks.large()) : blocks.small;
        byte_work = stride > 0 && blocks.scale == 1 ? ByteWork::copies : ByteWork::none;
    }

    void forward(const Pass& pass) override {
        if (coding) {
            repeat_pixel_bytes(blocks.small, stride, pass.batch, inputs[0].coded(), coded_output());
            return;
        }
        (stride > 0 ? repeat_pixels : sum_blocks)(blocks, pass.batch, inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        (stride > 0 ? sum_blocks : repeat_pixels)(blocks, pass.batch, output_gradient,
                                                  inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        if (stride > 0) {
            return graph.repeat_pixels(graph.affine(from[0], blocks.scale), stride);
        }
        const onnx::Integers sides{-stride, -stride};
        const onnx::Value means =
            graph.node("AveragePool", from, {{"kernel_shape", sides}, {"strides", sides}});
        return graph.affine(means, blocks.scale * static_cast<float>(stride * stride));
    }

    std::string summary() const override {
        return fmt::format("stride {}", stride);
    }
};

}  // namespace

std::unique_ptr<Layer> make_upsample(const LayerSetup& setup) {
    return std::make_unique<Upsample>(setup);
}

}  // namespace dusknet

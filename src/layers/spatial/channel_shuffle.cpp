#include <fmt/format.h>

#include "compute/ops/rearrange.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Cuts the channels into groups, and takes one from each group in turn, as ShuffleNet does.
struct ChannelShuffle final : Layer, Exportable {
    Index groups;

    explicit ChannelShuffle(const LayerSetup& setup) : groups(setup.options.integer("groups", 2)) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        if (shape.channels % groups != 0) {
            setup.options.reject(
                "groups", fmt::format("it must divide the {} input channels", shape.channels));
        }
        receptive_field = ReceptiveField::token;
    }

    void forward(const Pass& pass) override {
        shuffle_channels(pass.batch * shape.pixels(), shape.channels, groups, inputs[0].values,
                         {output});
    }

    void backward(const Pass& pass) override {
        shuffle_channels(pass.batch * shape.pixels(), shape.channels, shape.channels / groups,
                         output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value grouped =
            graph.reshape(from[0], {groups, shape.channels / groups, shape.height, shape.width});
        const onnx::Value dealt =
            graph.node("Transpose", {grouped}, {{"perm", onnx::Integers{0, 2, 1, 3, 4}}});
        return graph.reshape(dealt, onnx::lengths_of(shape));
    }

    std::string summary() const override {
        return fmt::format("{} groups", groups);
    }
};

}  // namespace

std::unique_ptr<Layer> make_channel_shuffle(const LayerSetup& setup) {
    return std::make_unique<ChannelShuffle>(setup);
}

}  // namespace dusknet

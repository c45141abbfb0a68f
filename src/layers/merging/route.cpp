#include <fmt/format.h>

#include "compute/int8/ops.h"
#include "compute/ops/axpby.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Joins earlier outputs along the channels. With `groups`, it takes one slice of each.
struct Route final : Layer, Exportable {
    Index groups;
    Index group;

    explicit Route(const LayerSetup& setup)
        : groups(setup.options.integer("groups", 1)),
          group(setup.options.integer("group_id", 0, {0, groups - 1})) {
        Section& options = setup.options;
        inputs = setup.all_referred_to("layers");
        if (inputs.empty()) {
            options.reject("layers", "expected the layers to join, as in layers=-1,-3");
        }
        const Input& first = inputs[0];
        shape = {0, first.shape.height, first.shape.width};
        for (const Input& input : inputs) {
            if (input.shape.height != shape.height || input.shape.width != shape.width) {
                options.reject(
                    "layers",
                    fmt::format("cannot join {} from layer {} and {} from layer "
                                "{}: their heights and widths must be equal. Most networks need an "
                                "input whose sides are multiples of 32",
                                first.shape.text(), first.layer, input.shape.text(), input.layer));
            }
            if (input.shape.channels % groups != 0) {
                options.reject("groups", fmt::format("it must divide the {} channels of layer {}",
                                                     input.shape.channels, input.layer));
            }
            shape.channels += taken_from(input).channels;
        }
        setup.checked(shape);
        receptive_field = ReceptiveField::token;
        is_identity = inputs.size() == 1 && groups == 1;
        byte_work = ByteWork::copies;
    }

    Shape taken_from(const Input& input) const {
        return {input.shape.channels / groups, shape.height, shape.width};
    }

    void plan(Index /*batch*/, TensorRequests& /*tensors*/) override {
        const auto has_many = [](const Input& input) {
            return input.zeros == Zeros::many;
        };
        output_zeros =
            std::all_of(inputs.begin(), inputs.end(), has_many) ? Zeros::many : Zeros::few;
    }

    void forward(const Pass& pass) override {
        Index channel = 0;
        for (const Input& input : inputs) {
            const Shape part = taken_from(input);
            const Index first = group * part.channels;
            if (coding) {
                copy_channel_bytes(pass.batch * shape.pixels(), part.channels,
                                   {input.coded(), input.shape.channels, first},
                                   {coded_output(), shape.channels, channel});
            } else {
                axpby(pass.batch, part, 1, {input.values, input.shape, first}, 0,
                      {output, shape, channel});
            }
            channel += part.channels;
        }
    }

    void backward(const Pass& pass) override {
        Index channel = shape.channels;
        for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
            const Shape part = taken_from(*input);
            channel -= part.channels;
            if (const GradientTarget& dx = input->gradient) {
                add_to_gradient_region(pass.batch, part, 1, {output_gradient, shape, channel},
                                       {dx.values, input->shape, group * part.channels},
                                       dx.accumulate);
            }
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Values parts = from;
        for (size_t i = 0; i < parts.size() && groups > 1; ++i) {
            const Index channels = taken_from(inputs[i]).channels;
            parts[i] = graph.slice(parts[i], 1, {group * channels, (group + 1) * channels});
        }
        return graph.concatenate(parts, 1);
    }

    std::string summary() const override {
        const std::string text = list_inputs(0);
        return groups == 1 ? text : fmt::format("{}, group {} of {}", text, group, groups);
    }
};

}  // namespace

std::unique_ptr<Layer> make_route(const LayerSetup& setup) {
    return std::make_unique<Route>(setup);
}

}  // namespace dusknet

#include "convert/hub/detr/hgnet.h"

#include "base/fail.h"

namespace dusknet {
namespace {

struct HgNetDrafter : Modules {
    Index linear_unit(Index x, const std::string& module, const std::string& name,
                      Index stride = 1) const {
        return batch_norm(convolution(x, module + ".convolution", name, stride),
                          module + ".normalization");
    }

    /// In the smaller networks, a learned scale and shift for all channels follow the ReLU.
    Index unit(Index x, const std::string& module, const std::string& name,
               Index stride = 1) const {
        x = draft.activation(linear_unit(x, module, name, stride), Activation::relu);
        const std::vector<float> scale = take_any(module + ".lab.scale");
        const std::vector<float> shift = take_any(module + ".lab.bias");
        if (scale.empty() && shift.empty()) {
            return x;
        }
        if (scale.size() != 1 || shift.size() != 1) {
            fail("{}.lab must have one scale and one bias", module);
        }
        const Index channels = draft.shape_of(x).channels;
        return draft.named(
            draft.affine(x, std::vector(channels, scale[0]), std::vector(channels, shift[0])),
            name + ".scaled");
    }

    /// Its windows of 2x2 keep the size, with zeros below and to the right.
    Index stem(const std::string& prefix) const {
        const HgNetDrafter padding_after{with(Padding::tensorflow)};
        const Index x = unit(network_input, prefix + "stem1", "stem.conv1", 2);
        Index branch = padding_after.unit(x, prefix + "stem2a", "stem.conv2");
        branch = padding_after.unit(branch, prefix + "stem2b", "stem.conv3");
        const Index pooled = draft.named(
            draft.max_pool(draft.zero_padding(x, {{}, 1, 1}), {{{2}, {2}}, 0, 0}), "stem.pooled");
        return unit(unit(draft.concatenation({pooled, branch}), prefix + "stem3", "stem.conv4", 2),
                    prefix + "stem4", "stem.conv5");
    }

    /// Joins its input with the output of each of its layers. A light layer is 1x1 and depthwise.
    Index block(Index x, const std::string& prefix, const std::string& name) const {
        std::vector<Index> parts{x};
        for (Index i = 0;; ++i) {
            const std::string module = fmt::format("{}layers.{}", prefix, i);
            const std::string layer = fmt::format("{}.conv{}", name, i + 1);
            if (has(module + ".conv1.convolution")) {
                x = unit(linear_unit(x, module + ".conv1", layer), module + ".conv2",
                         layer + ".depthwise");
            } else if (has(module + ".convolution")) {
                x = unit(x, module, layer);
            } else {
                break;
            }
            parts.push_back(x);
        }
        x = unit(draft.concatenation(parts), prefix + "aggregation.0", name + ".squeeze");
        return unit(x, prefix + "aggregation.1", name + ".expand");
    }

    Index stage(Index x, const std::string& prefix, const std::string& name) const {
        if (has(prefix + "downsample.convolution")) {
            x = linear_unit(x, prefix + "downsample", name + ".downsample", 2);
        }
        for (Index i = 0; has_block(prefix, i); ++i) {
            const std::string called = fmt::format("{}.block{}", name, i + 1);
            const Index output = block(x, fmt::format("{}blocks.{}.", prefix, i), called);
            x = i == 0 ? output : draft.named(draft.sum(output, x), called);
        }
        return x;
    }

    bool has_block(const std::string& stage, Index i) const {
        return has(fmt::format("{}blocks.{}.aggregation.0.convolution", stage, i));
    }
};

}  // namespace

std::vector<Index> add_hgnet_stages(const Modules& modules, const std::string& body) {
    const HgNetDrafter drafter{modules};
    const auto prefix_of = [&](Index stage) {
        return fmt::format("{}encoder.stages.{}.", body, stage);
    };
    std::vector<Index> stages;
    Index x = drafter.stem(body + "embedder.");
    for (Index i = 0; drafter.has_block(prefix_of(i), 0); ++i) {
        x = stages.emplace_back(drafter.stage(x, prefix_of(i), fmt::format("stage{}", i + 1)));
    }
    return stages;
}

}  // namespace dusknet

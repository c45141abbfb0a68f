#include "convert/hub/convnext.h"

#include "base/fail.h"
#include "base/text.h"
#include "convert/hub/config_fields.h"

namespace dusknet {
namespace {

struct ConvNextDrafter : Modules {
    /// It makes a pixel of each 4x4 patch, or else has two convolutions whose windows overlap.
    Index stem() const {
        if (!has("stem.2")) {
            const Index x = with(Padding::none).convolution(network_input, "stem.0", "stem", 4);
            return layer_norm(x, "stem.1", "stem.norm");
        }
        const Index x = convolution(network_input, "stem.0", "stem.conv1", 2);
        return layer_norm(convolution(x, "stem.1", "stem.conv2", 2), "stem.2", "stem.norm");
    }

    /// Fusion moves the branch's scale into its last weights.
    Index block(Index input, const std::string& prefix, const std::string& name) const {
        Index x = convolution(input, prefix + "conv_dw", name + ".depthwise");
        x = layer_norm(x, prefix + "norm", name + ".norm");
        x = linear(x, prefix + "mlp.fc1", name + ".expand");
        x = linear(draft.activation(x, Activation::exact_gelu), prefix + "mlp.fc2",
                   name + ".project");
        x = draft.affine(x, tensors.take(prefix + "gamma").values, {});
        return draft.named(draft.sum(x, input), name);
    }

    Index head(Index x) const {
        x = has("norm_pre") ? draft.global_average_pool(layer_norm(x, "norm_pre", "norm"))
                            : layer_norm(draft.global_average_pool(x), "head.norm", "norm");
        if (has("head.pre_logits.fc")) {
            x = draft.activation(linear(x, "head.pre_logits.fc", "head"), Activation::exact_gelu);
        }
        return classifier(x, "head.fc");
    }

    Index network() const {
        Index x = stem();
        for (Index stage = 0; has(fmt::format("stages.{}.blocks.0.conv_dw", stage)); ++stage) {
            const std::string prefix = fmt::format("stages.{}.", stage);
            const std::string name = fmt::format("stage{}.", stage + 1);
            if (stage > 0) {
                x = layer_norm(x, prefix + "downsample.0", name + "norm");
                x = with(Padding::none)
                        .convolution(x, prefix + "downsample.1", name + "downsample", 2);
            }
            for (Index i = 0; has(fmt::format("{}blocks.{}.conv_dw", prefix, i)); ++i) {
                x = block(x, fmt::format("{}blocks.{}.", prefix, i),
                          fmt::format("{}block{}", name, i + 1));
            }
        }
        return head(x);
    }
};

}  // namespace

/// Those that end with _rms normalize in another way, and so does ConvNeXt V2.
bool is_timm_convnext(const Json& config) {
    constexpr std::string_view start = "convnext_";
    constexpr std::string_view sizes =
        "atto atto_ols femto femto_ols pico pico_ols nano nano_ols tiny tiny_hnf small base large "
        "large_mlp xlarge xxlarge";
    const std::string architecture = word_in(config, "architecture", "");
    return architecture.starts_with(start) &&
           std::ranges::count(split(sizes, ' '), architecture.substr(start.size())) > 0;
}

void add_timm_convnext(const Json& config, Safetensors& tensors, Draft& draft) {
    const bool is_largest = word_in(config, "architecture", "") == "convnext_xxlarge";
    const Modules modules{
        .draft = draft, .tensors = tensors, .layer_norm_epsilon = is_largest ? 1e-5F : 1e-6F};
    draft.outputs = {ConvNextDrafter{modules}.network()};
}

}  // namespace dusknet

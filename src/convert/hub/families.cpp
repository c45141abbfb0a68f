// The families that can be read from safetensors. Each is a table of its tensors' names, a test
// that recognizes its config, and a line in model_families().

#include "base/fail.h"
#include "base/text.h"
#include "convert/hub/configs.h"
#include "convert/hub/hub_model.h"
#include "convert/hub/resnet.h"
#include "convert/hub/vit.h"

namespace dusknet {
namespace {

/// Takes names such as resnet50d, wide_resnet50_2 and seresnext50_32x4d. Other ResNets of timm's
/// differ in ways that their tensors do not show, as resnetblur50 and resnet50_gn do.
bool is_timm_resnet(const Json& config) {
    const std::string architecture = word_in(config, "architecture", "");
    std::string_view rest = architecture;
    const auto skip = [&](std::initializer_list<std::string_view> choices) {
        for (const std::string_view choice : choices) {
            if (rest.starts_with(choice)) {
                rest.remove_prefix(choice.size());
                return true;
            }
        }
        return false;
    };
    skip({"wide_", "se"});
    if (!skip({"resnet", "resnext"}) ||
        !skip({"101", "152", "200", "10", "14", "18", "26", "34", "50"})) {
        return false;
    }
    skip({"c", "d", "s", "t"});
    skip({"_2", "_32x4d", "_32x8d", "_32x16d", "_32x32d", "_64x4d"});
    return rest.empty();
}

void add_timm_resnet(const Json& /*config*/, Safetensors& tensors, Draft& draft) {
    const ResNetNames names{.stem = {{"conv1.0", "conv1.1"},
                                     {"conv1.3", "conv1.4"},
                                     {"conv1.6", "bn1"},
                                     {"conv1", "bn1"}},
                            .block = "layer{}.{}.",
                            .first_stage = 1,
                            .branch = {{"conv1", "bn1"}, {"conv2", "bn2"}, {"conv3", "bn3"}},
                            .shortcut = {"downsample.0", "downsample.1"},
                            .pooled_shortcut = {"downsample.1", "downsample.2"},
                            .squeeze = "se.fc1",
                            .excite = "se.fc2",
                            .classifier = "fc"};
    draft_resnet(draft, tensors, names, {});
}

bool is_transformers_resnet(const Json& config) {
    return word_in(config, "model_type", "") == "resnet";
}

Activation transformers_activation(const std::string& name) {
    using enum Activation;
    for (const auto& [known, activation] : {Named<Activation>{"relu", relu},
                                            {"relu6", relu6},
                                            {"gelu", exact_gelu},
                                            {"gelu_new", gelu},
                                            {"gelu_pytorch_tanh", gelu},
                                            {"silu", swish},
                                            {"swish", swish},
                                            {"mish", mish}}) {
        if (name == known) {
            return activation;
        }
    }
    fail(
        "its hidden_act is {}, but must be relu, relu6, gelu, gelu_new, gelu_pytorch_tanh, silu, "
        "swish or mish",
        excerpt(name));
}

void add_transformers_resnet(const Json& config, Safetensors& tensors, Draft& draft) {
    const ResNetNames names{.stem = {{"resnet.embedder.embedder.convolution",
                                      "resnet.embedder.embedder.normalization"}},
                            .block = "resnet.encoder.stages.{}.layers.{}.",
                            .first_stage = 0,
                            .branch = {{"layer.0.convolution", "layer.0.normalization"},
                                       {"layer.1.convolution", "layer.1.normalization"},
                                       {"layer.2.convolution", "layer.2.normalization"}},
                            .shortcut = {"shortcut.convolution", "shortcut.normalization"},
                            .classifier = "classifier.1"};
    draft_resnet(
        draft, tensors, names,
        {.activation = transformers_activation(word_in(config, "hidden_act", "relu")),
         .first_stage_shrinks = word_in(config, "downsample_in_first_stage", "") == "true",
         .first_convolution_shrinks = word_in(config, "downsample_in_bottleneck", "") == "true"});
}

/// `epsilon` is the family's usual one.
VitOptions read_vit_options(const Json& config, const std::string& epsilon) {
    const std::optional<Index> heads = parse_integer(word_in(config, "num_attention_heads", "12"));
    const std::optional<double> given = parse_finite(word_in(config, "layer_norm_eps", epsilon));
    if (!heads || *heads < 1 || *heads > largest_count || !given || *given < 0 || *given > 1) {
        fail("its config.json needs a positive num_attention_heads, and a layer_norm_eps up to 1");
    }
    return {*heads, static_cast<float>(*given),
            transformers_activation(word_in(config, "hidden_act", "gelu"))};
}

bool is_vit(const Json& config) {
    return word_in(config, "model_type", "") == "vit";
}

void add_vit(const Json& config, Safetensors& tensors, Draft& draft) {
    const VitNames names{.body = "vit.",
                         .attention_norm = "layernorm_before",
                         .mlp_norm = "layernorm_after",
                         .expand = "intermediate.dense",
                         .contract = "output.dense"};
    draft_vit(draft, tensors, names, read_vit_options(config, "1e-12"));
}

/// The giant one has gated layers in place of the usual two.
bool is_dinov2(const Json& config) {
    return word_in(config, "model_type", "") == "dinov2" &&
           word_in(config, "use_swiglu_ffn", "") != "true";
}

void add_dinov2(const Json& config, Safetensors& tensors, Draft& draft) {
    const VitNames names{.body = "dinov2.",
                         .attention_norm = "norm1",
                         .mlp_norm = "norm2",
                         .expand = "mlp.fc1",
                         .contract = "mlp.fc2"};
    draft_vit(draft, tensors, names, read_vit_options(config, "1e-6"));
}

}  // namespace

const std::vector<ModelFamily>& model_families() {
    static const std::vector<ModelFamily> families{
        {"timm's ResNets", is_timm_resnet, describe_timm_model, add_timm_resnet},
        {"Transformers' ResNets", is_transformers_resnet, describe_transformers_model,
         add_transformers_resnet},
        {"ViT", is_vit, describe_transformers_model, add_vit},
        {"DINOv2 without SwiGLU", is_dinov2, describe_transformers_model, add_dinov2}};
    return families;
}

}  // namespace dusknet

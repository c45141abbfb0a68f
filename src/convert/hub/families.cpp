// The families that can be read from safetensors. Each has a test that recognizes its config, a
// function that adds its layers, and a line in model_families().

#include "base/fail.h"
#include "base/text.h"
#include "convert/hub/configs.h"
#include "convert/hub/convnext.h"
#include "convert/hub/detr/detr.h"
#include "convert/hub/hub_model.h"
#include "convert/hub/mobilenet.h"
#include "convert/hub/resnet.h"
#include "convert/hub/vit.h"

namespace dusknet {
namespace {

bool is_timm_resnet(const Json& config) {
    return is_timm_resnet_name(word_in(config, "architecture", ""));
}

void add_timm_resnet(const Json& /*config*/, Safetensors& tensors, Draft& draft) {
    const Modules modules{draft, tensors};
    const Index features = add_resnet_stages(modules, timm_resnet_names(""), {}).back();
    draft.outputs = {modules.classifier(draft.global_average_pool(features), "fc")};
}

bool is_transformers_resnet(const Json& config) {
    return word_in(config, "model_type", "") == "resnet";
}

void add_transformers_resnet(const Json& config, Safetensors& tensors, Draft& draft) {
    const Modules modules{draft, tensors};
    const Index features = add_resnet_stages(modules, transformers_resnet_names("resnet."),
                                             read_resnet_options(config))
                               .back();
    draft.outputs = {modules.classifier(draft.global_average_pool(features), "classifier.1")};
}

/// `epsilon` is the family's usual one.
VitOptions read_vit_options(const Json& config, const std::string& epsilon) {
    const std::optional<Index> heads = parse_integer(word_in(config, "num_attention_heads", "12"));
    const std::optional<double> given = parse_finite(word_in(config, "layer_norm_eps", epsilon));
    if (!heads || *heads < 1 || *heads > largest_count || !given || *given < 0 || *given > 1) {
        fail("its config.json needs a positive num_attention_heads, and a layer_norm_eps up to 1");
    }
    return {*heads, static_cast<float>(*given), activation_in(config, "hidden_act", "gelu")};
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
        {"timm's MobileNets and EfficientNets in their plain forms", is_timm_mobilenet,
         describe_timm_model, add_timm_mobilenet},
        {"timm's first ConvNeXts", is_timm_convnext, describe_timm_model, add_timm_convnext},
        {"Transformers' ResNets", is_transformers_resnet, describe_transformers_model,
         add_transformers_resnet},
        {"ViT", is_vit, describe_transformers_model, add_vit},
        {"DINOv2 without SwiGLU", is_dinov2, describe_transformers_model, add_dinov2},
        {"DETR", is_detr, describe_transformers_detector, add_detr_network},
        {"RT-DETR", is_rt_detr, describe_transformers_detector, add_rt_detr_network},
        {"D-FINE", is_d_fine, describe_transformers_detector, add_rt_detr_network}};
    return families;
}

}  // namespace dusknet

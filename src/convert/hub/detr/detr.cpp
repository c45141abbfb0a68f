// DETR, from "End-to-End Object Detection with Transformers" by Carion and others.

#include "convert/hub/detr/detr.h"

#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "convert/hub/config_fields.h"
#include "convert/hub/detr/transformer_modules.h"
#include "convert/hub/resnet.h"

namespace dusknet {
namespace {

/// The ResNet is timm's, or else that of Transformers.
Index add_detr_backbone(const Json& config, const Modules& modules) {
    const Json backbone = part_of(config, "backbone_config");
    const std::string body = "model.backbone.conv_encoder.model.";
    if (word_in(backbone, "model_type", "") == "resnet") {
        return add_resnet_stages(modules, transformers_resnet_names(body),
                                 read_resnet_options(backbone))
            .back();
    }
    const std::string name = word_in(backbone, "backbone", word_in(config, "backbone", "resnet50"));
    if (!is_timm_resnet_name(name)) {
        refuse_setting("backbone", name);
    }
    require_settings(backbone, {{"output_stride", "32"}});
    return add_resnet_stages(modules, timm_resnet_names(body), {}).back();
}

/// Half of the channels are for y and half for x, with a sine and a cosine of each frequency.
Index add_detr_positions(const TransformerModules& modules, Index image) {
    const Index half = modules.draft.shape_of(image).channels / 2;
    std::vector<PositionWave> waves;
    for (Index i = 0; i < 2 * half; ++i) {
        const Index even = i % half - i % half % 2;
        const double period = std::pow(1e4, static_cast<double>(even) / static_cast<double>(half));
        waves.push_back({i < half, 2 * std::numbers::pi / period, i % half != even});
    }
    return modules.sine_positions(modules.coordinates(image, {"offset=1"}), waves);
}

/// Returns the output of each layer.
std::vector<Index> add_detr_decoder(const TransformerModules& modules, Index memory,
                                    Index positions) {
    Draft& draft = modules.draft;
    const Index keys = draft.named(draft.sum(memory, positions), "memory.placed");
    const HostTensor learned = modules.tensors.take("model.query_position_embeddings.weight");
    const Index queries = draft.named(add_constant(draft, learned, true), "queries");
    Index x = draft.named(add_elementwise(draft, "detach", {queries}, {"scale=0"}), "zeros");
    std::vector<Index> outputs;
    for (Index i = 0; i == 0 || modules.has(fmt::format("model.decoder.layers.{}.fc1", i)); ++i) {
        const std::string prefix = fmt::format("model.decoder.layers.{}.", i);
        const std::string name = fmt::format("decoder{}", i + 1);
        x = modules.attend_to_itself(x, queries, prefix, name);
        x = modules.attend(x, draft.sum(x, queries), keys, memory, prefix + "encoder_attn",
                           name + ".cross");
        x = outputs.emplace_back(modules.feed_forward(x, prefix, name));
    }
    return outputs;
}

/// The last layer's output predicts. In training, the others go through the same layers.
Index add_detr_heads(const TransformerModules& modules, const std::vector<Index>& decoded) {
    Draft& draft = modules.draft;
    const Index normal = modules.layer_norm(decoded.back(), "model.decoder.layernorm", "decoded");
    const Index last_scores = modules.linear(normal, "class_labels_classifier", "scores");
    const Index last_boxes = draft.activation(modules.perceptron(normal, "bbox_predictor", "boxes"),
                                              Activation::logistic);
    std::vector<Index> boxes;
    std::vector<Index> scores;
    for (size_t i = 0; i + 1 < decoded.size(); ++i) {
        const std::string name = fmt::format("decoder{}.", i + 1);
        const Index x = modules.repeat(decoded[i], {normal, normal + 1}, name + "decoded");
        scores.push_back(modules.repeat(x, {last_scores, last_scores + 1}, name + "scores"));
        boxes.push_back(modules.repeat(x, {last_scores + 1, last_boxes + 1}, name + "boxes"));
    }
    boxes.push_back(last_boxes);
    scores.push_back(last_scores);
    return add_detr(draft, boxes, scores, true);
}

}  // namespace

bool is_detr(const Json& config) {
    return word_in(config, "model_type", "") == "detr";
}

void add_detr_network(const Json& config, Safetensors& tensors, Draft& draft) {
    require_settings(config, {{"dilation", "false"}, {"position_embedding_type", "sine"}});
    const Modules modules{draft, tensors};
    const Activation activation = activation_in(config, "activation_function", "relu");
    const TransformerModules encoder{modules, count_in(config, "encoder_attention_heads", 8),
                                     activation};
    const TransformerModules decoder{modules, count_in(config, "decoder_attention_heads", 8),
                                     activation};

    const Index features =
        modules.linear(add_detr_backbone(config, modules), "model.input_projection", "features");
    const Index positions = add_detr_positions(encoder, features);
    const Index memory = encoder.encode(features, positions, "model.encoder.layers", "encoder");
    draft.outputs = {add_detr_heads(decoder, add_detr_decoder(decoder, memory, positions))};
}

}  // namespace dusknet

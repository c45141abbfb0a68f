#include "convert/onnx/recorded_layers.h"

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/detector_head.h"

namespace dusknet {
namespace {

bool is_recorded_type(std::string_view type) {
    constexpr std::array types{"attention", "cost",      "crop",      "detect",     "detr",
                               "dropout",   "embedding", "layernorm", "multilabel", "position",
                               "region",    "reorg",     "reorg3d",   "segment",    "shortcut",
                               "softmax",   "token",     "upsample",  "yolo"};
    return std::find(types.begin(), types.end(), type) != types.end();
}

bool is_head(std::string_view type) {
    return type == "detect" || type == "detr" || type == "region" || type == "yolo" ||
           type == "multilabel" || type == "segment";
}

bool erase_key(DraftLayer& layer, std::string_view start) {
    return std::erase_if(layer.keys,
                         [&](const std::string& key) { return key.starts_with(start); }) > 0;
}

/// A head's record names its inputs as its own cfg did, so those keys are written anew.
Index add_recorded_detect(DraftLayer head, Draft& draft) {
    for (const std::string key :
         {"boxes", "scores", "objectness", "masks", "keypoints", "angles"}) {
        if (erase_key(head, key + '=') || head.input_keys.size() < 2) {
            head.input_keys.push_back(key);
        }
    }
    head.shape.width = 0;  // which the record has for its own size of input
    for (size_t i = 0; i + 1 < head.inputs.size(); i += head.input_keys.size()) {
        head.shape.width += draft.shape_of(head.inputs[i]).pixels();
    }
    head.last_input_key = erase_key(head, "prototypes=") ? "prototypes" : "";
    return add_detect_layer(std::move(head), draft);
}

/// An export has only the stage that predicts.
Index add_recorded_detr(DraftLayer head, Draft& draft) {
    erase_key(head, "boxes=");
    erase_key(head, "scores=");
    head.input_keys = {"boxes", "scores"};
    return draft.add(std::move(head));
}

/// A record has the shape for the size of input that it was exported at.
void follow_input_size(DraftLayer& layer, const Shape& input) {
    Index stride = layer.type == "upsample" ? 2 : 1;
    for (const std::string& key : layer.keys) {
        stride = key.starts_with("stride=")
                     ? parse_integer(key.substr(key.find('=') + 1)).value_or(0)
                     : stride;
    }
    if (contains(Keys{"region", "segment", "shortcut", "upsample", "yolo"}, layer.type) &&
        stride > 0 && stride <= 1024) {
        layer.shape = {layer.shape.channels, stride * input.height, stride * input.width};
    }
}

Json list_of(const onnx::Values& names) {
    Json list = Json::array();
    for (const onnx::Value& name : names) {
        list.push_back(name);
    }
    return list;
}

onnx::Node node_for(const Json& record) {
    onnx::Node node;
    node.op = recorded_layer_op;
    node.name = record.field("output").as_string();
    node.outputs = {node.name};
    for (const Json& input : record.field("inputs").items()) {
        node.inputs.push_back(input.as_string());
    }
    if (record.has("parameters")) {
        for (const Json& parameter : record.field("parameters").items()) {
            node.inputs.push_back(parameter.as_string());
        }
    }
    node.attributes["type"].text = record.field("type").as_string();
    node.attributes["keys"].text = record.field("keys").as_string();
    for (const Json& length : record.field("shape").items()) {
        node.attributes["shape"].integers.push_back(parse_integer(length.as_word()).value_or(0));
    }
    return node;
}

}  // namespace

bool needs_record(Layer& layer, const onnx::Values& parameters) {
    return is_recorded_type(layer.type) && layer.parameters().size() == parameters.size() &&
           !layer.sum_activation;
}

Json record_layer(const Layer& layer, const Section& section, const onnx::Values& inputs,
                  const onnx::Values& parameters, const onnx::Value& output) {
    const std::string settings = section.settings({"from", "name", "device", "share_index"});
    return Json::object(
        {{"type", layer.type},
         {"keys", settings.substr(settings.find('\n') + 1)},
         {"inputs", list_of(inputs)},
         {"parameters", list_of(parameters)},
         {"output", output},
         {"shape", Json::array({layer.shape.channels, layer.shape.height, layer.shape.width})}});
}

bool restore_recorded_layers(onnx::ModelFile& model) {
    const auto listed = model.metadata.find(recorded_layers_key);
    if (listed == model.metadata.end()) {
        return false;
    }
    std::map<onnx::Value, onnx::Node> by_output;
    for (const Json& record : Json::parse(listed->second).items()) {
        by_output[record.field("output").as_string()] = node_for(record);
    }
    onnx::Values heads;
    for (onnx::Node& node : model.nodes) {
        if (node.outputs.empty() || !by_output.contains(node.outputs[0])) {
            continue;
        }
        node = by_output[node.outputs[0]];
        if (is_head(node.attribute("type").text)) {
            heads.push_back(node.outputs[0]);
        }
    }
    model.outputs = heads.empty() ? model.outputs : heads;
    return !heads.empty();
}

GraphValues import_recorded_layer(const Operands& operands) {
    const onnx::Node& node = operands.node;
    const onnx::Integers& lengths = node.attribute("shape").integers;
    DraftLayer layer{node.attribute("type").text, {image_layer(operands, 0)}, {}};
    if (!is_recorded_type(layer.type) || lengths.size() != 3) {
        fail("its record in the metadata is damaged");
    }
    layer.shape = {lengths[0], lengths[1], lengths[2]};
    for (size_t i = 1; i < operands.inputs.size(); ++i) {
        if (operands.any(i).constant) {
            layer.parameters.push_back(operands.constant(i).values);
        } else {
            layer.inputs.push_back(image_layer(operands, i));
        }
    }
    for (const std::string_view line : split(node.attribute("keys").text, '\n')) {
        // Nothing in the file may begin a section of its own in the cfg.
        if (!line.empty() && line.find_first_of("[\r") == std::string_view::npos) {
            layer.keys.emplace_back(line);
        }
    }
    follow_input_size(layer, operands.draft.shape_of(layer.inputs[0]));
    if (layer.type == "detr") {
        return {as_image(operands.draft, add_recorded_detr(std::move(layer), operands.draft))};
    }
    if (layer.type == "detect") {
        return {as_image(operands.draft, add_recorded_detect(std::move(layer), operands.draft))};
    }
    return {as_image(operands.draft, operands.draft.add(std::move(layer)))};
}

}  // namespace dusknet

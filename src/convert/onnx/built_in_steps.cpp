#include "convert/onnx/built_in_steps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "network/trained_input.h"

namespace dusknet {
namespace {

constexpr const char* built_in_key = "built_in";

/// A constant that broadcasts over an image. The last of `values` serves any further channels.
onnx::Value for_image_channels(onnx::Graph& graph, std::span<const float> values, Index channels) {
    std::vector<float> all(values.begin(), values.end());
    all.resize(channels, values.back());
    return graph.floats({channels, 1, 1}, all);
}

}  // namespace

onnx::Value BuiltInSteps::normalize(const onnx::Value& input) {
    const InputSpec& spec = model_.data_spec().input;
    const PixelNormalization& wanted = spec.normalization;
    if (wanted == PixelNormalization{} || spec.is_sequence() || !model_.encoding().empty()) {
        return input;
    }
    graph_.set_scope("normalize");
    const Index channels = spec.shape.channels;
    onnx::Value x = graph_.node("Sub", {input, for_image_channels(graph_, wanted.mean, channels)});
    x = graph_.node("Div", {x, for_image_channels(graph_, wanted.deviation, channels)});
    if (wanted.is_bgr) {
        onnx::Values planes;
        for (Index c = 0; c < channels; ++c) {
            planes.push_back(graph_.slice(x, 1, {c, c + 1}));
        }
        std::swap(planes[0], planes[2]);
        x = graph_.concatenate(planes, 1);
    }
    record_.set("input", x);
    return x;
}

onnx::Value BuiltInSteps::restore_units(const onnx::Value& output) {
    if (!model_.encoding().predicts_numbers()) {
        return output;
    }
    graph_.set_scope("units");
    record_.set("output", output);
    const ColumnEncoding& column = *model_.encoding().target;
    return graph_.affine(output, static_cast<float>(column.deviation),
                         static_cast<float>(column.mean));
}

void BuiltInSteps::add_metadata() {
    Section net = model_.cfg().net;
    for (const auto& [key, kind] : input_keys) {
        if (kind != InputKey::Kind::normalization || !net.has(key)) {
            continue;
        }
        record_.set(key, net.word(key, ""));
        if (key != "bgr") {
            const std::vector neutral(net.words(key).size(), key == "std" ? 1 : 0);
            graph_.add_metadata(key, fmt::format("{}", fmt::join(neutral, ",")));
        }
    }
    Encoding encoding = model_.encoding();
    if (encoding.predicts_numbers()) {
        record_.set("encoding", encoding.text());
        encoding.target->mean = 0;
        encoding.target->deviation = 1;
    }
    if (!encoding.empty()) {
        graph_.add_metadata("encoding", encoding.text());
    }
    graph_.add_metadata(built_in_key, record_.text());
}

void remove_built_in_steps(onnx::ModelFile& model) {
    if (model.producer != onnx::our_producer || !model.metadata.contains(built_in_key)) {
        return;
    }
    const Json record = Json::parse(model.metadata.at(built_in_key));
    for (const std::string& key : record.keys()) {
        const std::string text = record.field(key).as_string();
        if (key == "input" && !model.inputs.empty()) {
            model.inputs[0].name = text;
            std::erase_if(model.nodes, [&](const onnx::Node& node) {
                return node.outputs == onnx::Values{text};
            });
        } else if (key == "output") {
            model.outputs = {text};
        } else {
            model.metadata[key] = text;
        }
    }
}

}  // namespace dusknet

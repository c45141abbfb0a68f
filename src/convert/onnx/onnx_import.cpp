#include "convert/onnx/onnx_import.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "convert/onnx/built_in_steps.h"
#include "convert/onnx/detector_head.h"
#include "convert/onnx/pixel_range.h"
#include "convert/onnx/recorded_layers.h"
#include "convert/onnx/translation.h"
#include "network/trained_input.h"

namespace dusknet {
namespace {

constexpr Index channels_first = 1;  // as the axis of the channels
constexpr Index channels_last = 3;

/// The input's lengths, with those that the graph leaves open filled in.
onnx::Integers settle_lengths(onnx::Integers lengths, Index channel_axis,
                              std::optional<ImageSize> size) {
    const bool is_image = lengths.size() == 4;
    if (!is_image && (lengths.size() != 2 || lengths[1] == 0 || size)) {
        fail(
            "its input has {} axes, but must be a batch of images, or of lists that have a fixed "
            "length and are given no size",
            lengths.size());
    }
    lengths[0] = std::max<Index>(lengths[0], 1);
    const Index y = channel_axis == channels_first ? 2 : 1;
    if (is_image && size) {
        lengths[y] = size->height;
        lengths[y + 1] = size->width;
    }
    if (is_image && (lengths[y] == 0 || lengths[y + 1] == 0)) {
        throw WrongSize("it leaves the size of its input open");
    }
    lengths[channel_axis] = lengths[channel_axis] > 0 ? lengths[channel_axis] : 3;
    if (lengths[0] > largest_count / count_elements({lengths.begin() + 1, lengths.end()})) {
        fail("its input of {} is more than the limit of {} values", describe_lengths(lengths),
             largest_count);
    }
    return lengths;
}

void set_outputs(SourceModel& source, const GraphValues& outputs) {
    for (const GraphValue& output : outputs) {
        if (output.constant || !output.obstacle.empty()) {
            fail("its output is {}", output.constant ? "a constant" : output.obstacle);
        }
        const Shape shape = source.draft.shape_of(output.layer);
        if (output.view.walk.size() > 1) {
            if (!output.view.has_channels_at(output.view.rank() - 1, shape)) {
                fail("its output is rearranged in a way that no layer does");
            }
            source.notes.emplace_back(
                "The source's output has its channels last, but net run writes them first.");
        }
        source.draft.outputs.push_back(output.layer);
    }
}

SourceModel draft_with_channels_at(Index axis, const onnx::ModelFile& model,
                                   onnx::TensorLoader& loader, std::optional<ImageSize> size) {
    const onnx::Integers lengths = settle_lengths(model.inputs[0].lengths, axis, size);
    const Index y = axis == channels_first ? 2 : 1;
    SourceModel source{Draft(lengths.size() == 4 ? Shape{lengths[axis], lengths[y], lengths[y + 1]}
                                                 : Shape{lengths[1], 1, 1})};
    const GraphValues outputs =
        translate_graph(model, loader, TensorView::with_channels_at(lengths, axis), source.draft);
    if (std::any_of(model.nodes.begin(), model.nodes.end(),
                    [](const onnx::Node& node) { return node.op == probe_op; })) {
        draft_detector_head(outputs, source);
    } else {
        set_outputs(source, outputs);
    }
    return source;
}

/// A file does not say which axis of its input is the channels. The lengths suggest one, and if the
/// graph then makes no sense, the other is tried.
SourceModel draft_graph(const onnx::ModelFile& model, onnx::TensorLoader& loader,
                        std::optional<ImageSize> size) {
    const onnx::Integers& lengths = model.inputs[0].lengths;
    if (lengths.size() != 4 || model.producer == onnx::our_producer) {
        return draft_with_channels_at(channels_first, model, loader, size);
    }
    const auto are_few = [](Index channels) {
        return channels >= 1 && channels <= 4;
    };
    const bool seems_last = are_few(lengths[channels_last]) && !are_few(lengths[channels_first]);
    try {
        return draft_with_channels_at(seems_last ? channels_last : channels_first, model, loader,
                                      size);
    } catch (const Error& likelier) {
        try {
            return draft_with_channels_at(seems_last ? channels_first : channels_last, model,
                                          loader, size);
        } catch (const Error&) {
            throw likelier;
        }
    }
}

/// Only images are taken to have logits, since a model of a table is as likely to give plain
/// numbers.
Ending guess_ending(const Draft& draft) {
    if (draft.outputs[0] == network_input) {
        return Ending::as_it_is;
    }
    const DraftLayer& last = draft.layers[draft.outputs[0]];
    const bool ends_with_sigmoid = last.activation == Activation::logistic;
    const bool has_logits = draft.input.pixels() > 1 && last.shape.pixels() == 1 &&
                            last.type != "softmax" && !ends_with_sigmoid;
    if (last.shape.size() == 1) {
        const bool is_linear = last.activation.value_or(Activation::linear) == Activation::linear;
        return ends_with_sigmoid || (has_logits && is_linear) ? Ending::one_score
                                                              : Ending::as_it_is;
    }
    return has_logits ? Ending::logits : Ending::as_it_is;
}

/// Ours are a JSON list. Those of YOLOv5 and YOLOv8 are a Python dictionary, which is YAML too.
std::vector<std::string> names_in_metadata(const std::string& text) {
    std::vector<std::string> names;
    try {
        if (text.starts_with('{')) {
            for (const YamlNode& name : parse_yaml(text, "names").items) {
                names.push_back(name.key == std::to_string(names.size()) ? name.text : "");
            }
            return names;
        }
        for (const Json& name : Json::parse(text).items()) {
            names.push_back(name.as_word());
        }
    } catch (const Error&) {
        names.clear();
    }
    return names;
}

void read_metadata(const onnx::ModelFile& model, SourceModel& source) {
    const onnx::Entries& metadata = model.metadata;
    if (model.producer == onnx::our_producer) {
        source.preprocessing.clear();  // of what is assumed for other programs' detectors
    }
    for (const InputKey& key : input_keys) {
        if (const auto found = metadata.find(key.name); key.is_preprocessing() &&
                                                        found != metadata.end() &&
                                                        model.producer == onnx::our_producer) {
            source.preprocessing[found->first] = {found->second, "the ONNX metadata"};
        }
    }
    if (metadata.contains("license")) {
        source.licence = metadata.at("license");
    }
    if (metadata.contains("names")) {
        source.class_names = names_in_metadata(metadata.at("names"));
    }
    if (metadata.contains("encoding") && model.producer == onnx::our_producer) {
        source.encoding = metadata.at("encoding");
    }
}

SourceModel draft_model(onnx::ModelFile model, bool has_heads, onnx::TensorLoader& loader,
                        std::optional<ImageSize> size) {
    keep_needed_nodes(model);
    if (model.inputs.size() != 1 || (model.outputs.size() != 1 && !has_heads)) {
        fail("it has {} and {}, but only one of each is supported",
             count_of(std::ssize(model.inputs), "input"),
             count_of(std::ssize(model.outputs), "output"));
    }
    SourceModel source = draft_graph(model, loader, size);
    if (model.producer != onnx::our_producer) {  // ours begin and end as their cfgs did
        source.ending = has_heads ? Ending::as_it_is : guess_ending(source.draft);
        settle_pixel_range(model.inputs[0], source);
    }
    read_metadata(model, source);
    return source;
}

}  // namespace

SourceModel read_onnx_model(const std::string& path, std::optional<ImageSize> size) {
    constexpr Index oldest_set = 7;  // before it, broadcasting had other rules
    const std::string bytes = read_file(path);
    onnx::ModelFile model = onnx::parse_model(bytes);
    if (model.operator_set < oldest_set) {
        fail("it uses operator set {}; export it with set 11 or later", model.operator_set);
    }
    remove_built_in_steps(model);
    const bool has_recorded_heads = restore_recorded_layers(model);
    onnx::TensorLoader loader(path);
    try {
        return draft_model(model, has_recorded_heads, loader, size);
    } catch (const Error&) {
        // No layers can decode boxes, so a detector always fails at first.
        if (has_recorded_heads || !insert_probes(model)) {
            throw;
        }
        return draft_model(model, true, loader, size);
    }
}

}  // namespace dusknet

#include "convert/onnx/onnx_import.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "convert/draft/fusion.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/built_in_steps.h"
#include "convert/onnx/pixel_range.h"
#include "convert/onnx/probes.h"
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

/// Whether `net run` writes a layer's output with the values in the order that the graph has them.
bool is_in_order_of_files(const GraphValue& output, const Shape& shape) {
    return output.view.walk ==
           TensorView::with_channels_at({shape.channels, shape.pixels()}, 0).walk;
}

/// Ends the draft with the layer that computes the graph's one output, if that will do as it is.
bool end_plainly(const GraphValue& output, SourceModel& source) {
    Draft& draft = source.draft;
    if (output.constant) {
        return false;
    }
    draft.outputs = {output.layer};
    const Shape shape = draft.shape_of(output.layer);
    const Dims dims = without_leading_ones(output.lengths());
    if (count_general_layers(draft) > 0) {
        const bool is_list = dims.size() == 1 && shape.pixels() == 1;
        return (is_list || output.lengths() == as_image(draft, output.layer).lengths()) &&
               is_in_order_of_files(output, shape);
    }
    if (is_in_order_of_files(output, shape)) {
        return true;
    }
    const bool has_channels_last = output.view.has_channels_at(output.rank() - 1, shape);
    if (has_channels_last) {
        source.notes.emplace_back(
            "The source's output has its channels last, but net run writes them first.");
    }
    return has_channels_last;
}

void end_with_named_outputs(const onnx::Values& names, const GraphValues& outputs,
                            SourceModel& source) {
    source.draft.outputs.clear();
    for (size_t i = 0; i < outputs.size(); ++i) {
        const onnx::Integers& lengths = outputs[i].lengths();
        const bool has_batch = !lengths.empty() && lengths[0] == 1;
        const Index layer =
            layer_in_order(source.draft, outputs[i], plain_order(outputs[i].rank()));
        source.draft.outputs.push_back(add_output(
            source.draft, layer, {lengths.begin() + (has_batch ? 1 : 0), lengths.end()}, names[i]));
    }
    source.notes.emplace_back(
        "It does not end as a classifier or a known detector does, so its outputs are left as they "
        "are. net run gives them by name, in a file that ends with .npz.");
}

/// A draft that has yet to be given its end.
struct Translated {
    SourceModel source;
    GraphValues outputs;
    Index batch;

    void end_with_layers_of_outputs() {
        source.draft.outputs.clear();
        for (const GraphValue& output : outputs) {
            source.draft.outputs.push_back(output.layer);
        }
    }

    Index general_layers() {
        end_with_layers_of_outputs();
        return count_general_layers(source.draft);
    }
};

Translated translate_with_channels_at(Index axis, const onnx::ModelFile& model,
                                      onnx::TensorLoader& loader, std::optional<ImageSize> size) {
    onnx::Integers lengths = settle_lengths(model.inputs[0].lengths, axis, size);
    const Index batch = std::exchange(lengths[0], 1);
    const Index y = axis == channels_first ? 2 : 1;
    SourceModel source{Draft(lengths.size() == 4 ? Shape{lengths[axis], lengths[y], lengths[y + 1]}
                                                 : Shape{lengths[1], 1, 1})};
    GraphValues outputs = translate_graph(
        model, loader, TensorView::with_channels_at(lengths, axis), batch, source.draft);
    return {std::move(source), std::move(outputs), batch};
}

/// A file does not say which axis of its input is the channels. The lengths suggest one. The other
/// is taken if the graph makes no sense with that, or if they leave doubt and it needs fewer
/// layers.
Translated translate_model(onnx::ModelFile& model, onnx::TensorLoader& loader,
                           std::optional<ImageSize> size) {
    keep_needed_nodes(model);
    if (model.inputs.size() != 1) {
        fail("it has {}, but only one is supported", count_of(std::ssize(model.inputs), "input"));
    }
    const onnx::Integers& lengths = model.inputs[0].lengths;
    if (lengths.size() != 4 || model.producer == onnx::our_producer) {
        return translate_with_channels_at(channels_first, model, loader, size);
    }
    const auto are_few = [&](Index axis) {
        return lengths[axis] >= 1 && lengths[axis] <= 4;
    };
    const bool seems_last = are_few(channels_last) && !are_few(channels_first);
    const auto try_the_other = [&]() -> std::optional<Translated> {
        try {
            return translate_with_channels_at(seems_last ? channels_first : channels_last, model,
                                              loader, size);
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    try {
        Translated likelier = translate_with_channels_at(
            seems_last ? channels_last : channels_first, model, loader, size);
        const bool is_in_doubt =
            are_few(channels_first) == are_few(channels_last) && likelier.general_layers() > 0;
        std::optional<Translated> other = is_in_doubt ? try_the_other() : std::nullopt;
        return std::move(other && other->general_layers() < likelier.general_layers() ? *other
                                                                                      : likelier);
    } catch (const Error&) {
        if (std::optional<Translated> other = try_the_other()) {
            return std::move(*other);
        }
        throw;
    }
}

/// Only images are taken to have logits, since a model of a table is as likely to give plain
/// numbers.
Ending guess_ending(const Draft& draft, Index end) {
    if (end == network_input || draft.is_general(end)) {
        return Ending::as_it_is;
    }
    const DraftLayer& last = draft.layers[end];
    const bool ends_with_sigmoid = last.activation == Activation::logistic;
    const bool has_logits = draft.input.pixels() > 1 && last.shape.pixels() == 1 &&
                            last.type != "softmax" && last.type != "token" && !ends_with_sigmoid;
    if (last.shape.size() == 1) {
        const bool is_linear = last.activation.value_or(Activation::linear) == Activation::linear;
        return ends_with_sigmoid || (has_logits && is_linear) ? Ending::one_score
                                                              : Ending::as_it_is;
    }
    return has_logits ? Ending::logits : Ending::as_it_is;
}

/// A quantized graph may round its output, and then it is what was rounded that tells.
Ending guess_ending(const onnx::ModelFile& model, const Draft& draft) {
    Index end = draft.outputs[0];
    const auto last = std::find_if(model.nodes.rbegin(), model.nodes.rend(),
                                   [](const onnx::Node& node) { return node.op != "Identity"; });
    if (last == model.nodes.rend() || last->op != "DequantizeLinear") {
        return guess_ending(draft, end);
    }
    while (end != network_input &&
           (draft.layers[end].type == "elementwise" || draft.layers[end].is_affine())) {
        end = draft.layers[end].inputs[0];
    }
    return guess_ending(draft, end) == Ending::logits ? Ending::logits : Ending::as_it_is;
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
    for (const char* key : {"model_license", "license"}) {  // ONNX's own key, and the usual one
        source.licence = metadata.contains(key) ? metadata.at(key) : source.licence;
    }
    if (metadata.contains("names")) {
        source.class_names = names_in_metadata(metadata.at("names"));
    }
    if (metadata.contains("encoding") && model.producer == onnx::our_producer) {
        source.encoding = metadata.at("encoding");
    }
}

/// Whatever goes wrong with a guess at the head, the graph may still import without one.
std::optional<Translated> translate_detector(const onnx::ModelFile& model,
                                             onnx::TensorLoader& loader,
                                             std::optional<ImageSize> size) {
    for (const HeadKind* kind : {&query_heads, &grid_heads}) {
        try {
            onnx::ModelFile probed = model;
            if (kind->prepare(probed)) {
                Translated translated = translate_model(probed, loader, size);
                if (kind->draft(translated.outputs, translated.source)) {
                    return translated;
                }
            }
        } catch (const Error&) {
            continue;
        }
    }
    return std::nullopt;
}

Translated translate_with_ending(onnx::ModelFile& model, onnx::TensorLoader& loader,
                                 std::optional<ImageSize> size) {
    const bool has_recorded_heads = restore_recorded_layers(model);
    if (auto detector =
            has_recorded_heads ? std::nullopt : translate_detector(model, loader, size)) {
        return std::move(*detector);
    }
    Translated translated = translate_model(model, loader, size);
    auto& [source, outputs, batch] = translated;
    if (has_recorded_heads) {
        translated.end_with_layers_of_outputs();
    } else if (outputs.size() > 1 || !end_plainly(outputs[0], source)) {
        end_with_named_outputs(model.outputs, outputs, source);
    } else if (model.producer != onnx::our_producer) {  // ours end as their cfgs did
        source.ending = guess_ending(model, source.draft);
    }
    return translated;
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
    onnx::TensorLoader loader(path);
    Translated translated = translate_with_ending(model, loader, size);
    SourceModel& source = translated.source;
    if (count_general_layers(source.draft) > 0) {
        require_single_sample(translated.batch);
    }
    if (model.producer != onnx::our_producer) {
        settle_pixel_range(model.inputs[0], source);
    }
    read_metadata(model, source);
    return std::move(source);
}

}  // namespace dusknet

#include "convert/hub/hub_model.h"

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "convert/hub/configs.h"

namespace dusknet {
namespace {

const ModelFamily& find_family(const Json& config) {
    std::string known;
    for (const ModelFamily& family : model_families()) {
        if (family.includes(config)) {
            return family;
        }
        const char* joint = &family == &model_families().back() ? " and " : ", ";
        known += fmt::format("{}{}", known.empty() ? "" : joint, family.description);
    }
    const std::string kind =
        word_in(config, "architecture", word_in(config, "model_type", "unnamed"));
    fail(
        "its architecture is {}, but only {} can be read from safetensors. Export it to ONNX, and "
        "import that",
        excerpt(kind), known);
}

/// A tensor that no layer has taken shows that the network is not the one that was drafted.
void require_all_taken(const Safetensors& tensors) {
    for (const auto& [name, tensor] : tensors.tensors) {
        if (!name.ends_with(".num_batches_tracked")) {
            fail("its tensor {} has no place in a network of this family", excerpt(name));
        }
    }
}

Ending find_ending(const Json& config, const DraftLayer& last) {
    const std::string problem = word_in(config, "problem_type", "");
    if (last.type != "connected" || problem == "regression") {
        return Ending::as_it_is;
    }
    if (last.shape.channels == 1) {
        return Ending::one_score;
    }
    return problem == "multi_label_classification" ? Ending::independent_logits : Ending::logits;
}

}  // namespace

SourceModel read_hub_model(HubFiles& files, std::optional<ImageSize> size) {
    const Json config = parse_config(files.read("config.json"), "config.json");
    const ModelFamily& family = find_family(config);
    SourceModel model = family.describe(config, files);
    if (size) {
        model.draft = Draft({model.draft.input.channels, size->height, size->width});
    }
    const std::string bytes = files.read("model.safetensors");
    try {
        Safetensors tensors(bytes);
        family.add_layers(config, tensors, model.draft);
        require_all_taken(tensors);
    } catch (Error& error) {
        rethrow_at("model.safetensors", error);
    }
    const DraftLayer& last = model.draft.layers[model.draft.outputs[0]];
    if (std::string licence = files.licence(); !licence.empty()) {
        model.licence = std::move(licence);
    }
    model.ending = find_ending(config, last);
    if (last.type == "token") {
        model.notes.emplace_back(
            "The source has no classifier, so the output is its class token's features. For those "
            "of all tokens, use net run " +
            spell_option("layer", "-2", in_commands) + ".");
    }
    return model;
}

}  // namespace dusknet

#include "convert/import.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/finite.h"
#include "base/json.h"
#include "base/run_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "convert/draft/cfg_writer.h"
#include "convert/draft/classifier_end.h"
#include "convert/draft/fusion.h"
#include "convert/hub/hub_model.h"
#include "convert/onnx/onnx_import.h"
#include "convert/recipe.h"
#include "network/trained_input.h"

namespace dusknet {
namespace {

ImportedModel import_hub_files(HubFiles files, const std::string& source,
                               const ImportOptions& options) {
    std::optional<ImportedModel> imported;
    files.settle_on([&] {
        imported.emplace(finish_import(read_hub_model(files, options.size), source, options));
    });
    return std::move(*imported);
}

ImportedModel import_source(const std::string& source, const ImportOptions& options) {
    if (is_folder(source)) {
        return import_hub_files(HubFiles::in_folder(source), source, options);
    }
    if (!is_file(source) && is_hub_name(source) && !has_ending_of_a_file(source)) {
        return import_hub_files(HubFiles::on_hub(source, options.progress), source, options);
    }
    if (!is_file(source)) {
        fail(
            "there is no such file or folder, and it is not a model's name on the hub, such as "
            "timm/resnet18.a1_in1k");
    }
    if (extension_of(source) == ".safetensors" || extension_of(source) == ".json") {
        fail(
            "give the folder that holds config.json and model.safetensors, and not one of its "
            "files");
    }
    return finish_import(read_onnx_model(source, options.size), source, options);
}

/// Throws if an option would give a graph of integers any other values than those.
void require_own_pixel_range(const SourceModel& source, const ImportOptions& options) {
    for (const auto& [key, given] : options.preprocessing) {
        if (!source.takes_integers || (key != "mean" && key != "std")) {
            continue;
        }
        const std::string& own = source.preprocessing.at(key).text;
        const auto differs = [&](std::string_view number) {
            return std::abs(parse_finite(number).value_or(-1) - parse_finite(own).value_or(0)) >
                   1e-5;
        };
        if (std::ranges::any_of(split(given.text, ','), differs)) {
            fail("it takes pixels as integers, so it needs {}={}, and not {}; leave out {}", key,
                 own, excerpt(given.text), given.origin);
        }
    }
}

Preprocessing settle_preprocessing(const SourceModel& source, const ImportOptions& options) {
    require_own_pixel_range(source, options);
    Preprocessing settled = options.preprocessing;
    settled.insert(source.preprocessing.begin(), source.preprocessing.end());
    if (!source.preprocessing.contains("resize") && source.draft.input.pixels() > 1) {
        settled.insert({{"resize", {"crop", ""}},
                        {"antialias", {"1", ""}},
                        {"mean", {"0", ""}},
                        {"std", {"1", ""}}});
    }
    for (const auto& [key, value] : settled) {
        if (lower_case(value.text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.,+- ") !=
            std::string::npos) {
            fail("{} gives {}={}, but that must be a word or numbers", value.origin, key,
                 excerpt(value.text));
        }
    }
    return settled;
}

std::string write_net_section(const Draft& draft, const Preprocessing& preprocessing) {
    const Shape& input = draft.input;
    std::string text = input.pixels() == 1
                           ? fmt::format("[net]\ninputs={}\n", input.channels)
                           : fmt::format("[net]\nwidth={}\nheight={}\nchannels={}\n", input.width,
                                         input.height, input.channels);
    text += preprocessing.empty()
                ? ""
                : "\n# How an image becomes an input. The weights were trained this way.\n";
    for (const auto& [key, kind] : input_keys) {
        if (const auto found = preprocessing.find(key); found != preprocessing.end()) {
            text += fmt::format("{}={}\n", key, found->second.text);
        }
    }
    const std::string& end = draft.layers.back().type;
    if (end == "detr") {
        return text + '\n' + detr_recipe();
    }
    if (end == "detect" || end == "yolo" || end == "region") {
        return text + '\n' + detector_recipe();
    }
    const bool can_classify = input.pixels() > 1 && (end == "softmax" || end == "token");
    if (!can_classify) {
        return text;
    }
    const bool attends = std::ranges::any_of(
        draft.layers, [](const DraftLayer& layer) { return layer.type == "attention"; });
    return text + '\n' + (attends ? transformer_recipe() : classifier_recipe());
}

/// `number` is the parameter's place among those of its layer.
const std::vector<float>& values_for(const Parameter& parameter, size_t number,
                                     const DraftLayer& layer) {
    using Role = Parameter::Role;
    if (number < layer.parameters.size()) {
        return layer.parameters[number];
    }
    if (parameter.role == Role::weights || !layer.normalization) {
        return parameter.role == Role::biases ? layer.biases : layer.weights;
    }
    switch (parameter.role) {
        case Role::scales:
            return layer.normalization->scales;
        case Role::mean:
            return layer.normalization->mean;
        case Role::variance:
            return layer.normalization->variance;
        default:
            return layer.biases;
    }
}

void check_layer(const DraftLayer& drafted, Layer& layer) {
    const std::string called =
        layer.name.empty() ? describe_layer(layer) : "the layer " + layer.name;
    if (layer.shape != drafted.shape) {
        fail("{} would give {}, but the source's gives {}", called, layer.shape.text(),
             drafted.shape.text());
    }
    for (size_t k = 0; const Parameter* parameter : layer.own_parameters()) {
        const std::vector<float>& values = values_for(*parameter, k++, drafted);
        if (std::ssize(values) != parameter->size()) {
            fail("{} needs {} {}, but the source has {}", called, parameter->size(),
                 parameter->name, values.size());
        }
        const bool is_mask = drafted.type == "constant" &&  // which may hold infinities
                             std::ranges::none_of(values, [](float x) { return std::isnan(x); });
        if (!is_mask && !all_finite(values.data(), parameter->size())) {
            fail("the {} of {} hold NaN or infinity", parameter->name, called);
        }
        if (parameter->role == Parameter::Role::variance &&
            *std::min_element(values.begin(), values.end()) < 0) {
            fail("{} has a negative variance", called);
        }
    }
}

void copy_parameters(const Draft& draft, const std::vector<Index>& sections, Model& model) {
    const Layers& layers = model.architecture().layers;
    for (size_t i = 0; i < sections.size(); ++i) {
        check_layer(draft.layers[i], *layers[sections[i]]);
    }
    model.begin_change();
    for (size_t i = 0; i < sections.size(); ++i) {
        for (size_t k = 0; const Parameter* parameter : layers[sections[i]]->own_parameters()) {
            parameter->from_file_order(values_for(*parameter, k++, draft.layers[i]).data(),
                                       parameter->values);
        }
    }
}

/// A names file has one name on each line, and no blank lines.
std::vector<std::string> as_lines_of_names(std::vector<std::string> names) {
    for (size_t i = 0; i < names.size(); ++i) {
        std::string name = valid_utf8(names[i]);
        std::replace_if(
            name.begin(), name.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
        names[i] = trim(name).empty() ? std::to_string(i) : trim(name);
    }
    return names;
}

void name_classes(ImportedModel& imported, const SourceModel& source,
                  const ImportOptions& options) {
    Model& model = imported.model;
    const Index classes = model.architecture().classes();
    const std::string& file = options.names_file;
    std::vector<std::string> names = file.empty() ? source.class_names : read_names(file);
    const bool names_only_yes = source.ending == Ending::one_score && names.size() == 1;
    if (names_only_yes) {
        names.insert(names.begin(), "not " + names[0]);
    }
    if (!file.empty() && !names_only_yes) {
        model.names = read_class_names(file, model.data_spec(), options.warn);
    } else if (std::ssize(names) == classes) {
        model.names.names = as_lines_of_names(names);
    } else if (options.needs_names && !model.architecture().objectives.empty() &&
               model.encoding().empty()) {
        imported.notes.push_back(
            fmt::format("The source does not name its {}. To name them, add {}.",
                        count_of(classes, "class"), spell_option("names", "FILE")));
    }
}

}  // namespace

bool ImportedModel::assumes_mean() const {
    const auto mean = preprocessing.find("mean");
    return mean != preprocessing.end() && mean->second.origin.empty();
}

ImportedModel import_model(const std::string& source, const ImportOptions& options) {
    try {
        return import_source(source, options);
    } catch (const WrongSize& error) {
        fail("cannot import {}: {}. Give the size as in {}", source, error.what(),
             options.example_of_size);
    } catch (const Error& error) {
        fail("cannot import {}: {}", source, error.what());
    }
}

ImportedModel finish_import(SourceModel source, const std::string& name,
                            const ImportOptions& options) {
    Draft& draft = source.draft;
    end_with_probabilities(source);
    fuse_layers(draft);
    if (draft.layers.empty()) {
        fail("it passes its input on unchanged, so there is nothing to import");
    }
    const Preprocessing preprocessing = settle_preprocessing(source, options);
    const WrittenLayers layers = write_layers(draft);
    const std::string licence =
        source.licence.empty() ? "" : "\n# Licence: " + excerpt(source.licence);
    const std::string text =
        fmt::format("# Imported from {}{}\n\n{}{}", valid_utf8(excerpt(name)), licence,
                    write_net_section(draft, preprocessing), layers.text);

    Cfg cfg = parse_cfg(split_lines(text, "the imported cfg", "cfg"), "the imported cfg");
    for (const auto& [key, value] : preprocessing) {
        cfg.net.set(key, value.text, value.origin);  // so that an error names the file or the flag
    }
    ImportedModel imported{Model(std::move(cfg), DevicePlacement::all_on_cpu()), text,
                           preprocessing, source.notes};
    if (!source.encoding.empty()) {
        imported.model.adopt(parse_encoding(source.encoding, "its metadata"));
    }
    const bool is_local = is_file(name) || is_folder(name);
    imported.model.provenance = {
        is_local ? name_of_run(name) + (is_file(name) ? extension_of(name) : "") : name,
        source.licence};
    copy_parameters(draft, layers.sections, imported.model);
    name_classes(imported, source, options);
    return imported;
}

}  // namespace dusknet

#include "network/open_model.h"

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "compute/precision.h"
#include "data/data_set.h"
#include "network/fit.h"
#include "network/quantized_file.h"
#include "network/trained_input.h"
#include "network/weights.h"

namespace dusknet {
namespace {

ClassNames read_names(const Model& model, const OpenOptions& options) {
    const DataSpec& spec = model.data_spec();
    const std::optional<FileOrBytes>& weights = options.weights;
    const std::optional<FileOrBytes>& names = options.names;
    const Warn& warn = options.warn;
    if (names && names->bytes) {
        return parse_class_names(split_lines(*names->bytes, names->name, "names file"), names->name,
                                 spec, warn);
    }
    if (!names && model.quantization && !model.quantization->names.empty()) {
        return {weights ? weights->name : "", model.quantization->names};
    }
    const std::string weights_path = weights && !weights->bytes ? weights->name : "";
    const std::string path = names ? names->name : find_names_file(spec, weights_path);
    return path.empty() ? ClassNames{} : read_class_names(path, spec, warn);
}

/// A cfg with fit=1 takes its number of classes from the weights, and their names from beside them.
void fit_to_weights(Model& model, Index values, const std::string& weights_path) {
    const std::string names = find_names_file(model.data_spec(), weights_path);
    Cfg cfg = cfg_for_classes(
        model, classes_for_size(model, values).value_or(model.architecture().classes()));
    cfg.net.set("names", names, std::string(Section::command_line));
    model.revise(std::move(cfg));
}

/// Each plan would repeat the warnings of the last.
Warn once_each(const Warn& warn) {
    return [warn, given = std::set<std::string>()](const std::string& message) mutable {
        if (given.insert(message).second) {
            warn(message);
        }
    };
}

void warn_of_missing_bf16(const Model& model) {
    for (const ParameterStore& store : model.stores()) {
        if (model.options().precision == Precision::bf16 &&
            precision_on(*store.device, Precision::bf16) != Precision::bf16) {
            model.warn(fmt::format("precision=bf16 is not available on {}, which will use float32",
                                   store.device->description()));
        }
    }
}

void load_trained(Model& model, const OpenOptions& options) {
    const FileOrBytes& weights = *options.weights;
    const std::string path = weights.bytes ? "" : weights.name;
    const std::string from_file = weights.bytes ? "" : read_file(path);
    const std::string_view bytes = weights.bytes.value_or(from_file);
    std::optional<QuantizedFile> quantized;
    if (is_quantized_file(bytes)) {
        model.adopt(quantized.emplace(bytes, weights.name).encoding());
    } else if (options.encoding) {
        model.adopt(*options.encoding);
    } else {
        adopt_saved_encoding(model, path);
    }
    const SavedCfg saved =
        quantized ? SavedCfg{weights.name, quantized->cfg()} : SavedCfg::of_run(path);
    if (Cfg cfg = model.cfg(); saved.give_input_to(cfg, options.note)) {
        model.revise(std::move(cfg));
    }
    size_input_by_data(model);
    model.require_input_size();
    if (model.data_spec().targets.fits_data) {
        fit_to_weights(
            model, quantized ? quantized->values() : count_values_in(bytes, weights.name), path);
    }
    if (quantized) {
        quantized->load_into(model);
        model.keep_to_float32();
    } else if (options.found_backbone && may_be_backbone(model, bytes, weights.name)) {
        load_first_layers(model, bytes, weights.name, std::nullopt, options.warn);
        options.found_backbone(bytes);
    } else {
        load_weights(model, bytes, weights.name);
    }
}

}  // namespace

bool FileOrBytes::is_quantized() const {
    constexpr Index signature_size = 8;
    return bytes ? is_quantized_file(*bytes)
                 : is_file(name) && is_quantized_file(read_file(name, signature_size));
}

std::string FileOrBytes::read() const {
    return bytes ? std::string(*bytes) : read_file(name);
}

ClassNames open_names(const Model& model, const OpenOptions& options) {
    ClassNames names = read_names(model, options);
    if (std::ssize(names.names) < model.architecture().classes()) {
        names = {};  // they are for the classes that it is yet to be fitted to
    }
    const std::optional<ColumnEncoding>& target = model.encoding().target;
    if (!target || std::ssize(target->categories) != model.architecture().classes()) {
        return names;
    }
    if (names.names.empty()) {
        names.names = target->categories;
    }
    require_same_order(names, target->categories, "the model's table");
    return names;
}

Model open_model(Cfg cfg, const OpenOptions& options) {
    Model model(std::move(cfg), options.placement);
    if (model.data_spec().targets.fits_data && gives_features(model.architecture())) {
        model.revise(cfg_with_classifier(model));
    }
    model.warn = once_each(options.warn);
    // These come first, because a misspelt key often explains why the weights do not fit.
    for (const std::string& warning : model.architecture().warnings) {
        options.warn(warning);
    }
    warn_of_missing_bf16(model);
    if (options.weights) {
        load_trained(model, options);
    }
    if (options.needs_names) {
        model.names = open_names(model, options);
    }
    return model;
}

void adopt_saved_encoding(Model& model, const std::string& weights) {
    if (const std::string path = find_encoding_file(model.data_spec(), weights); !path.empty()) {
        model.adopt(read_encoding(path));
    }
}

void size_input_by_data(Model& model) {
    const DataSpec& spec = model.data_spec();
    if (spec.input.is_unsized && !spec.data_path.empty()) {
        model.size_input(load_data_set(spec.data_path, spec).encoding.inputs());
    }
}

}  // namespace dusknet

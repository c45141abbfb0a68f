#include "network/open_model.h"

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "compute/precision.h"
#include "network/fit.h"
#include "network/trained_input.h"
#include "network/weights.h"

namespace dusknet {
namespace {

/// Looks for one of a run's files, such as RunFiles::names: in the run that wrote the weights, then
/// beside the weights, and then beside the cfg. Empty if there is none.
std::string find_run_file(std::string (RunFiles::*file)() const, const DataSpec& spec,
                          const std::optional<FileOrBytes>& weights) {
    std::vector<RunFiles> places;
    if (weights && weights->run()) {
        places.push_back(*weights->run());
    }
    if (weights && !weights->path().empty()) {
        places.push_back(RunFiles::in(folder_of(weights->path()), spec.cfg_path));
    }
    places.push_back(RunFiles::in(folder_of(spec.cfg_path), spec.cfg_path));
    const auto found = std::ranges::find_if(places, is_file, file);
    return found != places.end() ? std::invoke(file, *found) : "";
}

ClassNames read_names(const Model& model, const OpenOptions& options) {
    const DataSpec& spec = model.data_spec();
    const std::optional<FileOrBytes>& names = options.names;
    const Warn& warn = options.warn;
    if (names && names->path().empty()) {
        return parse_class_names(split_lines(names->read(), names->name, "names file"), names->name,
                                 spec, warn);
    }
    const bool are_in_cfg =
        !spec.names_path.empty() && (spec.are_names_overridden || model.names.names.empty());
    if (!names && !are_in_cfg && !model.names.path.empty()) {
        return model.names;  // a model file's, beside which nothing is looked for
    }
    const std::string path = names ? names->name : find_names_file(spec, options.weights);
    return path.empty() ? ClassNames{} : read_class_names(path, spec, warn);
}

/// A cfg with fit=1 takes its number of classes from the weights, and their names from beside them.
void fit_to_weights(Model& model, const FileOrBytes& weights) {
    const ModelFile* file = weights.model_file();
    const Index values = file != nullptr ? file->values() : count_values_in(weights);
    const DataSpec& spec = model.data_spec();
    const bool has_names =
        file != nullptr && !file->names().path.empty() && !spec.are_names_overridden;
    const std::string names = has_names ? "" : find_names_file(spec, weights);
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

/// Returns false if the weights are for all layers, or cannot be for the first ones.
bool load_backbone(Model& model, const OpenOptions& options) {
    const ModelFile* file = options.weights->model_file();
    if (file != nullptr &&
        (file->is_quantized() || file->values() == count_values(model.architecture()))) {
        return false;
    }
    const FileOrBytes weights = options.weights->as_darknet_weights();
    if (!may_be_backbone(model, weights)) {
        return false;
    }
    load_first_layers(model, weights, std::nullopt, options.warn);
    options.found_backbone(options.weights->read());
    return true;
}

void load_trained(Model& model, const OpenOptions& options) {
    const FileOrBytes& weights = *options.weights;
    weights.read();  // a file that cannot be read is the first thing to report
    const ModelFile* file = weights.model_file();
    if (options.encoding && file == nullptr) {
        model.adopt(*options.encoding);
    } else {
        adopt_saved_encoding(model, weights);
    }
    adopt_saved_input(model, weights, options.note);
    if (options.size_input) {
        options.size_input(model);
    }
    model.require_input_size();
    if (model.data_spec().targets.fits_data) {
        fit_to_weights(model, weights);
    }
    if (options.found_backbone && load_backbone(model, options)) {
        return;
    }
    file != nullptr ? file->load_into(model, [&] { weights.let_go(); })
                    : load_weights(model, weights);
    weights.let_go();
}

}  // namespace

std::string find_names_file(const DataSpec& spec, const std::optional<FileOrBytes>& weights) {
    // Weights that have been fitted have other classes than the cfg names.
    const bool are_fitted = spec.targets.fits_data && !spec.are_names_overridden && weights &&
                            weights->run() && is_file(weights->run()->names());
    return are_fitted || spec.names_path.empty() ? find_run_file(&RunFiles::names, spec, weights)
                                                 : spec.names_path;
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

void adopt_saved_input(Model& model, const FileOrBytes& weights, const Warn& note) {
    const ModelFile* file = weights.model_file();
    SavedCfg saved;
    if (file != nullptr) {
        saved = {weights.name, file->cfg_text(), !has_extension(weights.name, {".int8"})};
    } else if (const std::string path = weights.run() ? weights.run()->saved_cfg() : "";
               !path.empty()) {
        saved = {path, read_file(path)};
    }
    if (Cfg cfg = model.cfg(); saved.give_input_to(cfg, note)) {
        model.revise(std::move(cfg));
    }
}

void adopt_saved_encoding(Model& model, const FileOrBytes& weights) {
    if (const ModelFile* file = weights.model_file()) {
        model.adopt(file->encoding());
    } else if (const std::string path =
                   find_run_file(&RunFiles::encoding, model.data_spec(), weights);
               !path.empty()) {
        model.adopt(read_encoding(path));
    }
}

}  // namespace dusknet

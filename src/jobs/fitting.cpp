#include "jobs/fitting.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "network/fit.h"
#include "network/open_model.h"
#include "network/trained_input.h"
#include "network/weights.h"
#include "tasks/training/task_training.h"
#include "train/restored_normalization.h"

namespace dusknet {
namespace {

/// The names in a file, if there is one and it has enough.
ClassNames names_if_enough(const std::string& path, Index classes) {
    const std::vector<std::string> names =
        path.empty() ? std::vector<std::string>{} : read_names(path);
    return std::ssize(names) >= classes ? ClassNames{path, names} : ClassNames{};
}

/// Whether the `names` key is for the data's classes, and not for those of the old model.
bool names_the_data(const DataSpec& spec) {
    return !spec.names_path.empty() &&
           (spec.are_names_overridden ||
            std::ssize(read_names(spec.names_path)) != spec.targets.classes);
}

/// A key of the input counts as overridden, so that the weights take it with them to any cfg.
void set_chosen_key(Cfg& cfg, const std::string& key, const std::string& value) {
    cfg.net.set(key, value, shapes_the_input(key) ? std::string(Section::command_line) : cfg.path);
}

}  // namespace

ClassNames names_for_data(const Model& model, const Warn& warn) {
    const DataSpec& spec = model.data_spec();
    if (!spec.targets.fits_data) {
        return open_names(model, {.warn = warn});
    }
    return names_the_data(spec) ? read_class_names(spec.names_path, spec, warn) : ClassNames{};
}

ClassNames names_with_added_classes(const Model& model, const FileOrBytes& weights,
                                    const DataSet& data) {
    const ModelFile* file = weights.model_file();
    ClassNames all = file != nullptr ? file->names() : open_names(model, {.weights = weights});
    if (all.names.empty()) {
        fail("{} does not name its classes, so none can be added; import or export it with {}",
             weights.name, spell_option("names", "FILE"));
    }
    if (data.names.names.empty()) {
        fail("{} does not name the classes to add; list them in a classes.txt beside its labels",
             data.train->source);
    }
    const std::vector<Index> places = find_classes(data.names.names, all.names);
    for (size_t i = 0; i < places.size(); ++i) {
        if (places[i] < 0) {
            all.names.push_back(data.names.names[i]);
        }
    }
    return {"", all.names};
}

void adopt_adapted_keys(Model& model, Cfg saved) {
    Cfg cfg = model.cfg();
    for (const std::string_view key : adaptable_keys) {
        const bool was_chosen = model.options().adapts || key == "learn_classes";
        if (was_chosen && saved.net.has(key) && !cfg.net.is_overridden(key) &&
            saved.net.word(key, "") != cfg.net.word(key, "")) {
            set_chosen_key(cfg, std::string(key), saved.net.word(key, ""));
        }
    }
    model.revise(std::move(cfg));
}

Fitting::Fitting(Model& model, DataSet& data, const std::optional<Cfg>& as_saved)
    : model_(model), data_(data), before_(model.data_spec()) {
    if (as_saved) {
        as_saved_.emplace(*as_saved, DevicePlacement::all_on_cpu());
    }
    if (names_the_data(before_)) {
        before_.names_path.clear();
        before_.are_names_overridden = false;
    }
    const Index classes = data.classes > 0 ? data.classes : before_.targets.classes;
    const bool is_resized = classes != before_.targets.classes;
    Cfg cfg = cfg_for_classes(model, classes);
    if (training_of(before_).fit_layers(data, model.architecture(), cfg) && !as_saved_) {
        as_saved_.emplace(model.cfg(), DevicePlacement::all_on_cpu());
    }
    needs_new_cfg_ = as_saved_ || (is_resized && model.cfg().net.is_overridden("fit"));
    model.revise(std::move(cfg));
    model.architecture().require_trainable();
    if (data.names.names.empty() && !is_resized) {
        data.names = names_if_enough(before_.names_path, classes);
    }
    model.names = data.names;
}

Model Fitting::old_model(const FileOrBytes& weights, const FileOrBytes& darknet) const {
    const Model& model = as_saved_ ? *as_saved_ : model_;
    const ModelFile* file = weights.model_file();
    const bool is_backbone = file != nullptr && model.architecture().last_pretrained &&
                             file->cfg().layers.size() != model.cfg().layers.size();
    // A backbone's file ends before the layers that depend on the classes, so any count will do.
    const std::optional<Index> fitting =
        is_backbone ? std::nullopt : classes_for_size(model, count_values_in(darknet));
    const Index classes = fitting.value_or(before_.targets.classes);
    Cfg cfg = cfg_for_classes(model, classes);
    // The samples are read at the size that has been chosen since.
    if (const Shape& input = model_.architecture().input_shape();
        input != model.architecture().input_shape()) {
        cfg.net.set("width", std::to_string(input.width), cfg.path);
        cfg.net.set("height", std::to_string(input.height), cfg.path);
    }
    Model trained(std::move(cfg), DevicePlacement::all_on_cpu());
    trained.names = file != nullptr ? file->names()
                                    : names_if_enough(find_names_file(before_, weights), classes);
    return trained;
}

std::vector<std::string> Fitting::adapt(const FileOrBytes& weights) {
    const FileOrBytes darknet = weights.as_darknet_weights();
    Model trained = old_model(weights, darknet);
    if (model_.options().adapts) {
        load_first_layers(trained, darknet, std::nullopt, ignore_warning);
    }
    const AdaptingSetup setup{model_, trained, *data_.train};
    Cfg cfg = model_.cfg();
    std::vector<std::string> notes;
    std::vector<Adaptation> chosen = training_of(model_.data_spec()).adapt(setup);
    // A model file keeps what was chosen for its last data, and small inputs may not suit this.
    const auto starts_small = [](const Adaptation& one) {
        return one.keys.front().first == "start_scale";
    };
    if (model_.options().adapts && model_.data_spec().augmentation.start_scale < 1 &&
        std::ranges::none_of(chosen, starts_small)) {
        chosen.push_back({"since smaller pictures may not suit this data", {{"start_scale", "1"}}});
    }
    for (const auto& [reason, keys] : chosen) {
        std::vector<std::string> changes;
        for (const auto& [key, value] : keys) {
            if (!setup.is_given(key)) {
                set_chosen_key(cfg, key, value);
                changes.push_back(fmt::format("{}={}", key, value));
            }
        }
        if (!changes.empty()) {
            notes.push_back(fmt::format("Chose {}, {}", join(changes, " "), reason));
        }
    }
    model_.revise(std::move(cfg));
    return notes;
}

void Fitting::add_normalization() {
    if (model_.options().restores_normalization) {
        if (!as_saved_) {
            as_saved_.emplace(model_.cfg(), DevicePlacement::all_on_cpu());
        }
        model_.revise(cfg_with_normalization(model_));
    }
}

Index Fitting::load(const FileOrBytes& weights, std::optional<Index> keep_layers, const Warn& warn,
                    const Warn& note) {
    const std::string& name = weights.name;
    const FileOrBytes darknet = weights.as_darknet_weights();
    Model trained = old_model(weights, darknet);
    const Index layers = load_first_layers(trained, darknet, keep_layers, warn);
    copy_learned_values(trained, layers, model_);
    restore_normalization(trained, layers, *data_.train, model_);
    if (layers == std::ssize(model_.architecture().layers)) {
        const ClassOrigins origins = find_class_origins(model_, trained);
        const Index fresh = std::count(origins.begin(), origins.end(), std::nullopt);
        note(fmt::format("Fitted {} from {} to {}: {} known, and {} new", name,
                         count_of(trained.architecture().classes(), "class"), origins.size(),
                         std::ssize(origins) - fresh, fresh));
    }
    return layers;
}

}  // namespace dusknet

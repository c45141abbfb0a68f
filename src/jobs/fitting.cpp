#include "jobs/fitting.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "network/fit.h"
#include "network/open_model.h"
#include "network/weights.h"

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

}  // namespace

ClassNames names_for_data(const Model& model, const Warn& warn) {
    const DataSpec& spec = model.data_spec();
    if (!spec.targets.fits_data) {
        return open_names(model, {.warn = warn});
    }
    return names_the_data(spec) ? read_class_names(spec.names_path, spec, warn) : ClassNames{};
}

Fitting::Fitting(Model& model, DataSet& data) : model_(model), before_(model.data_spec()) {
    if (names_the_data(before_)) {
        before_.names_path.clear();
        before_.are_names_overridden = false;
    }
    const Index classes = data.classes > 0 ? data.classes : before_.targets.classes;
    const bool is_resized = classes != before_.targets.classes;
    needs_new_cfg_ = is_resized && model.cfg().net.is_overridden("fit");
    model.revise(cfg_for_classes(model, classes));
    model.architecture().require_trainable();
    if (data.names.names.empty() && !is_resized) {
        data.names = names_if_enough(before_.names_path, classes);
    }
    model.names = data.names;
}

Index Fitting::load(const FileOrBytes& weights, std::optional<Index> keep_layers, const Warn& warn,
                    const Warn& note) {
    const std::string& name = weights.name;
    const FileOrBytes darknet = weights.as_darknet_weights();
    // A backbone's file ends before the layers that depend on the classes, so any count will do.
    const Index classes =
        classes_for_size(model_, count_values_in(darknet)).value_or(before_.targets.classes);
    Model trained(cfg_for_classes(model_, classes), DevicePlacement::all_on_cpu());
    const ModelFile* file = weights.model_file();
    trained.names = file != nullptr ? file->names()
                                    : names_if_enough(find_names_file(before_, weights), classes);
    const Index layers = load_first_layers(trained, darknet, keep_layers, warn);
    copy_learned_values(trained, layers, model_);
    if (layers == std::ssize(model_.architecture().layers)) {
        const ClassOrigins origins = find_class_origins(model_, trained);
        const Index fresh = std::count(origins.begin(), origins.end(), std::nullopt);
        note(fmt::format("Fitted {} from {} to {}: {} known, and {} new", name,
                         count_of(classes, "class"), origins.size(), std::ssize(origins) - fresh,
                         fresh));
    }
    return layers;
}

}  // namespace dusknet

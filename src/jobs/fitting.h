#pragma once

// The steps that fitting adds to a run.

#include "data/data_set.h"
#include "network/open_model.h"

namespace dusknet {

/// The names that a data set is to be read with. If the network is to be fitted, those that belong
/// to its old classes do not count.
ClassNames names_for_data(const Model& model, const Warn& warn);

/// The model's classes, and then those of the data that it lacks.
ClassNames names_with_added_classes(const Model& model, const FileOrBytes& weights,
                                    const DataSet& data);

/// Gives a run that is resumed the settings that were chosen when it began.
void adopt_adapted_keys(Model& model, Cfg saved);

class Fitting {
public:
    /// Sizes the model to the data's classes, and gives it their names. If its layers have
    /// been changed for another task, `as_saved` is the cfg that its weights are for.
    Fitting(Model& model, DataSet& data, const std::optional<Cfg>& as_saved = std::nullopt);

    /// Lets the task choose settings for a run from these weights. Returns a sentence for each
    /// choice.
    std::vector<std::string> adapt(const FileOrBytes& weights);

    /// Gives the model batch normalization if its cfg asks for that. It comes after adapt().
    void add_normalization();

    /// Takes all that still applies from a file for the old classes, or for any number of others.
    /// The rest of the model must have its starting values. Returns how many layers the file had.
    Index load(const FileOrBytes& weights, std::optional<Index> keep_layers, const Warn& warn,
               const Warn& note);

    /// Whether the cfg that the model came from cannot take the fitted weights.
    bool needs_new_cfg() const {
        return needs_new_cfg_;
    }

private:
    /// With the classes that the weights are for, and without their values.
    Model old_model(const FileOrBytes& weights, const FileOrBytes& darknet) const;

    Model& model_;
    const DataSet& data_;
    std::optional<Model> as_saved_;  // without weights, if the model now has other parameters
    DataSpec before_;                // of the old model
    bool needs_new_cfg_;
};

}  // namespace dusknet

#pragma once

// Sizing a network's last layers to another number of classes, as --fit and fit=1 do.

#include "network/model.h"

namespace dusknet {

/// Whether the network ends with a list of features, and not with a loss or with a layer whose size
/// is a key, such as [connected]. Fitting adds a classifier to such a network.
bool gives_features(const Architecture& network);

/// The model's cfg, with a [connected] layer that is yet to be sized, and a [softmax].
Cfg cfg_with_classifier(const Model& model);

/// The model's cfg, with the last layer, or each of a detector's heads, sized for `classes`.
/// It no longer has the fit key.
Cfg cfg_for_classes(const Model& model, Index classes);

/// The number of classes with which the model's parameters would be `values` floats, if there is
/// one.
std::optional<Index> classes_for_size(const Model& model, Index values);

/// For each of the model's classes, the same class in `trained`, if it has it. Classes are matched
/// by name; or by number, if either model has no names and both have as many classes.
using ClassOrigins = std::vector<std::optional<Index>>;
ClassOrigins find_class_origins(const Model& model, const Model& trained);

/// For each channel of the layers that `end` takes its scores from: whether it is the own one of
/// any of these classes.
std::vector<bool> channels_of_classes(const Layer& end, Index classes,
                                      const std::vector<Index>& chosen);

/// Copies the first `layers` layers of a model that differs only in its classes, or lacks some
/// normalization. The values that are new stay as they are.
void copy_learned_values(const Model& trained, Index layers, Model& model);

}  // namespace dusknet

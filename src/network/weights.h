#pragma once

// Giving a model's parameters their values, and Darknet's .weights files.

#include <cstdint>

#include "network/file_or_bytes.h"

namespace dusknet {

/// Draws starting values for all layers.
void initialize_weights(Model& model, std::uint64_t seed);

/// The file must hold exactly the model's parameters. Its count of samples becomes `model.seen`.
void load_weights(Model& model, const FileOrBytes& weights);

/// The floats that a network's parameters have.
Index count_values(const Architecture& network);

/// Copies a parameter's values from `stored`, where they lie along these axes, and checks them.
void load_parameter(const Layer& layer, const Parameter& parameter,
                    const std::array<Parameter::Axis, 3>& axes, const char* stored,
                    const std::string& path);

/// Copies a parameter's values to `stored`, in the order of files. Refuses values that are not
/// finite.
void store_parameter(const Layer& layer, const Parameter& parameter, char* stored,
                     const std::string& path);

/// The floats in a file, after its header.
Index count_values_in(const FileOrBytes& weights);

/// For starting to train: the file may end at any layer, or `keep_layers` may say how many layers
/// to take from it (all but that many, if negative). If the file's size shows that its network was
/// another, a layer whose size follows the number of classes is not taken, whatever `keep_layers`
/// says. Returns the first layer that was not loaded.
Index load_first_layers(Model& model, const FileOrBytes& weights, std::optional<Index> keep_layers,
                        const Warn& warn = ignore_warning);

/// Whether load_weights() would refuse a file for its size, although it may be for the first
/// layers.
bool may_be_backbone(Model& model, const FileOrBytes& weights);

/// What save_weights() would write to `path`.
std::string encode_weights(const Model& model, const std::string& path);

/// A weights file that ends after the first `layer_count` layers.
std::string encode_first_layers(const Model& model, const std::string& path, Index layer_count);

/// The size of a whole file.
Index weights_file_size(const Model& model);

/// Writes format 0.2. Refuses values that are not finite.
void save_weights(const Model& model, const std::string& path);

}  // namespace dusknet

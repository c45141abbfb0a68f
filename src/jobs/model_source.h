#pragma once

// What the one word MODEL may name: a model file, an ONNX file, a hub folder or a hub name.

#include "convert/hub/hub_files.h"
#include "network/open_model.h"

namespace dusknet {

/// Whether the word is meant as a MODEL, and not as a cfg. What looks like a mistyped file's name
/// is never taken for a name on the hub.
bool names_a_model(const std::string& word);

/// A MODEL as a model file, whose model_file() is not null. Other frameworks' models are imported
/// in memory, for which any size and preprocessing among the `overrides` of [net] count.
FileOrBytes find_model(const std::string& word, const std::vector<std::string>& overrides,
                       const DownloadProgress& progress, const Warn& warn,
                       const Warn& note = ignore_warning);

/// The WEIGHTS that a run starts from: a file of ours or Darknet's, or any other MODEL.
FileOrBytes find_weights(const std::string& word, const DownloadProgress& progress,
                         const Warn& warn);

/// The data set that the caller has chosen, or if that is empty, the one that the cfg names.
std::string data_path_for(const Model& model, const std::string& chosen);

/// If the input has no size yet, counts the inputs of the table that the cfg names, if it names
/// one. The model does not get that table's encoding, which may not be the one it was trained with.
void size_input_by_data(Model& model);

}  // namespace dusknet

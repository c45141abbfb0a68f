#pragma once

#include "base/output_guard.h"
#include "network/model.h"

namespace dusknet {

/// Writes a model file, Darknet's files, or ONNX, as the path's ending says. With none, it is ONNX.
/// Returns the paths of all the files.
std::vector<std::string> export_to_files(Model& model, const std::string& path,
                                         const OutputGuard& guard);

}  // namespace dusknet

#pragma once

#include "base/output_guard.h"
#include "network/model.h"

namespace dusknet {

/// Throws unless a model file may be written at `path`. A run's own must stay as the run left it.
void check_model_output(const std::string& path, const OutputGuard& guard);

/// Throws if export_to_files() may not write to `path`. It comes before the slow part of a job.
void check_export(const std::string& path, const OutputGuard& guard);

/// Writes a model file, Darknet's files, or else ONNX, as the path's ending says. Returns the paths
/// of all the files.
std::vector<std::string> export_to_files(Model& model, const std::string& path,
                                         const OutputGuard& guard);

}  // namespace dusknet

#pragma once

#include "base/output_guard.h"
#include "network/model.h"

namespace dusknet {

/// Writes OUT.cfg, OUT.weights and any OUT.names and OUT.encoding, and returns their paths. On any
/// failure it writes none. Unless it is forced, a file that is there with other contents is a
/// failure.
std::vector<std::string> save_darknet_files(const Model& model, const std::string& cfg_text,
                                            const std::string& out, const OutputGuard& guard);

}  // namespace dusknet

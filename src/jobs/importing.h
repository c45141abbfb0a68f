#pragma once

// From another framework's model to a model file, or to a cfg and weights.

#include "convert/import.h"
#include "jobs/options.h"

namespace dusknet {

/// As the user typed it. What is empty is taken from the source.
struct ImportRequest {
    std::string source{};
    std::string out{};
    std::string size{};
    std::string mean{};
    std::string deviation{};
    std::string crop_fraction{};
    std::string filter{};
    std::string names_file{};
    bool is_bgr = false;
    OutputGuard guard{};

    OptionList options();
};

struct ImportReport {
    ImportedModel imported;
    std::vector<std::string> paths;  // that were written
    std::vector<std::string> words;  // for a command: MODEL, or CFG and WEIGHTS
};

/// For a model that assumes_mean().
std::string usual_mean_advice();

ImportReport import_to_files(const ImportRequest& request, const DownloadProgress& progress,
                             const Warn& warn);

}  // namespace dusknet

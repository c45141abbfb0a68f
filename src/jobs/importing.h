#pragma once

// From another framework's model to a model file, or to a cfg and weights.

#include "convert/import.h"

namespace dusknet {

/// As the user typed it. What is empty is taken from the source.
struct ImportRequest {
    std::string source;
    std::string out;
    std::string size{};
    std::string mean{};
    std::string deviation{};
    std::string crop_fraction{};
    std::string filter{};
    std::string names_file{};
    bool is_bgr = false;
    bool replaces = false;
};

struct ImportReport {
    ImportedModel imported;
    std::vector<std::string> paths;  // that were written
    std::vector<std::string> words;  // for a command: MODEL, or CFG and WEIGHTS
};

constexpr std::string_view usual_mean_advice =
    "Most models of torchvision and timm need --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225.";

ImportReport import_to_files(const ImportRequest& request, const DownloadProgress& progress,
                             const Warn& warn);

}  // namespace dusknet

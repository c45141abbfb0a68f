#pragma once

// Making a Model from another framework's model. See docs/import.md.

#include "base/spelling.h"
#include "convert/hub/hub_files.h"
#include "convert/source_model.h"
#include "network/model.h"

namespace dusknet {

struct ImportOptions {
    std::optional<ImageSize> size{};
    Preprocessing preprocessing{};  // these override the source's
    std::string names_file{};
    DownloadProgress progress{};
    Warn warn = ignore_warning;
    bool needs_names = true;  // if so, a note says when there are none
    std::string example_of_size = spell_option("size", "224x224");  // for advice
};

struct ImportedModel {
    Model model;
    std::string cfg_text;
    Preprocessing preprocessing;
    std::vector<std::string> notes;

    /// Whether neither the source nor the user has said how pixels are normalized.
    bool assumes_mean() const;
};

/// `source` is an ONNX file, a folder with config.json and model.safetensors, or the name of such a
/// model on the Hugging Face hub.
ImportedModel import_model(const std::string& source, const ImportOptions& options);

/// The part of that which follows reading. Messages and the cfg call the source `name`.
ImportedModel finish_import(SourceModel source, const std::string& name,
                            const ImportOptions& options);

}  // namespace dusknet

#pragma once

#include "base/run_files.h"
#include "base/system/memory.h"
#include "network/model_file.h"

namespace dusknet {

/// A file of weights or names, or what it would hold. It is read once, however often it is copied.
class FileOrBytes {
public:
    std::string name;  // the path; or for bytes, what messages call them

    FileOrBytes(std::string path) : name(std::move(path)) {}

    FileOrBytes(std::string name, SharedBytes bytes) : name(std::move(name)), is_on_disk_(false) {
        content_->bytes = std::move(bytes);
    }

    /// Empty unless it is a file, beside which others may be looked for.
    std::string path() const {
        return is_on_disk_ ? name : "";
    }

    std::string_view read() const;

    /// Gives back the memory that reading the file has taken. It can still be read.
    void let_go() const {
        if (content_->bytes) {
            content_->bytes->let_go();
        }
    }

    /// The run that wrote these weights, if one is found. It too is looked for only once.
    const std::optional<RunFiles>& run() const;

    /// Null unless it holds a model file or an .int8 file.
    const ModelFile* model_file() const;

    /// Throws, saying what it seems to be, unless it is a whole model's safetensors file.
    const ModelFile& require_model_file() const;

    /// Whether it is a quantized model, for which a device that is chosen automatically must be the
    /// CPU.
    bool is_quantized() const {
        return model_file() != nullptr && model_file()->is_quantized();
    }

    /// Itself, or a model file's parameters as Darknet would save them. Those have no layers'
    /// numbers, so they can start another network that begins alike.
    FileOrBytes as_darknet_weights() const;

private:
    struct Content {
        std::optional<SharedBytes> bytes;
        std::optional<ModelFile> model;
        std::optional<RunFiles> run;
        bool has_sought_run = false;
    };

    bool is_on_disk_ = true;
    std::shared_ptr<Content> content_ = std::make_shared<Content>();
};

}  // namespace dusknet

#pragma once

// A whole model as one safetensors file. docs/formats.md describes it.

#include "base/safetensors.h"
#include "network/model.h"

namespace dusknet {

/// Whether the path ends with .safetensors.
bool is_named_as_model_file(const std::string& path);

/// The same for an output that is otherwise saved in one of Darknet's or our own formats. Throws if
/// its ending is that of ONNX, or seems to be .safetensors misspelt.
bool asks_for_model_file(const std::string& path);

/// A parameter's name in a model file and in Python, such as "0.rolling_mean".
std::string tensor_name(Index layer, std::string_view array);

/// A parameter's dimensions in a model file, which are PyTorch's.
std::vector<Index> tensor_lengths(const Model& model, const Parameter& parameter);

/// The model's cfg as a file keeps it: without paths, devices or a wish to be fitted.
Cfg portable_cfg(const Model& model);

/// The file's bytes. Refuses values that are not finite, with an error that names `path`.
std::string encode_model(const Model& model, const std::string& path);

void save_model(const Model& model, const std::string& path);

/// A model file, or an .int8 file, that has been found to be whole.
class ModelFile {
public:
    /// Whether a file that starts with these bytes is meant to be one.
    static bool is_start(std::string_view bytes);

    /// The bytes must outlive it. `path` is for messages.
    ModelFile(std::string_view bytes, std::string path);

    /// Empty in an .int8 file of Dusknet 0.1.
    std::string cfg_text() const {
        return text_of("cfg");
    }

    Cfg cfg() const;
    ClassNames names() const;
    Encoding encoding() const;
    Provenance provenance() const;

    bool is_quantized() const {
        return file_.has("codings");
    }

    /// The floats that the model's parameters have.
    Index values() const;

    /// Gives a model of the same layers its parameters, its names and its provenance. It calls
    /// `let_go` whenever the bytes that it has read need not stay in memory.
    void load_into(
        Model& model, const std::function<void()>& let_go = [] {}) const;

private:
    std::string text_of(const std::string& key) const;
    void check_version_and_sum() const;

    /// Throws, saying that the networks differ in `what`, unless there is such a tensor.
    const char* find(const std::string& name, std::string_view type,
                     const std::vector<Index>& lengths, const Model& model,
                     const std::string& what) const;

    [[noreturn]] void reject_other_network(const Model& model, const std::string& what) const;
    Quantization load_codings(const Model& model) const;
    std::shared_ptr<const QuantizedWeights> load_layer(const Model& model, Layer& layer) const;

    std::string path_;
    Index size_;  // in bytes
    bool is_int8_format_;
    Safetensors file_;
};

}  // namespace dusknet

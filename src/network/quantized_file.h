#pragma once

// The file that `quantize` writes. docs/formats.md describes it.

#include "base/records.h"
#include "network/model.h"

namespace dusknet {

/// Whether a file that starts so is one.
bool is_quantized_file(std::string_view bytes);

/// For a job that needs float weights, and has been given this file.
[[noreturn]] void refuse_quantized(const std::string& path);

/// The model must have a quantization.
std::string encode_quantized(const Model& model);

/// Such a file, found to be whole.
class QuantizedFile {
public:
    /// `path` is for messages.
    QuantizedFile(std::string_view bytes, std::string path);

    /// The floats that the model's parameters have.
    Index values() const;

    /// Empty unless the model is of a table.
    Encoding encoding() const;

    /// The text of the cfg that it was quantized with. Empty in a file of version 0.1.
    std::string cfg() const {
        return text_of("cfg");
    }

    /// Throws unless the model has the layers that were quantized, and all are on the CPU.
    void load_into(Model& model) const;

private:
    /// Throws, naming `what`, unless the record has so many values.
    template <class Value>
    std::vector<Value> take(const std::string& tag, Index count, const Model& model,
                            const std::string& what) const;

    std::vector<float> take_floats(const std::string& tag, Index count, const Model& model,
                                   const Layer& layer) const;
    std::string text_of(const std::string& tag) const;
    std::shared_ptr<const QuantizedWeights> load_layer(const Model& model, Layer& layer) const;
    [[noreturn]] void reject_as_damaged() const;

    std::string path_;
    Records records_;
};

}  // namespace dusknet

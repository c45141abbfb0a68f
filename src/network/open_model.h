#pragma once

#include "network/model.h"

namespace dusknet {

/// A file, or what it would hold.
struct FileOrBytes {
    std::string name{};  // the path; or with `bytes`, what messages call them
    std::optional<std::string_view> bytes{};

    /// Whether it is a quantized model, for which a device that is chosen automatically must be the
    /// CPU.
    bool is_quantized() const;

    std::string read() const;
};

struct OpenOptions {
    DevicePlacement placement{};

    /// Without weights, the parameters are left for the caller to set.
    std::optional<FileOrBytes> weights{};

    /// Without these, find_names_file() looks for names, unless the job has no use for them.
    std::optional<FileOrBytes> names{};
    bool needs_names = true;

    Warn warn = ignore_warning;

    /// Hears if the cfg's input gives way to the one that the weights were trained with.
    Warn note = ignore_warning;

    /// Without one, find_encoding_file() looks for the weights' encoding.
    std::optional<Encoding> encoding{};

    /// If this is set, weights that supply only the first layers are no error. It is given their
    /// bytes, and the other layers are left for training to start.
    std::function<void(std::string_view)> found_backbone{};
};

/// How every command, and the C API, gets from a cfg to a model.
Model open_model(Cfg cfg, const OpenOptions& options);

/// The part of that which finds and reads the names, for a caller that has put it off.
/// Without a names file, a table's classes are named by its encoding.
ClassNames open_names(const Model& model, const OpenOptions& options);

/// Gives the model the encoding that was saved with these weights, if there is one.
void adopt_saved_encoding(Model& model, const std::string& weights);

/// If the input has no size yet, counts the inputs of the table that the cfg names, if it names
/// one. The model does not get that table's encoding, which may not be the one it was trained with.
void size_input_by_data(Model& model);

}  // namespace dusknet

#pragma once

#include "network/file_or_bytes.h"

namespace dusknet {

struct OpenOptions {
    DevicePlacement placement{};

    /// Darknet's weights, an .int8 file or a model file. Without them, the parameters are left for
    /// the caller to set.
    std::optional<FileOrBytes> weights{};

    /// Without these or a model file, find_names_file() looks for names, unless the job has no use
    /// for them.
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

    /// Is called if neither the cfg nor the weights' encoding gives the input a size.
    std::function<void(Model&)> size_input{};
};

/// How every command, and the C API, gets from a cfg to a model.
Model open_model(Cfg cfg, const OpenOptions& options);

/// The part of that which finds and reads the names, for a caller that has put it off.
/// Without a names file, a table's classes are named by its encoding.
ClassNames open_names(const Model& model, const OpenOptions& options);

/// Gives the model the input that these weights were trained with, and says so if that differs.
void adopt_saved_input(Model& model, const FileOrBytes& weights, const Warn& note);

/// Gives the model the encoding that was saved in or with these weights, if there is one.
void adopt_saved_encoding(Model& model, const FileOrBytes& weights);

}  // namespace dusknet

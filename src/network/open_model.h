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

    /// Without one, the encoding that was saved with the weights is looked for.
    std::optional<Encoding> encoding{};

    /// If this is set, weights that supply only the first layers are no error. It is given their
    /// bytes, and the other layers are left for training to start.
    std::function<void(std::string_view)> found_backbone{};

    /// Is called if neither the cfg nor the weights' encoding gives the input a size.
    std::function<void(Model&)> size_input{};
};

/// How every command, and the C API, gets from a cfg to a model.
Model open_model(Cfg cfg, const OpenOptions& options);

/// The first of these files, or nothing: the cfg's `names`; the names that `train` saved with the
/// weights; and NAME.names beside the weights or beside the cfg, where NAME is the cfg's. With
/// fit=1 the saved names come first, unless the `names` key is overridden.
std::string find_names_file(const DataSpec& spec, const std::optional<FileOrBytes>& weights);

/// Finds and reads the names as open_model() does, for a caller that has put that off.
/// Without a names file, a table's classes are named by its encoding.
ClassNames open_names(const Model& model, const OpenOptions& options);

/// Gives the model the input that these weights were trained with, and says so if that differs.
void adopt_saved_input(Model& model, const FileOrBytes& weights, const Warn& note);

/// Gives the model the encoding that was saved in or with these weights, if there is one.
void adopt_saved_encoding(Model& model, const FileOrBytes& weights);

}  // namespace dusknet

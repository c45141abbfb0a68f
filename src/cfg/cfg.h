#pragma once

#include <string>
#include <vector>

#include "cfg/section.h"

namespace dusknet {

/// A cfg file cut into sections. Values are not checked until something reads them.
struct Cfg {
    std::string path;
    Section net;
    std::vector<Section> layers;

    /// Overrides a key of [net], given as KEY=VALUE.
    void set(std::string_view assignment);

    /// As a file would have it, with any changes, and without the lines of comments.
    std::string text() const;
};

Cfg read_cfg(const std::string& path);

/// `path` is for messages, and for finding the files that the cfg names.
Cfg parse_cfg(const std::vector<std::string>& lines, const std::string& path);

/// Reads a file of key=value lines with no sections, as if it were one of this `type`.
Section read_keys(const std::string& path, const std::string& type);

}  // namespace dusknet

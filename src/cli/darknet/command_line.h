#pragma once

#include <map>

#include "cli/arguments.h"

namespace dusknet::cli {

/// A command line in Darknet's manner: its flags have one dash and may stand anywhere.
struct DarknetLine {
    std::string program;
    std::vector<std::string> words;            // all but flags and their values
    std::map<std::string, std::string> flags;  // Darknet's, and any that are unknown
    std::vector<std::string> common;           // our own options, with their values

    DarknetLine(std::string program, const std::vector<std::string>& line);

    /// Removes a flag, and returns its value if it was there. A switch's is empty.
    std::optional<std::string> take(const std::string& flag);

    /// Takes a flag, and adds it to `to` under our name for it.
    void translate(const std::string& flag, const std::string& ours, std::vector<std::string>& to);

    /// Takes the flags that every command has, and adds what they and `common` mean to `to`.
    /// Throws if any flag is left.
    void finish(std::vector<std::string>& to);
};

}  // namespace dusknet::cli

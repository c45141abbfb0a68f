#pragma once

// A thin face on libyaml.

#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"

namespace dusknet {

struct YamlNode {
    enum class Kind { scalar, sequence, mapping };

    Kind kind = Kind::scalar;
    Index line = 0;
    std::string key{};              // under which a mapping holds it
    std::string text{};             // a scalar's, as written; empty for null
    std::vector<YamlNode> items{};  // a sequence's or a mapping's

    /// The value of a mapping's key. Null if the key is absent or has no value.
    const YamlNode* find(std::string_view wanted) const;
};

/// The first document in a file. Tags have no effect, and aliases are written out. It may then have
/// up to 16 MB and a million values.
YamlNode read_yaml(const std::string& path);

/// Like read_yaml(), for text in memory, which errors call `name`.
YamlNode parse_yaml(std::string text, const std::string& name);

}  // namespace dusknet

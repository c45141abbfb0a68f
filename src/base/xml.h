#pragma once

// A thin face on pugixml.

#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"

namespace dusknet {

struct XmlElement {
    std::string name;  // in lower case
    std::string text;  // trimmed
    Index line = 0;
    std::vector<XmlElement> children{};

    /// The first child of that name, or null.
    const XmlElement* find(std::string_view wanted) const;

    /// That child's text, or nothing.
    std::string text_of(std::string_view wanted) const;
};

/// A file's root element. Attributes are left out, and no other file is ever opened.
XmlElement read_xml(const std::string& path);

}  // namespace dusknet

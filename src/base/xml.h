#pragma once

// A thin face on pugixml.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/index.h"

namespace dusknet {

struct XmlElement {
    std::string name;  // in lower case
    std::string text;  // trimmed
    Index line = 0;
    std::vector<std::pair<std::string, std::string>> attributes{};  // names in lower case
    std::vector<XmlElement> children{};

    /// The first child of that name, or null.
    const XmlElement* find(std::string_view wanted) const;

    /// The text of the first child of that name, or nothing.
    std::string text_of(std::string_view wanted) const;

    /// The trimmed value of an attribute, or nothing.
    std::string attribute(std::string_view wanted) const;
};

/// A file's root element. No other file is ever opened.
XmlElement read_xml(const std::string& path);

}  // namespace dusknet

#include "base/xml.h"

#include <pugixml.hpp>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

class XmlParser {
public:
    static constexpr Index size_limit = Index{512} << 20;

    explicit XmlParser(const std::string& path)
        : path_(path), text_(read_text(path, "XML file", size_limit)) {}

    XmlElement read_root() {
        pugi::xml_document document;
        // The text is decoded already, whatever encoding it declares.
        const pugi::xml_parse_result result = document.load_buffer(
            text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
        if (!result) {
            fail("{}:{}: this is not well-formed XML: {}", path_, line_at(result.offset),
                 lower_case(result.description()));
        }
        return read_element(document.document_element(), 0);
    }

private:
    /// Counts on from the last offset, as elements are visited in the order of the file.
    Index line_at(Index offset) {
        const Index end = std::clamp<Index>(offset, counted_, std::ssize(text_));
        line_ += std::count(text_.begin() + counted_, text_.begin() + end, '\n');
        counted_ = end;
        return line_;
    }

    XmlElement read_element(pugi::xml_node node, Index depth) {
        constexpr Index deepest = 100;
        XmlElement element{lower_case(node.name()), std::string(trim(node.child_value())),
                           line_at(node.offset_debug())};
        if (depth > deepest) {
            fail("{}:{}: this is nested more than {} deep", path_, element.line, deepest);
        }
        for (const pugi::xml_attribute attribute : node.attributes()) {
            element.attributes.emplace_back(lower_case(attribute.name()), trim(attribute.value()));
        }
        for (const pugi::xml_node child : node.children()) {
            if (child.type() == pugi::node_element) {
                element.children.push_back(read_element(child, depth + 1));
            }
        }
        return element;
    }

    std::string path_;
    std::string text_;
    Index counted_ = 0;
    Index line_ = 1;
};

}  // namespace

const XmlElement* XmlElement::find(std::string_view wanted) const {
    const auto found = std::ranges::find(children, wanted, &XmlElement::name);
    return found != children.end() ? &*found : nullptr;
}

std::string XmlElement::text_of(std::string_view wanted) const {
    const XmlElement* child = find(wanted);
    return child != nullptr ? child->text : "";
}

std::string XmlElement::attribute(std::string_view wanted) const {
    const auto found =
        std::ranges::find_if(attributes, [&](auto& one) { return one.first == wanted; });
    return found != attributes.end() ? found->second : "";
}

XmlElement read_xml(const std::string& path) {
    return XmlParser(path).read_root();
}

}  // namespace dusknet

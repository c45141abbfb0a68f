#include "base/yaml.h"

#include <yaml.h>

#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

class YamlParser {
public:
    YamlParser(std::string text, std::string path)
        : path_(std::move(path)), text_(std::move(text)) {
        if (yaml_parser_initialize(&parser_) == 0) {
            throw std::bad_alloc();
        }
        yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                     text_.size());
    }

    ~YamlParser() {
        yaml_event_delete(&event_);
        yaml_parser_delete(&parser_);
    }

    YamlParser(const YamlParser&) = delete;
    YamlParser& operator=(const YamlParser&) = delete;

    YamlNode read_document() {
        advance();  // to the start of the stream
        if (advance() != YAML_DOCUMENT_START_EVENT) {
            return {};
        }
        while (advance() != YAML_DOCUMENT_END_EVENT) {
            record_event();
        }
        size_t first = 0;
        return read_node(first, 0);
    }

private:
    static constexpr Index deepest = 100;
    static constexpr Index most_values = 1'000'000;

    /// Events are kept, so that an alias can go through those of its anchor again.
    struct Event {
        yaml_event_type_t type;
        Index line;
        std::string text{};  // a scalar's
        size_t anchor = 0;   // the event that an alias stands for
    };

    yaml_event_type_t advance() {
        yaml_event_delete(&event_);
        if (yaml_parser_parse(&parser_, &event_) == 0) {
            // A forbidden character has an offset, and no line.
            const std::string_view before =
                std::string_view(text_).substr(0, parser_.problem_offset);
            const size_t line = parser_.error == YAML_READER_ERROR
                                    ? std::count(before.begin(), before.end(), '\n')
                                    : parser_.problem_mark.line;
            fail("{}:{}: this is not YAML: {}", path_, line + 1,
                 parser_.problem != nullptr ? parser_.problem : "out of memory");
        }
        return event_.type;
    }

    std::string scalar_text() const {
        const auto& scalar = event_.data.scalar;
        const std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
        const bool is_null =
            scalar.style == YAML_PLAIN_SCALAR_STYLE && (text == "~" || text == "null");
        return is_null ? "" : text;
    }

    void record_event() {
        Event event{event_.type, static_cast<Index>(event_.start_mark.line) + 1};
        const yaml_char_t* anchor = nullptr;
        if (event.type == YAML_SCALAR_EVENT) {
            anchor = event_.data.scalar.anchor;
            event.text = scalar_text();
        } else if (event.type == YAML_SEQUENCE_START_EVENT) {
            anchor = event_.data.sequence_start.anchor;
            ++open_;
        } else if (event.type == YAML_MAPPING_START_EVENT) {
            anchor = event_.data.mapping_start.anchor;
            ++open_;
        } else if (event.type == YAML_ALIAS_EVENT) {
            const std::string name = reinterpret_cast<const char*>(event_.data.alias.anchor);
            if (!anchors_.contains(name)) {
                fail(
                    "{}:{}: there is no &{} before this, as aliases need; if it is text, put it in "
                    "quotes",
                    path_, event.line, excerpt(name));
            }
            event.anchor = anchors_[name];
        } else {
            --open_;
        }
        if (anchor != nullptr) {
            anchors_[reinterpret_cast<const char*>(anchor)] = events_.size();
        }
        // No value has more than two events.
        require_limits(event.line, open_, std::ssize(events_) / 2);
        events_.push_back(std::move(event));
    }

    void require_limits(Index line, Index depth, Index values) const {
        if (depth > deepest) {
            fail("{}:{}: this is nested more than {} deep", path_, line, deepest);
        }
        if (values > most_values || bytes_ > text_size_limit) {
            fail(
                "{}:{}: a YAML file may have up to {} values and {} MB, with its aliases written "
                "out",
                path_, line, most_values, text_size_limit >> 20);
        }
    }

    /// The node that starts at the event `next`, which is moved past it.
    YamlNode read_node(size_t& next, Index depth) {
        const Event& event = events_[next++];
        if (event.type == YAML_ALIAS_EVENT) {
            size_t anchor = event.anchor;
            return read_node(anchor, depth);
        }
        bytes_ += std::ssize(event.text);
        require_limits(event.line, depth, ++values_);
        YamlNode node{.line = event.line, .text = event.text};
        if (event.type == YAML_SCALAR_EVENT) {
            return node;
        }
        const bool has_keys = event.type == YAML_MAPPING_START_EVENT;
        node.kind = has_keys ? YamlNode::Kind::mapping : YamlNode::Kind::sequence;
        while (events_[next].type !=
               (has_keys ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
            std::string key = has_keys ? read_node(next, depth + 1).text : "";
            node.items.push_back(read_node(next, depth + 1));
            node.items.back().key = std::move(key);
        }
        ++next;
        return node;
    }

    std::string path_;
    std::string text_;
    yaml_parser_t parser_{};
    yaml_event_t event_{};
    std::vector<Event> events_;
    std::map<std::string, size_t> anchors_;  // their events
    Index open_ = 0;                         // sequences and mappings that have not ended
    Index values_ = 0;                       // in the nodes so far
    Index bytes_ = 0;                        // of their text
};

}  // namespace

const YamlNode* YamlNode::find(std::string_view wanted) const {
    for (const YamlNode& item : items) {
        if (item.key == wanted && (item.kind != Kind::scalar || !item.text.empty())) {
            return &item;
        }
    }
    constexpr std::string_view merge_key = "<<";
    const YamlNode* merged = wanted == merge_key ? nullptr : find(merge_key);
    return merged != nullptr ? merged->find(wanted) : nullptr;
}

YamlNode read_yaml(const std::string& path) {
    return parse_yaml(read_text(path, "YAML file", text_size_limit), path);
}

YamlNode parse_yaml(std::string text, const std::string& name) {
    return YamlParser(std::move(text), name).read_document();
}

}  // namespace dusknet

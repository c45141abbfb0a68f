#pragma once

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace dusknet {

/// Lists of numbers, each under a tag such as "run/step". A file made of these can gain records
/// without changing how the others are read. docs/formats.md gives the encoding.
class Records {
public:
    template <class Value>
    void put(const std::string& tag, const std::vector<Value>& values) {
        static_assert(std::is_trivially_copyable_v<Value>);
        const auto* first = reinterpret_cast<const char*>(values.data());
        bytes_[tag] = std::string(first, first + values.size() * sizeof(Value));
    }

    /// Nothing if the record is missing, or does not hold a whole number of such values.
    template <class Value>
    std::optional<std::vector<Value>> get(const std::string& tag) const {
        const auto found = bytes_.find(tag);
        if (found == bytes_.end() || found->second.size() % sizeof(Value) != 0) {
            return std::nullopt;
        }
        std::vector<Value> values(found->second.size() / sizeof(Value));
        found->second.copy(reinterpret_cast<char*>(values.data()), found->second.size());
        return values;
    }

    void put_text(const std::string& tag, std::string_view text) {
        bytes_[tag] = text;
    }

    /// Nothing if the record is missing.
    std::optional<std::string> text(const std::string& tag) const {
        const auto found = bytes_.find(tag);
        return found == bytes_.end() ? std::nullopt : std::optional(found->second);
    }

    /// 0 if the record is missing.
    size_t byte_count(const std::string& tag) const;

    /// In alphabetical order.
    std::vector<std::string> tags() const;

    /// Moves out the records whose tags start with `prefix`, and drops that from their tags.
    Records extract(const std::string& prefix);

    /// Encodes them, with `prefix` before each tag.
    void append_to(std::string& bytes, const std::string& prefix = "") const;

    /// Nothing unless the bytes are whole records.
    static std::optional<Records> decode(std::string_view bytes);

    bool operator==(const Records&) const = default;

private:
    std::map<std::string, std::string> bytes_;
};

}  // namespace dusknet

#include "base/records.h"

#include <cstdint>

#include "base/lists.h"

namespace dusknet {
namespace {

/// A record is two of these fields, its tag and its content. Each is a length and that many bytes.
void append_field(std::string& bytes, std::string_view field) {
    const std::uint64_t length = field.size();
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
    bytes += field;
}

std::optional<std::string_view> take_field(std::string_view& unread) {
    std::uint64_t length = 0;
    if (unread.size() < sizeof length) {
        return std::nullopt;
    }
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(&length), sizeof length));
    if (unread.size() < length) {
        return std::nullopt;
    }
    const std::string_view field = unread.substr(0, length);
    unread.remove_prefix(length);
    return field;
}

}  // namespace

size_t Records::byte_count(const std::string& tag) const {
    const auto found = bytes_.find(tag);
    return found == bytes_.end() ? 0 : found->second.size();
}

std::vector<std::string> Records::tags() const {
    return transformed(bytes_, [](const auto& record) { return record.first; });
}

Records Records::extract(const std::string& prefix) {
    Records extracted;
    for (const std::string& tag : tags()) {
        if (tag.starts_with(prefix)) {
            extracted.bytes_[tag.substr(prefix.size())] = std::move(bytes_.extract(tag).mapped());
        }
    }
    return extracted;
}

void Records::append_to(std::string& bytes, const std::string& prefix) const {
    for (const auto& [tag, content] : bytes_) {
        append_field(bytes, prefix + tag);
        append_field(bytes, content);
    }
}

std::optional<Records> Records::decode(std::string_view bytes) {
    Records records;
    while (!bytes.empty()) {
        const std::optional<std::string_view> tag = take_field(bytes);
        const std::optional<std::string_view> content = take_field(bytes);
        if (!tag || !content) {
            return std::nullopt;
        }
        records.bytes_[std::string(*tag)] = *content;
    }
    return records;
}

}  // namespace dusknet

#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace dusknet {

/// Bytes that stay where they are for as long as any copy of this exists.
struct SharedBytes {
    std::string_view view;
    std::shared_ptr<const void> owner{};  // null if the caller keeps them
    bool is_mapped = false;

    /// Gives the memory of a mapped file back, until it is next read.
    void let_go() const;

    static SharedBytes of(std::string bytes);
};

/// Maps a file into memory. What has no size, such as a pipe, is read.
SharedBytes map_file(const std::string& path);

}  // namespace dusknet

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/index.h"

namespace dusknet {

/// Bytes that stay where they are for as long as any copy of this exists.
struct SharedBytes {
    std::string_view view;
    std::shared_ptr<const void> owner{};  // null if the caller keeps them
    bool is_mapped = false;

    /// Gives the memory of a mapped file back, until it is next read.
    void let_go() const;

    static SharedBytes of(std::string bytes) {
        const auto kept = std::make_shared<const std::string>(std::move(bytes));
        return {*kept, kept};
    }
};

/// Maps a file into memory. What has no size, such as a pipe, is read.
SharedBytes map_file(const std::string& path);

/// Starts on a cache line. Null if there is not enough.
void* allocate_aligned(Index bytes);
void free_aligned(void* memory);

/// The memory that the process can still take, within any limits that are set on it.
Index available_memory();

}  // namespace dusknet

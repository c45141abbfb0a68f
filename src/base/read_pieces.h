#pragma once

#include <array>
#include <string>

#include "base/index.h"

namespace dusknet {

/// Calls read(destination, count) until it gives nothing. Memory follows the bytes that arrive,
/// so a false size in a header allocates nothing.
template <class Read>
std::string read_pieces(Index limit, Index expected_size, const Read& read) {
    std::string bytes;
    bytes.reserve(std::min(limit, expected_size));
    std::array<char, 1 << 16> piece{};
    while (std::ssize(bytes) < limit) {
        const Index count =
            read(piece.data(), std::min<Index>(std::ssize(piece), limit - ssize(bytes)));
        if (count <= 0) {
            break;
        }
        bytes.append(piece.data(), count);
    }
    return bytes;
}

}  // namespace dusknet

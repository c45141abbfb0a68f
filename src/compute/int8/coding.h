#pragma once

#include <cstdint>
#include <optional>

#include "compute/buffer.h"

namespace dusknet {

/// How a tensor's values are held in bytes: value = scale * (byte - zero_point).
struct Coding {
    float scale = 1;
    std::int32_t zero_point = 0;

    bool operator==(const Coding&) const = default;
};

/// A tensor in the CPU's memory. It holds bytes if it has a coding, and otherwise floats.
struct CodedSpan {
    Span values{};
    std::optional<Coding> coding{};

    const std::uint8_t* bytes() const {
        return reinterpret_cast<const std::uint8_t*>(values.read());
    }

    std::uint8_t* overwrite_bytes() const {
        return reinterpret_cast<std::uint8_t*>(values.overwrite());
    }
};

/// The floats to reserve for so many bytes. Kernels may read up to a cache line past the last.
constexpr Index floats_for_bytes(Index bytes) {
    return aligned(divide_up(bytes, sizeof(float))) + aligned(1);
}

}  // namespace dusknet

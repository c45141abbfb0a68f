#pragma once

#include <cstdint>
#include <string_view>

#include "base/index.h"

namespace dusknet {

/// CRC-32, as in zip and PNG. `so_far` is the checksum of any bytes before these.
std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far = 0);

/// That of two runs of bytes, one after the other.
std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, Index second_length);

}  // namespace dusknet

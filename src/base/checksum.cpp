// zlib has these too, but the runtime links no library.

#include "base/checksum.h"

#include <array>

namespace dusknet {
namespace {

// A remainder is a polynomial over two elements, whose highest bit is the constant term.
constexpr std::uint32_t polynomial_one = 0x80000000;

constexpr std::uint32_t times_x(std::uint32_t remainder) {
    return remainder >> 1 ^ ((remainder & 1) != 0 ? 0xedb88320 : 0);
}

constexpr std::uint32_t polynomial_product(std::uint32_t a, std::uint32_t b) {
    std::uint32_t product = 0;
    for (; a != 0; a <<= 1, b = times_x(b)) {
        product ^= (a & polynomial_one) != 0 ? b : 0;
    }
    return product;
}

constexpr int bytes_at_once = 16;

/// What each value of a byte leaves over, if so many zero bytes follow it.
constexpr auto remainders = [] {
    std::array<std::array<std::uint32_t, 256>, bytes_at_once> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t remainder = byte;
        for (auto& table : tables) {
            for (int bit = 0; bit < 8; ++bit) {
                remainder = times_x(remainder);
            }
            table[byte] = remainder;
        }
    }
    return tables;
}();

}  // namespace

std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far) {
    std::uint32_t sum = ~so_far;
    for (; bytes.size() >= bytes_at_once; bytes.remove_prefix(bytes_at_once)) {
        std::uint32_t next = 0;
#pragma GCC unroll 16
        for (int i = bytes_at_once - 1; i >= 0; --i) {
            const auto byte = static_cast<std::uint8_t>(bytes[i] ^ (i < 4 ? sum >> 8 * i : 0));
            next ^= remainders[bytes_at_once - 1 - i][byte];
        }
        sum = next;
    }
    for (const char byte : bytes) {
        sum = sum >> 8 ^ remainders[0][static_cast<std::uint8_t>(sum ^ byte)];
    }
    return ~sum;
}

std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, Index second_length) {
    for (std::uint32_t shift = polynomial_one >> 8; second_length > 0; second_length /= 2) {
        first = second_length % 2 == 1 ? polynomial_product(first, shift) : first;
        shift = polynomial_product(shift, shift);
    }
    return first ^ second;
}

}  // namespace dusknet

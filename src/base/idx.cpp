
#include <optional>

#include "base/array.h"
#include "base/fail.h"
#include "base/files.h"

namespace dusknet {
namespace {

// The header: two zero bytes, the elements' type, the number of dimensions, and their lengths.
// The lengths and the elements are big-endian.
constexpr Index field_size = 4;
constexpr Index longest_header = field_size * 256;

std::optional<ElementType> element_type(char code) {
    using enum ElementType::Kind;
    switch (code) {
        case 0x08:
            return uint8_type;
        case 0x09:
            return {{signed_integer, 1}};
        case 0x0b:
            return {{signed_integer, 2}};
        case 0x0c:
            return {{signed_integer, 4}};
        case 0x0d:
            return {{floating, 4}};
        case 0x0e:
            return {{floating, 8}};
        default:
            return std::nullopt;
    }
}

}  // namespace

Array read_idx(const std::string& path) {
    const std::string header = read_gzipped_or_plain(path, longest_header);
    const auto byte = [&](Index at) {
        return Index{static_cast<unsigned char>(header[at])};
    };
    const bool has_magic = header.size() >= field_size && byte(0) == 0 && byte(1) == 0;
    const std::optional<ElementType> type = has_magic ? element_type(header[2]) : std::nullopt;
    if (!type) {
        fail("{} seems to be {}, not an IDX file", path, describe_content(header));
    }
    const Index header_size = field_size * (1 + byte(3));
    if (std::ssize(header) < header_size) {
        fail("{} is cut off within its header", path);
    }
    std::vector<Index> shape;
    for (Index at = field_size; at < header_size; at += field_size) {
        shape.push_back(byte(at) << 24 | byte(at + 1) << 16 | byte(at + 2) << 8 | byte(at + 3));
    }
    // One byte more than is due shows a file that is too long, without unpacking all of it.
    const Index limit = header_size + Array::bytes_for(*type, shape) + 1;
    Array array(path, read_gzipped_or_plain(path, limit), header_size, *type, shape);
    array.swap_byte_order();
    return array;
}

}  // namespace dusknet

#include "base/npy.h"

#include <cstring>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"

namespace dusknet {
namespace {

// A file is this, a two-byte version, the header's length, the header and the elements. The header
// is Python: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t length_offset = 8;

struct Header {
    std::string_view text;
    const std::string& path;

    [[noreturn]] void reject() const {
        fail("{} has a damaged npy header: {}", path, excerpt(text));
    }

    /// The text after a key's colon.
    std::string_view value_of(std::string_view key) const {
        const size_t colon = text.find(':', text.find(key));
        if (colon == std::string_view::npos) {
            reject();
        }
        return trim(text.substr(colon + 1));
    }

    /// Such as <f4: the byte order, the kind and the size.
    std::string_view description() const {
        const std::string_view value = value_of("descr");
        return value.empty() ? value : value.substr(1, value.find(value[0], 1) - 1);
    }

    ElementType type() const {
        using enum ElementType::Kind;
        const std::string_view code = description();
        const Index bytes = code.size() == 3 ? code[2] - '0' : 0;
        if (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) {
            if (code[1] == 'u' || code[1] == 'b' || code[1] == 'i') {
                return {code[1] == 'i' ? signed_integer : unsigned_integer, bytes};
            }
            if (code[1] == 'f' && bytes > 1) {
                return {floating, bytes};
            }
        }
        fail(
            "{} holds elements of type {}, but only integers and floats can be read; convert it "
            "with astype('float32')",
            path, excerpt(code));
    }

    std::vector<Index> shape() const {
        const std::string_view value = value_of("shape");
        const size_t close = value.find(')');
        if (!value.starts_with('(') || close == std::string_view::npos) {
            reject();
        }
        std::vector<Index> shape;
        for (const std::string_view item : split(value.substr(1, close - 1), ',')) {
            // Python 2 wrote 3L.
            if (const auto length = parse_integer(item.substr(0, item.find('L')))) {
                shape.push_back(*length);
            } else if (!item.empty()) {
                reject();
            }
        }
        return shape;
    }
};

}  // namespace

Array read_npy(const std::string& path) {
    std::string bytes = read_file(path);
    if (!bytes.starts_with(magic)) {
        fail("{} seems to be {}, not an array from numpy.save", path, describe_content(bytes));
    }
    const size_t length_size = bytes[magic.size()] == 1 ? 2 : 4;
    const size_t start = length_offset + length_size;
    std::uint32_t length = 0;
    if (bytes.size() >= start) {
        std::memcpy(&length, bytes.data() + length_offset, length_size);
    }
    if (bytes.size() < start + length) {
        fail("{} is cut off within its header", path);
    }
    const std::string text = bytes.substr(start, length);
    const Header header{text, path};
    Array array(path, std::move(bytes), static_cast<Index>(start + length), header.type(),
                header.shape());
    if (header.description().starts_with('>')) {
        array.swap_byte_order();
    }
    if (header.value_of("fortran_order").starts_with("True")) {
        array.reorder_from_fortran();
    }
    return array;
}

std::string npy_bytes(const std::vector<Index>& shape, const std::vector<float>& values) {
    std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    for (const Index length : shape) {
        header += fmt::format("{}, ", length);
    }
    header += "), }";
    constexpr Index start = length_offset + 2;
    constexpr Index alignment = 64;
    const Index length = round_up(start + std::ssize(header) + 1, alignment) - start;
    header.resize(length - 1, ' ');

    std::string bytes(magic);
    bytes += {1, 0, static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
    bytes += header + '\n';
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    return bytes;
}

void write_npy(const std::string& path, const std::vector<Index>& shape,
               const std::vector<float>& values) {
    write_file(path, npy_bytes(shape, values));
}

}  // namespace dusknet

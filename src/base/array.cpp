#include "base/array.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// IEEE 754's 16-bit float.
struct Half {
    std::uint16_t bits;

    explicit operator float() const {
        const int exponent = (bits >> 10) & 31;
        const int fraction = bits & 1023;
        const float sign = (bits >> 15) != 0 ? -1 : 1;
        if (exponent == 31) {
            return fraction == 0 ? sign * INFINITY : NAN;
        }
        const int significand = exponent == 0 ? fraction : fraction + 1024;
        return sign * std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
    }
};

template <class Element>
void convert(const char* from, Index count, float* to, Index to_step) {
    for (Index i = 0; i < count; ++i) {
        Element element;
        std::memcpy(&element, from + i * sizeof element, sizeof element);
        to[i * to_step] = static_cast<float>(element);
    }
}

template <class One, class Two, class Four, class Eight>
auto converter_of_size(Index bytes) {
    if (bytes <= 2) {
        return bytes == 1 ? convert<One> : convert<Two>;
    }
    return bytes == 4 ? convert<Four> : convert<Eight>;
}

auto converter_of(ElementType type) {
    switch (type.kind) {
        case ElementType::Kind::unsigned_integer:
            return converter_of_size<uint8_t, uint16_t, uint32_t, uint64_t>(type.bytes);
        case ElementType::Kind::signed_integer:
            return converter_of_size<int8_t, int16_t, int32_t, int64_t>(type.bytes);
        default:
            return converter_of_size<Half, Half, float, double>(type.bytes);
    }
}

}  // namespace

Array::Array(std::string path, std::string bytes, Index offset, ElementType type,
             std::vector<Index> shape)
    : path_(std::move(path)),
      bytes_(std::move(bytes)),
      offset_(offset),
      type_(type),
      shape_(std::move(shape)) {
    const Index needed = bytes_for(type_, shape_);
    const Index found = std::ssize(bytes_) - offset_;
    if (needed < 0) {
        fail("{}: its header gives an impossible size, {}", path_, shape_text());
    }
    if (found != needed) {
        fail("{}: its header gives the size {}, which takes {} bytes, but {} follow", path_,
             shape_text(), needed, found > needed ? "more" : fmt::format("only {}", found));
    }
}

Index Array::bytes_for(ElementType type, const std::vector<Index>& shape) {
    constexpr Index beyond_reason = Index{1} << 50;
    Index bytes = type.bytes;
    bool empty = false;
    for (const Index length : shape) {
        if (length < 0 || length > beyond_reason / bytes) {
            return -1;
        }
        bytes *= std::max<Index>(length, 1);
        empty = empty || length == 0;
    }
    return empty ? 0 : bytes;
}

std::string Array::shape_text() const {
    return shape_.empty() ? "1" : join(shape_, "x");
}

Index Array::row_size() const {
    Index size = 1;
    for (size_t axis = 1; axis < shape_.size(); ++axis) {
        size *= shape_[axis];
    }
    return size;
}

const std::uint8_t* Array::row_bytes(Index row) const {
    return reinterpret_cast<const std::uint8_t*>(bytes_.data()) + offset_ +
           row * row_size() * type_.bytes;
}

void Array::read(Index first, Index count, float* to, Index to_step) const {
    converter_of(type_)(bytes_.data() + offset_ + first * type_.bytes, count, to, to_step);
}

void Array::check_finite() const {
    std::array<float, 1024> values{};
    const Index total = is_integer() ? 0 : rows() * row_size();
    for (Index first = 0; first < total; first += std::ssize(values)) {
        const Index count = std::min<Index>(std::ssize(values), total - first);
        read(first, count, values.data());
        for (Index i = 0; i < count; ++i) {
            if (!std::isfinite(values[i])) {
                fail(
                    "{}: sample {} (counting from 0) holds {}; all values must be finite float32 "
                    "numbers",
                    path_, (first + i) / row_size(), values[i]);
            }
        }
    }
}

void Array::swap_byte_order() {
    for (Index at = offset_; type_.bytes > 1 && at < std::ssize(bytes_); at += type_.bytes) {
        std::reverse(bytes_.begin() + at, bytes_.begin() + at + type_.bytes);
    }
}

void Array::reorder_from_fortran() {
    std::string ordered(bytes_.size() - offset_, '\0');
    for (Index element = 0; element * type_.bytes < std::ssize(ordered); ++element) {
        Index left = element;
        Index place = 0;
        for (const Index length : shape_) {
            place = place * length + left % length;
            left /= length;
        }
        bytes_.copy(ordered.data() + place * type_.bytes, type_.bytes,
                    offset_ + element * type_.bytes);
    }
    bytes_ = std::move(ordered);
    offset_ = 0;
}

}  // namespace dusknet

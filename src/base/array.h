#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

struct ElementType {
    enum class Kind { unsigned_integer, signed_integer, floating };
    Kind kind;
    Index bytes;

    bool operator==(const ElementType&) const = default;
};

constexpr ElementType uint8_type{ElementType::Kind::unsigned_integer, 1};
constexpr ElementType float32_type{ElementType::Kind::floating, 4};

/// An array of any shape from a file, with its elements as they were stored, in C order.
class Array {
public:
    /// Takes a file's bytes, with the elements from `offset` on. Throws unless they match `shape`.
    Array(std::string path, std::string bytes, Index offset, ElementType type,
          std::vector<Index> shape);

    /// The bytes that an array needs, or -1 if that is beyond reason.
    static Index bytes_for(ElementType type, const std::vector<Index>& shape);

    const std::string& path() const {
        return path_;
    }

    ElementType type() const {
        return type_;
    }

    bool is_integer() const {
        return type_.kind != ElementType::Kind::floating;
    }

    const std::vector<Index>& shape() const {
        return shape_;
    }

    /// "60000x28x28"
    std::string shape_text() const;

    /// The first dimension.
    Index rows() const {
        return shape_.empty() ? 1 : shape_[0];
    }

    /// The elements in one row.
    Index row_size() const;

    const std::uint8_t* row_bytes(Index row) const;

    /// Converts `count` elements to floats, and writes them `to_step` apart.
    void read(Index first, Index count, float* to, Index to_step = 1) const;

    /// Throws if an element is NaN, infinite or too large for a float.
    void check_finite() const;

    void swap_byte_order();

    /// For elements that were stored with the first dimension varying fastest.
    void reorder_from_fortran();

private:
    std::string path_;
    std::string bytes_;
    Index offset_;
    ElementType type_;
    std::vector<Index> shape_;
};

/// Reads MNIST's format, gzipped or not.
Array read_idx(const std::string& path);

}  // namespace dusknet

#pragma once

#include "base/array.h"

namespace dusknet {

/// Reads NumPy's format: booleans, integers or floats, in either byte order and either layout.
Array read_npy(const std::string& path);

/// Writes float32 values in C order.
std::string npy_bytes(const std::vector<Index>& shape, const std::vector<float>& values);
void write_npy(const std::string& path, const std::vector<Index>& shape,
               const std::vector<float>& values);

}  // namespace dusknet

#pragma once

// The .int8 file, which goes with a cfg. docs/formats.md describes it.

#include "base/safetensors.h"
#include "network/model.h"

namespace dusknet {

/// Whether a file that starts with these bytes is an .int8 file.
bool is_quantized_file(std::string_view bytes);

/// For a job that needs float weights, and has been given this file.
[[noreturn]] void refuse_quantized(const std::string& path);

/// The model must have a quantization.
std::string encode_quantized(const Model& model);

/// Checks an .int8 file, and gives what it holds under a model file's names. The tensors have no
/// lengths, and integer weights are in the order of memory.
Safetensors decode_quantized(std::string_view bytes, const std::string& path);

/// Adds a model file's tensor of codings, which has a scale and a zero point in each row.
void put_codings(const std::vector<Coding>& codings, Safetensors& file);

/// Tells networks apart by more than their parameters' sizes, since a coding suits only the tensor
/// that it was measured on. It leaves out the sides of the images, which may be changed.
std::string outline_of(const Architecture& architecture);

}  // namespace dusknet

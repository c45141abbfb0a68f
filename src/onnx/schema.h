#pragma once

// The fields that we read or write of each message in onnx.proto, with their numbers.

#include <cstdint>

namespace dusknet::onnx {

using Tag = std::uint32_t;

// clang-format off
enum class ModelField : Tag { ir_version = 1, producer_name = 2, graph = 7, opset_import = 8, metadata = 14 };
enum class OpsetField : Tag { domain = 1, version = 2 };
enum class EntryField : Tag { key = 1, value = 2 };
enum class GraphField : Tag { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
enum class NodeField : Tag { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
enum class AttributeField : Tag { name = 1, number = 2, integer = 3, text = 4, tensor = 5, numbers = 7, integers = 8, type = 20 };
enum class TensorField : Tag { dims = 1, data_type = 2, float_data = 4, int32_data = 5, int64_data = 7, name = 8, raw_data = 9, double_data = 10, external_data = 13 };
enum class ValueInfoField : Tag { name = 1, type = 2 };
enum class TypeField : Tag { tensor_type = 1 };
enum class TensorTypeField : Tag { elem_type = 1, shape = 2 };
enum class ShapeField : Tag { dim = 1 };
enum class DimensionField : Tag { value = 1, param = 2 };

enum AttributeType { number_attribute = 1, integer_attribute = 2, text_attribute = 3, integers_attribute = 7 };
enum DataType { float32 = 1, uint8 = 2, int8 = 3, uint16 = 4, int16 = 5, int32 = 6, int64 = 7, boolean = 9, float16 = 10, float64 = 11, bfloat16 = 16 };
// clang-format on

}  // namespace dusknet::onnx

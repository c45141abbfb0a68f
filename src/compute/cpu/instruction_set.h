#pragma once

#include <string_view>
#include <vector>

namespace dusknet::cpu {

/// From the best down. The baseline is what the whole build assumes, such as NEON on Arm.
enum class VectorLevel { avx512, avx2, sse4, baseline };

/// The one that kernels use.
VectorLevel vector_level();

/// The instruction sets that both this build and this CPU have, best first.
std::vector<std::string_view> instruction_sets();

/// The name of vector_level().
std::string_view instruction_set();

/// Whether it has products in bf16, which is so for AVX-512 on a CPU with AVX512-BF16.
bool has_bf16();

/// Uses the best instruction set that is no better than the one named. Call this before building
/// a network: weights are packed for one vector width.
void limit_instruction_set(std::string_view name);

/// Limits the instruction set to the one named in DUSKNET_ISA, if there is one.
void limit_instruction_set_by_environment();

}  // namespace dusknet::cpu

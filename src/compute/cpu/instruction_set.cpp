#include "compute/cpu/instruction_set.h"

#include "compute/cpu/simd/targets.h"
// The targets must be chosen before Highway is included.
#include <hwy/detect_targets.h>

#include <algorithm>

#include "base/fail.h"
#include "base/lists.h"
#include "base/system/process.h"
#include "base/text.h"

namespace dusknet::cpu {
namespace {

struct Target {
    std::string_view name;
    VectorLevel level;
    bool is_usable = true;  // both the build and the CPU have it
};

std::vector<Target> find_targets() {
    using enum VectorLevel;
#if HWY_ARCH_X86
    // These are the features that Highway compiles each target with.
#define DUSKNET_HAS __builtin_cpu_supports
    __builtin_cpu_init();
    const bool has_sse4 = DUSKNET_HAS("sse4.2") && DUSKNET_HAS("aes") && DUSKNET_HAS("pclmul");
    const bool has_avx2 =
        has_sse4 && DUSKNET_HAS("avx2") && DUSKNET_HAS("fma") && DUSKNET_HAS("bmi2");
    const bool has_avx512 = has_avx2 && DUSKNET_HAS("avx512vl") && DUSKNET_HAS("avx512dq") &&
                            DUSKNET_HAS("avx512bw") && DUSKNET_HAS("avx512cd");
#undef DUSKNET_HAS
    return {{"avx512", avx512, has_avx512 && (HWY_TARGETS & HWY_AVX3) != 0},
            {"avx2", avx2, has_avx2 && (HWY_TARGETS & HWY_AVX2) != 0},
            {"sse4", sse4, has_sse4 && (HWY_TARGETS & HWY_SSE4) != 0},
            {"generic", baseline}};
#else
    return {{HWY_ARCH_ARM ? "neon" : (HWY_ARCH_WASM ? "simd128" : "generic"), baseline}};
#endif
}

const std::vector<Target>& targets() {
    static const std::vector<Target> found = find_targets();
    return found;
}

const Target* best_within(VectorLevel limit) {
    return &*std::ranges::find_if(
        targets(), [&](const Target& target) { return target.is_usable && target.level >= limit; });
}

const Target*& target_in_use() {
    static const Target* chosen = best_within(VectorLevel::avx512);
    return chosen;
}

}  // namespace

VectorLevel vector_level() {
    return target_in_use()->level;
}

std::vector<std::string_view> instruction_sets() {
    std::vector<std::string_view> names;
    for (const Target& target : targets()) {
        if (target.is_usable) {
            names.push_back(target.name);
        }
    }
    return names;
}

std::string_view instruction_set() {
    return target_in_use()->name;
}

bool has_bf16() {
#if HWY_ARCH_X86
    return instruction_set() == "avx512" && __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

void limit_instruction_set(std::string_view name) {
    const std::string wanted = lower_case(trim(name));
    const auto named = std::ranges::find(targets(), wanted, &Target::name);
    if (named == targets().end()) {
        fail("\"{}\" is not an instruction set. {}", excerpt(name),
             suggest_choices(wanted, transformed(targets(), &Target::name)));
    }
    target_in_use() = best_within(named->level);
}

void limit_instruction_set_by_environment() {
    try {
        if (const std::string name = environment_variable("DUSKNET_ISA"); !name.empty()) {
            limit_instruction_set(name);
        }
    } catch (const Error& error) {
        fail("DUSKNET_ISA: {}", error.what());
    }
}

}  // namespace dusknet::cpu

#include "compute/cpu/instruction_set.h"

#include "compute/cpu/simd/targets.h"
// The targets must be chosen before Highway is included.
#include <hwy/targets.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet::cpu {
namespace {

struct Target {
    std::string_view name;
    std::int64_t bits;  // Highway's; a better target has a lower bit
};

#if HWY_ARCH_X86
constexpr std::array targets{Target{"avx512", HWY_AVX3}, Target{"avx2", HWY_AVX2},
                             Target{"sse4", HWY_SSE4}, Target{"generic", HWY_STATIC_TARGET}};
#elif HWY_ARCH_ARM
constexpr std::array targets{Target{"neon", HWY_NEON | HWY_STATIC_TARGET}};
#else
constexpr std::array targets{Target{"generic", HWY_STATIC_TARGET}};
#endif

std::int64_t usable_targets() {
    static const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
    return usable;
}

std::int64_t allowed_targets = ~std::int64_t{0};

}  // namespace

std::vector<std::string_view> instruction_sets() {
    std::vector<std::string_view> names;
    for (const Target& target : targets) {
        if ((target.bits & usable_targets()) != 0) {
            names.push_back(target.name);
        }
    }
    return names;
}

std::string_view instruction_set() {
    for (const Target& target : targets) {
        if ((target.bits & usable_targets() & allowed_targets) != 0) {
            return target.name;
        }
    }
    return targets.back().name;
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
    std::vector<std::string_view> names;
    for (const Target& target : targets) {
        if (target.name == wanted) {
            allowed_targets = ~(target.bits - 1) | HWY_STATIC_TARGET;
            hwy::GetChosenTarget().Update(usable_targets() & allowed_targets);
            return;
        }
        names.push_back(target.name);
    }
    fail("\"{}\" is not an instruction set. {}", excerpt(name), suggest_choices(wanted, names));
}

void limit_instruction_set_by_environment() {
    const char* name = std::getenv("DUSKNET_ISA");
    try {
        if (name != nullptr && *name != '\0') {
            limit_instruction_set(name);
        }
    } catch (const Error& error) {
        fail("DUSKNET_ISA: {}", error.what());
    }
}

}  // namespace dusknet::cpu

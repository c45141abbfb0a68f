#include "compute/precision.h"

#include <array>

#include "compute/cpu/instruction_set.h"
#include "compute/gpu/gpu.h"

namespace dusknet {

std::string_view name_of(Precision precision) {
    constexpr std::array names{"fp32", "tf32", "bf16"};
    return names[static_cast<size_t>(precision)];
}

Precision precision_on(Device& device, Precision wanted) {
    const Gpu* gpu = device.gpu();
    const bool has_it =
        gpu != nullptr ? gpu->has_tf32_and_bf16() : wanted == Precision::bf16 && cpu::has_bf16();
    return has_it ? wanted : Precision::fp32;
}

}  // namespace dusknet

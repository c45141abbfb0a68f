#include "compute/devices.h"

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"

#ifdef DUSKNET_CUDA
#include "compute/cuda/cuda_gpu.h"
#endif

namespace dusknet {

std::optional<DeviceName> DeviceName::parse(std::string_view text) {
    const std::string name = lower_case(text);
    if (name == "cpu") {
        return DeviceName{};
    }
    if (name == "gpu") {
        return DeviceName{0};
    }
    const auto number = name.starts_with("gpu:") ? parse_integer(name.substr(4)) : std::nullopt;
    return number && *number >= 0 ? std::optional(DeviceName{number}) : std::nullopt;
}

Device& open_device(DeviceName name) {
    if (!name.gpu) {
        return host();
    }
#ifdef DUSKNET_CUDA
    return open_cuda_gpu(*name.gpu);
#else
    throw Error("this build cannot use a GPU; build it with: " + spell_build("GPU=1"));
#endif
}

Index count_gpus() {
#ifdef DUSKNET_CUDA
    return count_cuda_gpus();
#else
    return 0;
#endif
}

bool built_with_cudnn() {
#ifdef DUSKNET_CUDNN
    return true;
#else
    return false;
#endif
}

bool built_for_gpus() {
#ifdef DUSKNET_CUDA
    return true;
#else
    return false;
#endif
}

}  // namespace dusknet

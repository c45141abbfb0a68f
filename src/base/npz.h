#pragma once

#include <string>
#include <vector>

#include "base/host_tensor.h"

namespace dusknet {

struct NamedTensor {
    std::string name;
    HostTensor tensor;
};

/// Writes float32 arrays as numpy.savez does, in a zip file without compression. Throws if they
/// exceed the 4 GB of a plain zip file.
void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays);

}  // namespace dusknet

#include "layers/parameter.h"

namespace dusknet {

std::vector<float> Parameter::to_file_order(Span array) const {
    const float* memory = array.on(host()).read();
    std::vector<float> ordered(size());
    for_each_value(file_axes,
                   [&](Index in_file, Index in_memory) { ordered[in_file] = memory[in_memory]; });
    return ordered;
}

void Parameter::from_file_order(const float* ordered, Span array) const {
    float* memory = array.on(host()).modify();
    for_each_value(file_axes,
                   [&](Index in_file, Index in_memory) { memory[in_memory] = ordered[in_file]; });
}

}  // namespace dusknet

#include "layers/parameter.h"

#include <cstring>

#include "compute/cpu/threads.h"

namespace dusknet {

std::vector<float> Parameter::to_file_order(Span array) const {
    const float* memory = array.on(host()).read();
    std::vector<float> ordered(size());
    for_each_value(file_axes,
                   [&](Index in_file, Index in_memory) { ordered[in_file] = memory[in_memory]; });
    return ordered;
}

void Parameter::from_file_order(const float* ordered, Span array) const {
    copy_from_file_order(file_axes, ordered, array.on(host()).modify());
}

/// A task takes a block of outputs, which fill whole cache lines if they are innermost in memory.
void copy_from_file_order(const std::array<Parameter::Axis, 3>& file_axes, const void* ordered,
                          float* memory) {
    constexpr Index block = 32;
    const Parameter::Axis outer = file_axes[0];
    const Index row = file_axes[1].length * file_axes[2].length;
    cpu::parallel_rows(divide_up(outer.length, block), block * row, [&](Range blocks) {
        const auto [unused, middle, inner] = file_axes;
        for (Index first = blocks.begin * block; first < std::min(blocks.end * block, outer.length);
             first += block) {
            const Index count = std::min(block, outer.length - first);
            for (Index j = 0; j < middle.length; ++j) {
                for (Index k = 0; k < inner.length; ++k) {
                    const char* from = static_cast<const char*>(ordered) +
                                       bytes_of(first * row + j * inner.length + k);
                    float* to =
                        memory + first * outer.stride + j * middle.stride + k * inner.stride;
                    for (Index i = 0; i < count; ++i) {
                        std::memcpy(to + i * outer.stride, from + bytes_of(i * row), sizeof(float));
                    }
                }
            }
        }
    });
}

}  // namespace dusknet

#include "layers/parameter.h"

#include <cstring>

#include "compute/cpu/simd/packing.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

using FileAxes = std::array<Parameter::Axis, 3>;

/// Calls transpose(place in the file, place in memory, outputs, inner axis) where the outputs are
/// innermost in memory, as a convolution's are, and otherwise copy(both places) for each value.
template <class Transpose, class Copy>
void reorder(FileAxes axes, const void* ordered, const Transpose& transpose, const Copy& copy) {
    if (axes[2].length == 1) {
        std::swap(axes[1], axes[2]);
    }
    constexpr Index block = 32;
    const Index row = axes[1].length * axes[2].length;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(ordered) % sizeof(float) == 0;
    cpu::parallel_rows(divide_up(axes[0].length, block), block * row, [&](Range blocks) {
        const auto [outer, middle, inner] = axes;
        const Range mine{blocks.begin * block, std::min(blocks.end * block, outer.length)};
        if (outer.stride != 1 || !is_aligned) {
            for_each_value(axes, mine, copy);
            return;
        }
        for (Index first = mine.begin; first < mine.end; first += block) {
            for (Index j = 0; j < middle.length; ++j) {
                transpose(first * row + j * inner.length, first + j * middle.stride,
                          std::min(block, mine.end - first), inner);
            }
        }
    });
}

}  // namespace

std::vector<float> Parameter::to_file_order(Span array) const {
    std::vector<float> ordered(size());
    copy_to_file_order(file_axes, array.on(host()).read(), ordered.data());
    return ordered;
}

void Parameter::from_file_order(const float* ordered, Span array) const {
    copy_from_file_order(file_axes, ordered, array.on(host()).modify());
}

void copy_from_file_order(const FileAxes& file_axes, const void* ordered, float* memory) {
    const Index row = file_axes[1].length * file_axes[2].length;
    reorder(
        file_axes, ordered,
        [=](Index in_file, Index in_memory, Index outputs, Parameter::Axis inner) {
            cpu::copy_transposed(inner.length, outputs,
                                 static_cast<const float*>(ordered) + in_file, row,
                                 memory + in_memory, inner.stride);
        },
        [=](Index in_file, Index in_memory) {
            std::memcpy(memory + in_memory, static_cast<const char*>(ordered) + bytes_of(in_file),
                        sizeof(float));
        });
}

void copy_to_file_order(const FileAxes& file_axes, const float* memory, void* ordered) {
    const Index row = file_axes[1].length * file_axes[2].length;
    reorder(
        file_axes, ordered,
        [=](Index in_file, Index in_memory, Index outputs, Parameter::Axis inner) {
            cpu::copy_transposed(outputs, inner.length, memory + in_memory, inner.stride,
                                 static_cast<float*>(ordered) + in_file, row);
        },
        [=](Index in_file, Index in_memory) {
            std::memcpy(static_cast<char*>(ordered) + bytes_of(in_file), memory + in_memory,
                        sizeof(float));
        });
}

}  // namespace dusknet

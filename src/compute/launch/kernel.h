#pragma once

// Runs a functor on any device. The files in ops/ include this, and GPU=1 compiles them with nvcc.

#include <type_traits>

#include "compute/cpu/threads.h"
#include "compute/launch/grids.h"

#ifdef __CUDACC__
#include "compute/cuda/entries.cuh"
#else
namespace dusknet {
template <class Kernel>
const void* entry_of() {
    return nullptr;
}
}  // namespace dusknet
#endif

namespace dusknet {

/// A KernelCall's run_on_host.
template <class Kernel>
void run_on_host(const void* kernel, Index block, int phase, const int* threads, void* shared) {
    for (int i = 0; i < block_threads; ++i) {
        (*static_cast<const Kernel*>(kernel))(block, threads[i], phase,
                                              static_cast<typename Kernel::Shared*>(shared));
    }
}

template <class Kernel>
void launch_kernel(Gpu& gpu, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    using Shared = typename Kernel::Shared;
    size_t shared_bytes = 0;
    if constexpr (!std::is_void_v<Shared>) {
        shared_bytes = block_threads * sizeof(Shared);
    }
    gpu.launch({&kernel, sizeof kernel, kernel.blocks(), kernel.phases, shared_bytes,
                entry_of<Kernel>(), run_on_host<Kernel>});
}

/// for_each_cell() for a functor that only a GPU runs.
template <class Functor>
void for_each_cell(Gpu& gpu, Index rows, Index columns, const Functor& functor) {
    for (Index column = 0; column < columns; column += gpu.most_cells_in_launch) {
        const Index width = std::min(columns - column, gpu.most_cells_in_launch);
        const Index most_rows = gpu.most_cells_in_launch / width;
        for (Index row = 0; row < rows; row += most_rows) {
            const auto cells = static_cast<unsigned>(std::min(rows - row, most_rows) * width);
            launch_kernel(gpu, CellKernel<Functor>{functor, row, column, Divisor(width), cells});
        }
    }
}

/// Calls functor(row, column) for each cell of a grid, in no set order. Neighbouring columns
/// should touch neighbouring memory.
template <class Functor>
void for_each_cell(Device& device, Index rows, Index columns, const Functor& functor) {
    if (rows == 0 || columns == 0) {
        return;
    }
    if (Gpu* gpu = device.gpu()) {
        for_each_cell(*gpu, rows, columns, functor);
        return;
    }
    cpu::parallel_rows(rows, columns, [&](Range range) {
        const Functor local = functor;  // stores cannot alias a local, so its fields stay put
        for (Index row = range.begin; row < range.end; ++row) {
            for (Index column = 0; column < columns; ++column) {
                local(row, column);
            }
        }
    });
}

/// reduce_rows() for a functor that only a GPU runs.
template <class Functor>
void reduce_rows(Gpu& gpu, Index rows, Index columns, const Functor& functor) {
    const int team_bits = bits_for(std::min<Index>(columns, block_threads));
    launch_kernel(gpu,
                  ReductionKernel<Functor>{functor, rows, columns, Neighbours::terms, team_bits});
}

/// Reduces each row of a grid. The functor has:
///   Value                  a plain struct whose default value changes nothing when combined
///   term(row, column)      the Value of one cell, asked for once
///   Value::combine(a, b)   associative and commutative
///   finish(row, total)     stores the result
template <class Functor>
void reduce_rows(Device& device, Index rows, Index columns, const Functor& functor) {
    using Value = typename Functor::Value;
    if (rows == 0) {
        return;
    }
    if (Gpu* gpu = device.gpu()) {
        reduce_rows(*gpu, rows, columns, functor);
        return;
    }
    cpu::parallel_rows(rows, columns, [&](Range range) {
        for (Index row = range.begin; row < range.end; ++row) {
            Value total{};
            for (Index column = 0; column < columns; ++column) {
                total = Value::combine(total, functor.term(row, column));
            }
            functor.finish(row, total);
        }
    });
}

/// The Value of a reduction that adds.
struct Sum {
    float value = 0;

    DUSKNET_PORTABLE static Sum combine(Sum a, Sum b) {
        return {a.value + b.value};
    }
};

/// Stores a gradient the way a GradientTarget asks. Old values are not read unless they count.
DUSKNET_PORTABLE inline void add_or_set(float& target, float value, bool accumulate) {
    target = accumulate ? target + value : value;
}

}  // namespace dusknet

#pragma once

// Ways to launch work whose inner loops a CPU should run over neighbouring values.

#include <array>

#include "compute/launch/kernel.h"

namespace dusknet {

/// Room for a block of cells, which stays in the L1 cache.
using CellBlock = std::array<float, 1024>;

/// On the CPU's threads, calls job(sample, range of cells) for each block of each sample. A cell
/// takes `work` times as long as a copy does.
template <class Job>
void for_each_block(Index batch, Index cells, Index work, const Job& job) {
    constexpr Index least = 16;
    const Index length = even_piece(cells, std::max(least, Index{CellBlock{}.size()} / work));
    const Index blocks = divide_up(cells, length);
    cpu::parallel_rows(batch * blocks, length * work, [&](Range mine) {
        for (Index block = mine.begin; block < mine.end; ++block) {
            const Index first = block % blocks * length;
            job(block / blocks, Range{first, std::min(first + length, cells)});
        }
    });
}

/// Calls functor(sample, cell) on a GPU, and functor.on_cpu(sample, range of cells) on the CPU.
template <class Functor>
void for_each_cell_or_block(Device& device, Index batch, Index cells, const Functor& functor) {
    if (Gpu* gpu = device.gpu()) {
        for_each_cell(*gpu, batch, cells, functor);
        return;
    }
    for_each_block(batch, cells, 1,
                   [&](Index sample, Range range) { functor.on_cpu(sample, range); });
}

template <class Functor>
struct OneColumn {
    Functor functor;

    DUSKNET_PORTABLE void operator()(Index row, Index column) const {
        functor(row, Range{column, column + 1});
    }
};

/// Calls functor(row, range of columns) to cover a grid. A CPU takes whole rows, and a GPU's thread
/// takes one column. `work` is as above.
template <class Functor>
void for_each_row_part(Device& device, Index rows, Index columns, Index work,
                       const Functor& functor) {
    if (Gpu* gpu = device.gpu()) {
        for_each_cell(*gpu, rows, columns, OneColumn<Functor>{functor});
        return;
    }
    cpu::parallel_rows(rows, columns * work, [&](Range range) {
        const Functor local = functor;
        for (Index row = range.begin; row < range.end; ++row) {
            local(row, Range{0, columns});
        }
    });
}

}  // namespace dusknet

#pragma once

// kernel.h for functors that work on packs. Besides its work, each has can_pack(), which says
// whether its pointers and strides suit full packs. The CPU gives them one channel at a time, and
// leaves vectors to the compiler.

#include "compute/buffer.h"
#include "compute/launch/kernel.h"
#include "compute/launch/pack.h"

namespace dusknet {

template <class Functor, int n>
struct PackCells {
    Functor functor;

    DUSKNET_PORTABLE void operator()(Index row, Index pack) const {
        functor.template run<n>(row, pack * n);
    }
};

/// for_each_pack() for a functor that only a GPU runs.
template <class Functor>
void for_each_pack(Gpu& gpu, Index rows, Index channels, const Functor& functor) {
    if (suits_packs(channels) && functor.can_pack()) {
        for_each_cell(gpu, rows, channels / full_pack, PackCells<Functor, full_pack>{functor});
    } else {
        for_each_cell(gpu, rows, channels, PackCells<Functor, 1>{functor});
    }
}

/// Calls functor.run<n>(row, channel) for each pack of n channels in each row, in no set order.
template <class Functor>
void for_each_pack(Device& device, Index rows, Index channels, const Functor& functor) {
    if (Gpu* gpu = device.gpu()) {
        for_each_pack(*gpu, rows, channels, functor);
    } else {
        for_each_cell(device, rows, channels, PackCells<Functor, 1>{functor});
    }
}

/// A sum down few channels would leave most of a GPU idle. So the rows are dealt out to this many
/// slices, which are summed apart.
constexpr Index row_slices(Index rows, Index channels) {
    constexpr Index sums_that_fill_a_gpu = Index{1} << 15;
    constexpr Index least_rows_in_slice = 128;
    return std::max<Index>(std::min(rows / least_rows_in_slice, sums_that_fill_a_gpu / channels),
                           1);
}

/// The floats of workspace that sum_down_channels() needs.
constexpr Index slice_sums_size(Index rows, Index channels) {
    const Index slices = row_slices(rows, channels);
    return slices > 1 ? aligned(2 * slices * channels) : 0;
}

/// Has a result for each pack of each slice. Slice s has rows s, s + slices, and so on, so
/// neighbouring results read neighbouring memory however few the channels are.
template <class Functor, int n>
struct SumSlices {
    using Value = decltype(std::declval<Functor>().template term<n>(0, 0));
    Functor functor;
    Index rows;
    Divisor packs;  // in a row
    int slices;
    Value* sums;  // [pack][slice]

    DUSKNET_PORTABLE Value term(Index result, Index turn) const {
        const auto [slice, pack] = packs.divide(result);
        const Index row = turn * slices + slice;
        return row < rows ? functor.template term<n>(row, pack * n) : Value{};
    }

    DUSKNET_PORTABLE void finish(Index result, const Value& total) const {
        const auto [slice, pack] = packs.divide(result);
        if (slices == 1) {
            functor.finish(pack * n, total);
        } else {
            sums[pack * slices + slice] = total;
        }
    }
};

template <class Functor, int n>
struct AddUpSlices {
    using Value = typename SumSlices<Functor, n>::Value;
    SumSlices<Functor, n> summed;

    DUSKNET_PORTABLE Value term(Index pack, Index slice) const {
        return summed.sums[pack * summed.slices + slice];
    }

    DUSKNET_PORTABLE void finish(Index pack, const Value& total) const {
        summed.functor.finish(pack * n, total);
    }
};

template <int n, class Functor>
void sum_down_packs(Gpu& gpu, Index rows, Index channels, const Functor& functor, Span workspace) {
    using Slices = SumSlices<Functor, n>;
    const Index packs = channels / n;
    const Index slices = workspace ? row_slices(rows, channels) : 1;
    const Index turns = divide_up(rows, slices);
    float* sums =
        slices > 1 ? workspace.part(0, slice_sums_size(rows, channels)).overwrite() : nullptr;
    const Slices summed{functor, rows, Divisor(packs), static_cast<int>(slices),
                        reinterpret_cast<typename Slices::Value*>(sums)};
    // With teams of this size, a block reads 128 bytes side by side.
    const int team_bits = bits_for(std::min<Index>(turns, Index{8} * n));
    launch_kernel(gpu, ReductionKernel<Slices>{summed, slices * packs, turns, Neighbours::results,
                                               team_bits});
    if (slices > 1) {
        reduce_rows(gpu, packs, slices, AddUpSlices<Functor, n>{summed});
    }
}

/// Sums functor.term<n>(row, channel), a Pack or a PackPair, over the rows, and gives the result to
/// functor.finish(channel, total). Without a workspace there is only one slice.
template <class Functor>
void sum_down_channels(Gpu& gpu, Index rows, Index channels, const Functor& functor,
                       Span workspace = {}) {
    if (suits_packs(channels) && functor.can_pack()) {
        sum_down_packs<full_pack>(gpu, rows, channels, functor, workspace);
    } else {
        sum_down_packs<1>(gpu, rows, channels, functor, workspace);
    }
}

}  // namespace dusknet

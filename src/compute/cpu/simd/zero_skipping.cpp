#include "compute/cpu/simd/zero_skipping.h"

#include <bit>

#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// Bit k is set if value k of a row of a block is not zero.
using NonzeroMask = std::uint64_t;

constexpr Index mask_depth = 64;

/// With fewer sums, each multiply-add would wait for the one before it. With more, a block of the
/// panel would fill the L1 cache.
constexpr int row_vectors = HWY_TARGET == HWY_AVX3 ? 4 : 8;
constexpr Index row_floats = row_vectors * lanes;

// The scratch memory holds the unfinished sums of this many rows, and then the masks, which are
// laid out [block][row].
constexpr Index most_open_rows = 256;
constexpr Index open_sums_floats = most_open_rows * row_floats;

NonzeroMask* masks_in(float* scratch) {
    return reinterpret_cast<NonzeroMask*>(scratch + open_sums_floats);
}

HWY_INLINE NonzeroMask nonzero_lanes(Vector values) {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(Floats{}, hn::Eq(values, zero()), bytes);
    const NonzeroMask zeros = lanes > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
    return zeros ^ ((NonzeroMask{1} << lanes) - 1);
}

HWY_INLINE NonzeroMask mask_of(const float* values, Index count) {
    NonzeroMask mask = 0;
    for_each_vector(count, [&](Index k, auto used) DUSKNET_LAMBDA {
        mask |= nonzero_lanes(load(values + k, used)) << k;
    });
    return mask;
}

/// Up to 64 steps of the depth.
struct DepthBlock {
    const float* a;  // to which a row's offset is added
    const float* b;
    const NonzeroMask* masks;  // of all rows
    bool is_first;
};

/// Adds a block to the sums of some rows. The `last` sends them to their destination.
template <bool last>
HWY_NOINLINE void add_block(const Product& p, DepthBlock block, Range rows, float* open_sums) {
    constexpr Index block_floats = mask_depth * row_floats;
    const Index weights_per_row = round_up(divide_up(block_floats, rows.size()), line_floats);
    const float* next_block = block.b + block_floats;
    const float* upcoming =
        p.prefetch != nullptr ? p.prefetch->take(rows.size() * 2 * line_floats) : nullptr;
    const Offsets a_rows = p.a_rows;
    for (Index row = rows.begin; row < rows.end; ++row, open_sums += row_floats) {
        next_block = prefetch(next_block, weights_per_row);
        if (upcoming != nullptr) {
            upcoming = prefetch(upcoming, 2 * line_floats);
        }
        const Index later_row = std::min(row + 2, rows.end - 1);
        prefetch<Cache::l1>(block.a + a_rows[later_row], mask_depth);
        if constexpr (last) {
            const Index offset = p.c_rows[later_row];
            const float* residual = p.c.epilogue.residual;
            prefetch((residual != nullptr ? residual : p.c.data) + offset, row_floats);
        }

        Vector sums[1][row_vectors];
        for_tile<1, row_vectors>([&](int, int v) DUSKNET_LAMBDA {
            sums[0][v] = block.is_first ? zero() : load(open_sums + v * lanes);
        });
        const float* a = settled(block.a + a_rows[row]);
        for (NonzeroMask mask = block.masks[row]; mask != 0; mask &= mask - 1) {
            const size_t k = std::countr_zero(mask);
            const Vector value = splat(a[k]);
            const float* b = block.b + k * row_floats;
            for_tile<1, row_vectors>([&](int, int v) DUSKNET_LAMBDA {
                sums[0][v] = hn::MulAdd(value, load(b + v * lanes), sums[0][v]);
            });
        }
        if constexpr (last) {
            store_tile(sums, p.c, {p.c_rows[row]}, 0, AllLanes{});
        } else {
            for_tile<1, row_vectors>(
                [&](int, int v) DUSKNET_LAMBDA { store(sums[0][v], open_sums + v * lanes); });
        }
    }
}

}  // namespace

Index zero_skipping_width() {
    return row_floats;
}

bool zero_skipping_pays() {
#if HWY_TARGET == HWY_AVX3
    // This family's CPUs with AVX-512 are Zen 4. Those that start two multiply-adds in a cycle
    // would need twice as many sums in a row.
    return __builtin_cpu_is("amdfam19h");
#else
    return HWY_TARGET == HWY_AVX2;
#endif
}

Index zero_skipping_scratch(Index rows, Index runs, Index run_length) {
    constexpr Index floats_in_mask = sizeof(NonzeroMask) / sizeof(float);
    return aligned(open_sums_floats +
                   rows * runs * divide_up(run_length, mask_depth) * floats_in_mask);
}

void find_nonzeros(const Product& product, float* scratch) {
    const Product p = product;
    for (Index row = 0; row < p.rows; ++row) {
        NonzeroMask* mask = masks_in(scratch) + row;
        for (Index run = 0; run < p.runs; ++run) {
            const float* a = p.a + p.a_rows[row] + p.a_runs[run];
            for (Index k = 0; k < p.run_length; k += mask_depth, mask += p.rows) {
                const Index left = p.run_length - k;
                *mask = left >= mask_depth ? mask_of(a + k, mask_depth) : mask_of(a + k, left);
            }
        }
    }
}

void multiply_nonzeros(const Product& p, float* scratch) {
    const Index open_rows = even_piece(p.rows, most_open_rows);
    for (Index row = 0; row < p.rows; row += open_rows) {
        const Range rows{row, std::min(row + open_rows, p.rows)};
        const NonzeroMask* masks = masks_in(scratch);
        for (Index run = 0; run < p.runs; ++run) {
            for (Index k = 0; k < p.run_length; k += mask_depth, masks += p.rows) {
                const Index depth = run * p.run_length + k;
                const DepthBlock block{p.a + p.a_runs[run] + k, p.b + depth * row_floats, masks,
                                       depth == 0};
                const bool last = run + 1 == p.runs && k + mask_depth >= p.run_length;
                (last ? add_block<true> : add_block<false>)(p, block, rows, scratch);
            }
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

Index zero_skipping_width() {
    return DUSKNET_DISPATCH(zero_skipping_width)();
}

bool zero_skipping_pays() {
    return DUSKNET_DISPATCH(zero_skipping_pays)();
}

Index zero_skipping_scratch(Index rows, Index runs, Index run_length) {
    return DUSKNET_DISPATCH(zero_skipping_scratch)(rows, runs, run_length);
}

void find_nonzeros(const Product& product, float* scratch) {
    DUSKNET_DISPATCH(find_nonzeros)(product, scratch);
}

void multiply_nonzeros(const Product& product, float* scratch) {
    DUSKNET_DISPATCH(multiply_nonzeros)(product, scratch);
}

}  // namespace dusknet::cpu
#endif

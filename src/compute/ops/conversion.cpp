
#include "compute/formulas/bfloat16.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/gpu_convolution.h"

namespace dusknet {
namespace {

struct RoundToBfloat16 {
    const float* x;
    Bfloat16* rounded;

    bool can_pack() const {
        return all_suit_packs(x, rounded);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index /*row*/, Index i) const {
        store(rounded + i, load<n>(x + i));
    }
};

/// A thread turns a tile of n x n values, so it both reads and writes whole packs.
template <int n, class From, class To>
struct TransposeTile {
    Index rows;
    Index columns;
    const From* from;
    To* to;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index tile_row, Index tile_column) const {
        const Index row = tile_row * n;
        const Index column = tile_column * n;
        Pack<n> turned[n];
        for (int i = 0; i < n; ++i) {
            const Pack<n> line = load<n>(from + (row + i) * columns + column);
            for (int j = 0; j < n; ++j) {
                turned[j].lanes[i] = line.lanes[j];
            }
        }
        for (int j = 0; j < n; ++j) {
            add_or_store(to + (column + j) * rows + row, turned[j], accumulate);
        }
    }
};

template <class From, class To>
void transpose(Index rows, Index columns, Span x, const GradientTarget& y) {
    Gpu& gpu = *x.device().gpu();
    const auto* from = reinterpret_cast<const From*>(x.read());
    auto* to = reinterpret_cast<To*>(y.open());
    if (all_suit_packs(rows, columns, from, to)) {
        for_each_cell(gpu, rows / full_pack, columns / full_pack,
                      TransposeTile<full_pack, From, To>{rows, columns, from, to, y.accumulate});
    } else {
        for_each_cell(gpu, rows, columns,
                      TransposeTile<1, From, To>{rows, columns, from, to, y.accumulate});
    }
}

}  // namespace

void round_to_bfloat16(Index count, Span x, Span rounded) {
    for_each_pack(*x.device().gpu(), 1, count,
                  RoundToBfloat16{x.read(), reinterpret_cast<Bfloat16*>(rounded.overwrite())});
}

void transpose_weights(Index fan_in, Index filters, Span weights, Span turned, bool as_bfloat16) {
    const auto turn = as_bfloat16 ? transpose<float, Bfloat16> : transpose<float, float>;
    turn(fan_in, filters, weights, {turned});
}

void transpose_weights_back(Index fan_in, Index filters, Span turned, bool is_bfloat16,
                            const GradientTarget& weights) {
    const auto turn = is_bfloat16 ? transpose<Bfloat16, float> : transpose<float, float>;
    turn(filters, fan_in, turned, weights);
}

}  // namespace dusknet

#include "compute/cpu/simd/pooling.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// The part of one window that lies inside the image.
struct Patch {
    const float* first;
    Index rows;
    Index columns;
    Index first_cell;  // its number in the whole window
};

/// For inference, which need not know where each maximum was.
HWY_INLINE void take_maxima(const PoolShape& pool, const Patch& patch, float* y) {
    const Index channels = pool.input.channels;
    const Index line = pool.input.width * channels;
    for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
        Vector best = load(patch.first + c, count);
        for (Index i = 0; i < patch.rows; ++i) {
            for (Index j = 0; j < patch.columns; ++j) {
                best = hn::Max(load(patch.first + i * line + j * channels + c, count), best);
            }
        }
        store(best, y + c, count);
    });
}

HWY_INLINE void pool_patch(const PoolShape& pool, const Patch& patch, float* y, float* winners) {
    if (winners == nullptr) {
        take_maxima(pool, patch, y);
        return;
    }
    const Index channels = pool.input.channels;
    const Index line = pool.input.width * channels;
    const Vector next_row = splat(static_cast<float>(pool.window.x.size - patch.columns));
    const Vector first_cell = splat(static_cast<float>(patch.first_cell));
    for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
        Vector best = load(patch.first + c, count);
        Vector winner = first_cell;
        Vector cell = first_cell;
#pragma GCC unroll 2
        for (Index i = 0; i < patch.rows; ++i) {
#pragma GCC unroll 2
            for (Index j = 0; j < patch.columns; ++j) {
                const Vector value = load(patch.first + i * line + j * channels + c, count);
                const auto wins = hn::Gt(value, best);
                best = hn::IfThenElse(wins, value, best);
                winner = hn::IfThenElse(wins, cell, winner);
                cell = hn::Add(cell, splat(1));
            }
            cell = hn::Add(cell, next_row);
        }
        store(best, y + c, count);
        store(winner, winners + c, count);
    });
}

/// Adds one window's gradient to the input pixel that is its cell number `cell`, where that won.
HWY_INLINE void pass_to_winners(Index channels, Index cell, const float* winners, const float* dy,
                                float* dx, bool accumulate) {
    const Vector wanted = splat(static_cast<float>(cell));
    for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
        const auto won = hn::Eq(load(winners + c, count), wanted);
        const Vector gradient = hn::IfThenElseZero(won, load(dy + c, count));
        store(accumulate ? hn::Add(gradient, load(dx + c, count)) : gradient, dx + c, count);
    });
}

/// Whether each input pixel lies in just one window, which is 2x2.
bool halves_exactly(const PoolShape& pool) {
    const auto halves = [](const WindowAxis& axis, Index inputs, Index outputs) {
        return axis.size == 2 && axis.stride == 2 && axis.padding == 0 && inputs == 2 * outputs;
    };
    return halves(pool.window.y, pool.input.height, pool.output.height) &&
           halves(pool.window.x, pool.input.width, pool.output.width);
}

/// The backward pass of such a pool, which writes each value of dx once.
void spread_to_winners(const PoolShape& pool, Range input_lines, const float* winners,
                       const float* dy, float* dx) {
    const Index channels = pool.input.channels;
    const Index output_line = pool.output.width * channels;
    for (Index line = input_lines.begin; line < input_lines.end; ++line) {
        const Index left_cell = line % 2 * 2;
        float* to = dx + line * 2 * output_line;
        for (Index i = 0; i < output_line; i += channels) {
            const Index at = line / 2 * output_line + i;
            pass_to_winners(channels, left_cell, winners + at, dy + at, to + 2 * i, false);
            pass_to_winners(channels, left_cell + 1, winners + at, dy + at, to + 2 * i + channels,
                            false);
        }
    }
}

}  // namespace

void max_pool(const PoolShape& shape, Range output_lines, const float* x, float* y,
              float* winners) {
    const PoolShape pool = shape;
    for (Index line = output_lines.begin; line < output_lines.end; ++line) {
        const Index sample = line / pool.output.height;
        const Index row = line % pool.output.height;
        const Range ys = pool.rows_under(row);
        for (Index column = 0; column < pool.output.width; ++column) {
            const Range xs = pool.columns_under(column);
            const Patch patch{x + offset_of(pool.input, {sample, ys.begin, xs.begin}), ys.size(),
                              xs.size(), pool.cell_of(row, column, ys.begin, xs.begin)};
            const Index at = (line * pool.output.width + column) * pool.output.channels;
            float* won = winners != nullptr ? winners + at : nullptr;
            if (patch.rows == 2 && patch.columns == 2) {  // the usual case, with its loops unrolled
                pool_patch(pool, {patch.first, 2, 2, patch.first_cell}, y + at, won);
            } else {
                pool_patch(pool, patch, y + at, won);
            }
        }
    }
}

void max_pool_backward(const PoolShape& shape, Range input_lines, const float* winners,
                       const float* dy, float* dx, bool accumulate) {
    const PoolShape pool = shape;
    if (!accumulate && halves_exactly(pool)) {
        spread_to_winners(pool, input_lines, winners, dy, dx);
        return;
    }
    const Index channels = pool.input.channels;
    for (Index line = input_lines.begin; line < input_lines.end; ++line) {
        const Index sample = line / pool.input.height;
        const Index in_y = line % pool.input.height;
        float* row = dx + line * pool.input.width * channels;
        // Pixels before this one hold a sum so far; the others hold nothing yet.
        Index started = accumulate ? pool.input.width : 0;
        const auto zero_up_to = [&](Index end) DUSKNET_LAMBDA {
            if (started < end) {
                std::fill(row + started * channels, row + end * channels, 0.0F);
                started = end;
            }
        };
        const Range ys = pool.rows_over(in_y);
        for (Index y = ys.begin; y < ys.end; ++y) {
            for (Index x = 0; x < pool.output.width; ++x) {
                const Range xs = pool.columns_under(x);
                const Index at = offset_of(pool.output, {sample, y, x});
                zero_up_to(xs.begin);
                for (Index j = xs.begin; j < xs.end; ++j) {
                    pass_to_winners(channels, pool.cell_of(y, x, in_y, j), winners + at, dy + at,
                                    row + j * channels, j < started);
                }
                started = std::max(started, xs.end);
            }
        }
        zero_up_to(pool.input.width);
    }
}

void local_average_pool(const PoolShape& shape, Range output_lines, const float* x, float* y) {
    const PoolShape pool = shape;
    const Index channels = pool.input.channels;
    for (Index line = output_lines.begin; line < output_lines.end; ++line) {
        const float* image = x + line / pool.output.height * pool.input.size();
        const Index row = line % pool.output.height;
        const Range ys = pool.rows_under(row);
        for (Index column = 0; column < pool.output.width; ++column) {
            const Range xs = pool.columns_under(column);
            const Vector share = splat(1 / pool.divisor(row, column));
            float* means = y + (line * pool.output.width + column) * channels;
            for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
                Vector sum = zero();
                for (Index i = ys.begin; i < ys.end; ++i) {
                    const float* values = image + i * pool.input.width * channels + c;
                    for (Index j = xs.begin; j < xs.end; ++j) {
                        sum = hn::Add(sum, load(values + j * channels, count));
                    }
                }
                store(hn::Mul(sum, share), means + c, count);
            });
        }
    }
}

void average_pool(const Shape& shape, Range pieces, const float* x, float* y) {
    const Shape input = shape;
    const Index pieces_in_sample = divide_up(input.channels, average_pool_piece);
    const Vector share = splat(1 / static_cast<float>(input.pixels()));
    constexpr Index block = 16;  // pixels, which stay in the cache from one vector to the next
    for (Index piece = pieces.begin; piece < pieces.end; ++piece) {
        const Index sample = piece / pieces_in_sample;
        const Index first = piece % pieces_in_sample * average_pool_piece;
        const Index channels = std::min(average_pool_piece, input.channels - first);
        const float* values = x + sample * input.size() + first;
        alignas(64) float sums[average_pool_piece] = {};
        for (Index begin = 0; begin < input.pixels(); begin += block) {
            const Index end = std::min(begin + block, input.pixels());
            for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
                Vector sum = load(sums + c);
                for (Index pixel = begin; pixel < end; ++pixel) {
                    sum = hn::Add(sum, load(values + pixel * input.channels + c, count));
                }
                store(sum, sums + c);
            });
        }
        for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            store(hn::Mul(load(sums + c), share), y + sample * input.channels + first + c, count);
        });
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void max_pool(const PoolShape& pool, Range output_lines, const float* x, float* y, float* winners) {
    DUSKNET_DISPATCH(max_pool)(pool, output_lines, x, y, winners);
}

void max_pool_backward(const PoolShape& pool, Range input_lines, const float* winners,
                       const float* dy, float* dx, bool accumulate) {
    DUSKNET_DISPATCH(max_pool_backward)(pool, input_lines, winners, dy, dx, accumulate);
}

void local_average_pool(const PoolShape& pool, Range output_lines, const float* x, float* y) {
    DUSKNET_DISPATCH(local_average_pool)(pool, output_lines, x, y);
}

void average_pool(const Shape& input, Range pieces, const float* x, float* y) {
    DUSKNET_DISPATCH(average_pool)(input, pieces, x, y);
}

}  // namespace dusknet::cpu
#endif

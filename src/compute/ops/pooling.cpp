#include "compute/ops/pooling.h"

#include "compute/cpu/simd/pooling.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/windows.h"

namespace dusknet {
namespace {

SlidingWindow window_of(const PoolShape& pool) {
    return {pool.input, pool.output, pool.window};
}

struct MaxPool {
    SlidingWindow window;
    Index channels;
    const float* x;
    float* y;
    float* winners;

    bool can_pack() const {
        return all_suit_packs(x, y, winners);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        Pack<n> best;
        Pack<n> winner = -1;
        window.for_each_input_under(row, [&](Index pixel, int cell) {
            const Pack<n> values = load<n>(x + pixel * channels + channel);
            for (int i = 0; i < n; ++i) {
                if (winner.lanes[i] < 0 || values.lanes[i] > best.lanes[i]) {
                    best.lanes[i] = values.lanes[i];
                    winner.lanes[i] = static_cast<float>(cell);
                }
            }
        });
        store(y + row * channels + channel, best);
        if (winners != nullptr) {
            store(winners + row * channels + channel, winner);
        }
    }
};

/// Each input sums the gradients of the windows whose maximum it was, so no two threads write the
/// same value.
struct MaxPoolBackward {
    SlidingWindow window;
    Index channels;
    const float* winners;
    const float* dy;
    float* dx;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(winners, dy, dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index pixel, Index channel) const {
        Pack<n> sum;
        window.for_each_window_over(pixel, [&](Index row, int cell) {
            const auto if_won = [cell](float winner, float gradient) {
                return winner == static_cast<float>(cell) ? gradient : 0;
            };
            const Index at = row * channels + channel;
            sum = sum + each_lane(if_won, load<n>(winners + at), load<n>(dy + at));
        });
        add_or_store(dx + pixel * channels + channel, sum, accumulate);
    }
};

/// A pool, with what the sum of each of its windows is divided by.
struct MeanWindows {
    PoolShape pool;
    SlidingWindow window = window_of(pool);

    constexpr float divisor(Index row) const {
        const PixelGrid::Place place = window.output().place_of(row);
        return pool.divisor(place.y, place.x);
    }
};

struct LocalAveragePool {
    MeanWindows means;
    const float* x;
    float* y;

    bool can_pack() const {
        return all_suit_packs(x, y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const Index channels = means.pool.input.channels;
        Pack<n> sum;
        means.window.for_each_input_under(row, [&](Index pixel, int /*cell*/) {
            sum = sum + load<n>(x + pixel * channels + channel);
        });
        store(y + row * channels + channel, sum / means.divisor(row));
    }
};

struct LocalAveragePoolBackward {
    MeanWindows means;
    const float* dy;
    float* dx;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(dy, dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index pixel, Index channel) const {
        const Index channels = means.pool.input.channels;
        Pack<n> sum;
        means.window.for_each_window_over(pixel, [&](Index row, int /*cell*/) {
            sum = sum + load<n>(dy + row * channels + channel) / means.divisor(row);
        });
        add_or_store(dx + pixel * channels + channel, sum, accumulate);
    }
};

/// Has a sum down the pixels for each output, which is a channel of a sample.
struct AveragePool {
    Divisor channels;
    Index pixels;
    const float* x;
    float* y;

    bool can_pack() const {
        return all_suit_packs(channels.value(), x, y);
    }

    template <int n>
    DUSKNET_PORTABLE Pack<n> term(Index pixel, Index output) const {
        const auto [sample, channel] = channels.divide(output);
        return load<n>(x + (sample * pixels + pixel) * channels.value() + channel);
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index output, Pack<n> total) const {
        store(y + output, total / static_cast<float>(pixels));
    }
};

struct AveragePoolBackward {
    Index channels;
    Divisor pixels;
    const float* dy;
    float* dx;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(dy, dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const float share = 1 / static_cast<float>(pixels.value());
        const Pack<n> gradient = load<n>(dy + pixels.divide(row).quotient * channels + channel);
        add_or_store(dx + row * channels + channel, gradient * share, accumulate);
    }
};

}  // namespace

void max_pool(const PoolShape& pool, Index batch, Span x, Span y, Span winners) {
    const MaxPool op{window_of(pool), pool.input.channels, x.read(), y.overwrite(),
                     winners.overwrite()};
    const Shape& output = pool.output;
    if (y.device().gpu() == nullptr) {
        cpu::parallel_rows(
            batch * output.height, pool.input.width * output.channels,
            [&](Range lines) { cpu::max_pool(pool, lines, op.x, op.y, op.winners); });
        return;
    }
    for_each_pack(*y.device().gpu(), batch * output.pixels(), output.channels, op);
}

void max_pool_backward(const PoolShape& pool, Index batch, Span winners, Span dy,
                       const GradientTarget& dx) {
    const MaxPoolBackward op{window_of(pool), pool.input.channels, winners.read(),
                             dy.read(),       dx.open(),           dx.accumulate};
    const Shape& input = pool.input;
    if (dy.device().gpu() == nullptr) {
        cpu::parallel_rows(batch * input.height, input.width * input.channels, [&](Range lines) {
            cpu::max_pool_backward(pool, lines, op.winners, op.dy, op.dx, op.accumulate);
        });
        return;
    }
    for_each_pack(*dy.device().gpu(), batch * input.pixels(), input.channels, op);
}

void local_average_pool(const PoolShape& pool, Index batch, Span x, Span y) {
    const LocalAveragePool op{{pool}, x.read(), y.overwrite()};
    const Shape& output = pool.output;
    if (y.device().gpu() == nullptr) {
        cpu::parallel_rows(batch * output.height, pool.input.width * output.channels,
                           [&](Range lines) { cpu::local_average_pool(pool, lines, op.x, op.y); });
        return;
    }
    for_each_pack(*y.device().gpu(), batch * output.pixels(), output.channels, op);
}

void local_average_pool_backward(const PoolShape& pool, Index batch, Span dy,
                                 const GradientTarget& dx) {
    for_each_pack(dy.device(), batch * pool.input.pixels(), pool.input.channels,
                  LocalAveragePoolBackward{{pool}, dy.read(), dx.open(), dx.accumulate});
}

void average_pool(const Shape& input, Index batch, Span x, Span y) {
    const AveragePool op{Divisor(input.channels), input.pixels(), x.read(), y.overwrite()};
    if (y.device().gpu() == nullptr) {
        const Index pieces = batch * divide_up(input.channels, cpu::average_pool_piece);
        cpu::parallel_rows(pieces, input.pixels() * cpu::average_pool_piece,
                           [&](Range mine) { cpu::average_pool(input, mine, op.x, op.y); });
        return;
    }
    sum_down_channels(*y.device().gpu(), input.pixels(), batch * input.channels, op);
}

void average_pool_backward(const Shape& input, Index batch, Span dy, const GradientTarget& dx) {
    for_each_pack(dy.device(), batch * input.pixels(), input.channels,
                  AveragePoolBackward{input.channels, Divisor(input.pixels()), dy.read(), dx.open(),
                                      dx.accumulate});
}

}  // namespace dusknet

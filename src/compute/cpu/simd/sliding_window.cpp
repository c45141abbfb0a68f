#include "compute/cpu/simd/sliding_window.h"

#include "compute/cpu/simd/half_vectors.h"
#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// A scale, a shift, and a rectifier or ReLU6, for one vector of channels.
struct RegisterEpilogue {
    Vector scale;
    Vector shift;
    Vector slope;
    Activation activation;

    template <class Count>
    HWY_INLINE RegisterEpilogue(const RawEpilogue& epilogue, Index channel, Count count)
        : scale(epilogue.scale != nullptr ? load(epilogue.scale + channel, count) : splat(1)),
          shift(epilogue.shift != nullptr ? load(epilogue.shift + channel, count) : zero()),
          slope(splat(negative_slope(epilogue.activation))),
          activation(epilogue.activation) {}

    HWY_INLINE Vector operator()(Vector sum) const {
        const Vector x = hn::MulAdd(sum, scale, shift);
        if (activation == Activation::relu6) {
            return relu6(x);
        }
        return activation == Activation::relu ? relu(x) : rectify(x, slope);
    }
};

template <int stride>
struct Slider {
    static constexpr int rows = sliding_side + (sliding_lines - 1) * stride;  // that the lines read
    static constexpr int overlapping = divide_up(sliding_side, stride);       // windows on a column

    Vector weights[sliding_side][sliding_side];
    Vector sums[overlapping][sliding_lines];  // of the current window, and of those after it

    HWY_INLINE Slider(const float* first_weight, Index weight_stride) {
        for_tile<sliding_side, sliding_side>([&](int y, int x) DUSKNET_LAMBDA {
            weights[y][x] = load(first_weight + (y * sliding_side + x) * weight_stride);
        });
        for_tile<overlapping, sliding_lines>([&](int later, int line)
                                                 DUSKNET_LAMBDA { sums[later][line] = zero(); });
    }

    /// Adds the pixels at `offset` in each row, which are column `x` of the current window.
    template <class Count>
    HWY_INLINE void add_column(const float* const (&starts)[rows], Index offset, int x,
                               Count count) {
        for_tile<rows, 1>([&](int row, int) DUSKNET_LAMBDA {
            Vector value = load(starts[row] + offset, count);
            keep_in_register(value);
            for_tile<overlapping, sliding_lines>([&](int later, int line) DUSKNET_LAMBDA {
                const int tap_y = row - line * stride;
                const int tap_x = x - later * stride;
                if (tap_y >= 0 && tap_y < sliding_side && tap_x >= 0) {
                    sums[later][line] = hn::MulAdd(value, weights[tap_y][tap_x], sums[later][line]);
                }
            });
        });
    }

    HWY_INLINE void go_to_next_window() {
        for_tile<overlapping, sliding_lines>([&](int later, int line) DUSKNET_LAMBDA {
            sums[later][line] = later + 1 < overlapping ? sums[later + 1][line] : zero();
        });
    }
};

/// Computes the vector at `channel`. Each window adds only its last `stride` columns, so the loop
/// starts some windows before the line, to add the first window's others.
template <int stride, class Count>
HWY_INLINE void slide_vector(const SlidingWindow& window,
                             const float* const (&starts)[Slider<stride>::rows], Index channel,
                             Count count, const float*& upcoming) {
    const Patches& patches = window.patches;
    const RegisterEpilogue epilogue(window.target.epilogue, channel, count);
    Slider<stride> slider(window.weights + channel, window.weight_stride);
    for (Index i = 1 - Slider<stride>::overlapping; i < patches.count; ++i) {
        for_tile<stride, 1>([&](int k, int) DUSKNET_LAMBDA {
            const int x = sliding_side - stride + k;
            const Index column = i * stride + x - patches.columns.begin;
            if (column >= 0 && column < patches.columns.size()) {
                slider.add_column(starts, column * patches.pixel_stride + channel, x, count);
            }
        });
        if (i >= 0) {
            upcoming = prefetch(upcoming, sliding_lines * stride * stride * lanes);
            // The first line is stored last, so that it overwrites a second that is not wanted.
            float* output = window.target.data + i * window.target_step + channel;
            store(epilogue(slider.sums[0][1]), output + window.target_line_stride, count);
            store(epilogue(slider.sums[0][0]), output, count);
        }
        slider.go_to_next_window();
    }
}

/// `window` is a copy, or each store would make the compiler read it again.
template <int stride>
HWY_NOINLINE void slide(const SlidingWindow window) {
    constexpr int rows = Slider<stride>::rows;
    const Patches& patches = window.patches;
    const auto start_of = [&](Index row) DUSKNET_LAMBDA {
        return window.source + (patches.corner + row * patches.row_stride +
                                patches.columns.begin * patches.pixel_stride);
    };
    const Index wanted_rows = window.target_line_stride != 0 ? rows : sliding_side;
    const Index end = std::min(wanted_rows, patches.rows.end);
    const float* starts[rows];
    for_tile<rows, 1>([&](int row, int) DUSKNET_LAMBDA {
        const bool is_inside = row >= patches.rows.begin && row < end;
        starts[row] = is_inside ? start_of(row) : window.zeros;
    });
    // The rows that the next two lines add are fetched in memory order while these are computed.
    const float* upcoming = start_of(rows);
    for_each_vector(patches.channels, [&](Index channel, auto count) DUSKNET_LAMBDA {
        slide_vector<stride>(window, starts, channel, count, upcoming);
    });
}

}  // namespace

void slide_depthwise(const SlidingWindow& window) {
    (window.patches.stride == 2 ? slide<2> : slide<1>)(window);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void slide_depthwise(const SlidingWindow& window) {
    DUSKNET_DISPATCH_BY_WIDTH(slide_depthwise, window.patches.channels)(window);
}

}  // namespace dusknet::cpu
#endif

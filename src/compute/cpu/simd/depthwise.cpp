#include "compute/cpu/simd/depthwise.h"

#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// The neighbouring outputs of a tile. Two vectors of each, and a run's weights, fit in registers.
constexpr int tile_outputs = has_32_registers ? 7 : 4;

/// A run of the window that is not in the padding above or below the tensor.
template <int inputs>
struct RunInputs {
    Index first_weight;
    const float* pixels[inputs];  // that a tile reads; each is in the tensor or is the line's zeros
};

/// A tile, for runs of `length` pixels. Runs of one pixel share no loads, so they take any stride
/// and have 1 here.
template <int length, int stride>
struct Tile {
    static constexpr int inputs = (tile_outputs - 1) * stride + length;
    static_assert(sizeof(RunInputs<inputs>) <= depthwise_scratch_size(1) * sizeof(float));

    std::span<const RunInputs<inputs>> runs{};
    Index shift = 0;  // added to their pointers, so that tiles without padding can share those
    Index first = 0;
    Index outputs = tile_outputs;  // fewer at the end of a line

    /// Calls use(output, place in the run, value) for each product of a run and one vector, which
    /// is `v` vectors after channel `c`.
    template <class Count, class Use>
    HWY_INLINE void for_each_input(const RunInputs<inputs>& run, Index c, int v, Count count,
                                   const Use& use) const {
        for_tile<inputs, 1>([&](int i, int) DUSKNET_LAMBDA {
            Vector value = load(run.pixels[i] + (shift + c) + v * lanes, count);
            keep_in_register(value);
            for_tile<length, 1>([&](int k, int) DUSKNET_LAMBDA {
                if (i >= k && (i - k) % stride == 0 && (i - k) / stride < tile_outputs) {
                    use((i - k) / stride, k, value);
                }
            });
        });
    }
};

struct Correlate {
    const float* weights;
    Index weight_stride;
    Destination target;
    Index target_step;

    template <int vectors, int length, int stride, class Count>
    HWY_INLINE void run(const Tile<length, stride>& tile, Range channels, Count count,
                        const float*& upcoming) const {
        // Rows past the end of the line repeat the last one's offset, so that it overwrites them.
        Index offsets[tile_outputs];
        for_tile<tile_outputs, 1>([&](int i, int) DUSKNET_LAMBDA {
            offsets[i] = (tile.first + std::min<Index>(i, tile.outputs - 1)) * target_step;
        });
        for (Index c = channels.begin; c < channels.end; c += vectors * lanes) {
            upcoming = prefetch(upcoming, vectors * lanes * tile_outputs * stride * stride);
            Vector sums[tile_outputs][vectors];
            for_tile<tile_outputs, vectors>([&](int i, int v)
                                                DUSKNET_LAMBDA { sums[i][v] = zero(); });
            for (const auto& run : tile.runs) {
                const float* of_run = settled(weights + c + run.first_weight);
                for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
                    Vector factors[length];
                    for_tile<length, 1>([&](int k, int) DUSKNET_LAMBDA {
                        factors[k] = load(of_run + k * weight_stride + v * lanes);
                    });
                    tile.for_each_input(run, c, v, count,
                                        [&](int i, int k, Vector value) DUSKNET_LAMBDA {
                                            sums[i][v] = hn::MulAdd(value, factors[k], sums[i][v]);
                                        });
                });
            }
            store_tile(sums, target, offsets, c, count);
        }
    }
};

struct AddGradient {
    const float* dy;
    const float* zeros;
    Index channels;
    float* weight_gradient;

    template <int vectors, int length, int stride, class Count>
    HWY_INLINE void run(const Tile<length, stride>& tile, Range mine, Count count,
                        const float*& upcoming) const {
        const float* outputs[tile_outputs];
        for_tile<tile_outputs, 1>([&](int i, int) DUSKNET_LAMBDA {
            outputs[i] = i < tile.outputs ? dy + (tile.first + i) * channels : zeros;
        });
        for (Index c = mine.begin; c < mine.end; c += vectors * lanes) {
            upcoming = prefetch(upcoming, vectors * lanes * tile_outputs * stride * stride);
            Vector gradients[tile_outputs][vectors];
            for_tile<tile_outputs, vectors>([&](int i, int v) DUSKNET_LAMBDA {
                gradients[i][v] = load(outputs[i] + c + v * lanes, count);
            });
            for (const auto& run : tile.runs) {
                float* of_run = settled(weight_gradient + c + run.first_weight);
                for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
                    Vector sums[length];
                    for_tile<length, 1>([&](int k, int) DUSKNET_LAMBDA { sums[k] = zero(); });
                    tile.for_each_input(run, c, v, count,
                                        [&](int i, int k, Vector value) DUSKNET_LAMBDA {
                                            sums[k] = hn::MulAdd(value, gradients[i][v], sums[k]);
                                        });
                    for_tile<length, 1>([&](int k, int) DUSKNET_LAMBDA {
                        float* total = of_run + k * channels + v * lanes;
                        store(hn::Add(load(total, count), sums[k]), total, count);
                    });
                });
            }
        }
    }
};

/// Lists the inputs of the tile that starts at output `first`, in the line's scratch memory.
template <int inputs>
HWY_NOINLINE std::span<const RunInputs<inputs>> list_inputs(const DepthwiseLine& line, Index first,
                                                            Index spacing) {
    const Patches patches = line.patches;
    const Range inside = patches.columns_of(first);
    auto* const listed = reinterpret_cast<RunInputs<inputs>*>(line.scratch);
    size_t count = 0;
    Index first_weight = 0;
    for (const WindowCell run : line.runs) {
        if (run.y >= patches.rows.begin && run.y < patches.rows.end) {
            const Index row = patches.corner + first * patches.step + run.y * patches.row_stride;
            listed[count].first_weight = first_weight;
            for_tile<inputs, 1>([&](int i, int) DUSKNET_LAMBDA {
                const Index x = run.x + i * spacing;
                listed[count].pixels[i] = x >= inside.begin && x < inside.end
                                              ? line.source + (row + x * patches.pixel_stride)
                                              : line.zeros;
            });
            ++count;
        }
        first_weight += line.run_length * line.weight_stride;
    }
    return {listed, count};
}

template <int length, int stride, class Kernel>
HWY_NOINLINE void run_line(const DepthwiseLine& line, const Kernel kernel) {
    const Patches patches = line.patches;
    const WindowCell last_run = line.runs.empty() ? WindowCell{} : line.runs.back();
    const Index spacing = length == 1 ? patches.stride : 1;
    const Index in_pairs = patches.channels / (2 * lanes) * 2 * lanes;
    // The rows that the next line adds are fetched in memory order while this one is computed.
    const float* upcoming = line.source + (patches.corner + (last_run.y + 1) * patches.row_stride);
    Tile<length, stride> tile;
    for (bool last_was_inside = false; tile.first < patches.count; tile.first += tile_outputs) {
        const Range columns = patches.columns_of(tile.first);
        const bool is_inside =
            columns.begin <= 0 && last_run.x + (tile.inputs - 1) * spacing < columns.end;
        if (is_inside && last_was_inside) {
            tile.shift += tile_outputs * patches.step;
        } else {
            tile.runs = list_inputs<Tile<length, stride>::inputs>(line, tile.first, spacing);
            tile.shift = 0;
        }
        last_was_inside = is_inside;
        tile.outputs = std::min<Index>(tile_outputs, patches.count - tile.first);

        kernel.template run<2>(tile, {0, in_pairs}, AllLanes{}, upcoming);
        Index c = in_pairs;
        if (!masks_are_free && c + lanes <= patches.channels) {
            kernel.template run<1>(tile, {c, c + lanes}, AllLanes{}, upcoming);
            c += lanes;
        }
        for (; c < patches.channels; c += lanes) {
            const Index count = std::min(lanes, patches.channels - c);
            kernel.template run<1>(tile, {c, c + count}, count, upcoming);
        }
    }
}

template <class Kernel>
void run(const DepthwiseLine& line, const Kernel& kernel) {
    const bool strided = line.patches.stride == 2;
    if (line.run_length == 3) {
        (strided ? run_line<3, 2, Kernel> : run_line<3, 1, Kernel>)(line, kernel);
    } else if (line.run_length == 5) {
        (strided ? run_line<5, 2, Kernel> : run_line<5, 1, Kernel>)(line, kernel);
    } else {
        run_line<1, 1>(line, kernel);
    }
}

}  // namespace

void correlate_depthwise(const DepthwiseLine& line, const float* weights, const Destination& target,
                         Index target_step) {
    run(line, Correlate{weights, line.weight_stride, target, target_step});
}

void add_depthwise_gradient(const DepthwiseLine& line, const float* dy, float* weight_gradient) {
    run(line, AddGradient{dy, line.zeros, line.weight_stride, weight_gradient});
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void correlate_depthwise(const DepthwiseLine& line, const float* weights, const Destination& target,
                         Index target_step) {
    DUSKNET_DISPATCH(correlate_depthwise)(line, weights, target, target_step);
}

void add_depthwise_gradient(const DepthwiseLine& line, const float* dy, float* weight_gradient) {
    DUSKNET_DISPATCH(add_depthwise_gradient)(line, dy, weight_gradient);
}

}  // namespace dusknet::cpu
#endif

#include "compute/ops/rearrange.h"

#include "compute/cpu/simd/rows.h"
#include "compute/launch/pack_kernels.h"
#include "compute/step_state.h"

namespace dusknet {
namespace {

/// Blocks, for kernels.
struct BlockGrids {
    PixelGrid small;
    PixelGrid large;
    Divisor stride;
    Index channels;
    float scale;

    explicit BlockGrids(const Blocks& blocks)
        : small(blocks.small),
          large(blocks.large()),
          stride(blocks.stride),
          channels(blocks.small.channels),
          scale(blocks.scale) {}
};

struct RepeatPixels {
    BlockGrids grids;
    const float* small;
    float* large;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(small, large);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const PixelGrid::Place at = grids.large.place_of(row);
        const Index from = grids.small.row_of(
            {at.sample, grids.stride.divide(at.y).quotient, grids.stride.divide(at.x).quotient});
        add_or_store(large + row * grids.channels + channel,
                     grids.scale * load<n>(small + from * grids.channels + channel), accumulate);
    }
};

struct SumBlocks {
    BlockGrids grids;
    const float* large;
    float* small;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(large, small);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const PixelGrid::Place at = grids.small.place_of(row);
        const int stride = grids.stride.value();
        Pack<n> sum;
        for (int y = at.y * stride; y < (at.y + 1) * stride; ++y) {
            for (int x = at.x * stride; x < (at.x + 1) * stride; ++x) {
                sum = sum + load<n>(large + grids.large.row_of({at.sample, y, x}) * grids.channels +
                                    channel);
            }
        }
        add_or_store(small + row * grids.channels + channel, grids.scale * sum, accumulate);
    }
};

/// Runs once for each output value. Inputs and outputs correspond one to one, so the same mapping
/// serves both directions and no two threads write the same value.
struct MoveToDepth {
    SpaceToDepth shapes;
    bool backward;
    const float* from;
    float* to;
    bool accumulate;

    /// Maps an index in the output to one in the input. Both count in [channel][y][x] order.
    constexpr Index source_of(Index place) const {
        const Shape& view = shapes.view;
        const Index stride = shapes.stride;
        const Index width = view.width / stride;
        const Index height = view.height / stride;
        const Index plane = place / (height * width);
        const Index in_block = plane / view.channels;
        const Index y = place / width % height * stride + in_block / stride;
        const Index x = place % width * stride + in_block % stride;
        return (plane % view.channels * view.height + y) * view.width + x;
    }

    /// Like source_of(), for offsets in one sample's memory.
    constexpr Index source_in_memory(Index pixel, Index channel) const {
        return shapes.input.position_of(source_of(channel * shapes.output.pixels() + pixel));
    }

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const Index pixels = shapes.output.pixels();
        const Index output = row * shapes.output.channels + channel;
        const Index input =
            row / pixels * shapes.input.size() + source_in_memory(row % pixels, channel);
        add_or_set(to[backward ? input : output], from[backward ? output : input], accumulate);
    }
};

/// A CPU looks the sources up, since working them out takes many divisions.
void move_to_depth(Device& device, Index batch, const MoveToDepth& op,
                   const ReorgSources& sources) {
    const Shape& output = op.shapes.output;
    if (Gpu* gpu = device.gpu()) {
        for_each_cell(*gpu, batch * output.pixels(), output.channels, op);
        return;
    }
    cpu::parallel_rows(batch * output.pixels(), output.channels, [&](Range rows) {
        const auto [shapes, backward, from, to, accumulate] = op;
        const Index channels = output.channels;
        for (Index row = rows.begin; row < rows.end; ++row) {
            const Index sample_start = row / output.pixels() * output.size();
            const std::int32_t* of_pixel = &sources[row % output.pixels() * channels];
            for (Index c = 0; c < channels; ++c) {
                const Index in_input = sample_start + of_pixel[c];
                const Index in_output = row * channels + c;
                add_or_set(to[backward ? in_input : in_output],
                           from[backward ? in_output : in_input], accumulate);
            }
        }
    });
}

struct ShuffleChannels {
    Index channels;
    Divisor groups;
    Index group_channels;
    const float* x;
    float* y;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const auto [in_group, group] = groups.divide(channel);
        const Index source = group * group_channels + in_group;
        add_or_set(y[row * channels + channel], x[row * channels + source], accumulate);
    }
};

/// The position of one sample's crop.
struct Cut {
    Index top;
    Index left;
    bool mirrored;
};

DUSKNET_PORTABLE Cut cut_of(const Cropping& cropping, const float* step_state, Index sample) {
    const Index spare_rows = cropping.input.height - cropping.output.height;
    const Index spare_columns = cropping.input.width - cropping.output.width;
    if (step_state == nullptr) {
        return {spare_rows / 2, spare_columns / 2, false};
    }
    const Random random = StepState::load(step_state)
                              .random.stream(cropping.layer)
                              .stream(cropping.first_sample + sample);
    return {random.below(spare_rows + 1, 0), random.below(spare_columns + 1, 1),
            cropping.mirrors && random.below(2, 2) == 1};
}

struct Crop {
    Cropping cropping;
    const float* step_state;
    const float* x;
    float* y;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const Pixel out = pixel_at(cropping.output, row);
        const Cut cut = cut_of(cropping, step_state, out.sample);
        const Index across = cut.mirrored ? cropping.output.width - 1 - out.x : out.x;
        const Index from =
            offset_of(cropping.input, {out.sample, cut.top + out.y, cut.left + across});
        y[row * cropping.output.channels + channel] =
            cropping.scale * x[from + channel] + cropping.shift;
    }
};

struct CropBackward {
    Cropping cropping;
    const float* step_state;
    const float* dy;
    float* dx;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const Shape& output = cropping.output;
        const Pixel in = pixel_at(cropping.input, row);
        const Cut cut = cut_of(cropping, step_state, in.sample);
        const Index y = in.y - cut.top;
        const Index x = cut.mirrored ? output.width - 1 - (in.x - cut.left) : in.x - cut.left;
        const bool inside = y >= 0 && y < output.height && x >= 0 && x < output.width;
        const float gradient = inside ? dy[offset_of(output, {in.sample, y, x}) + channel] : 0;
        add_or_set(dx[row * output.channels + channel], cropping.scale * gradient, accumulate);
    }
};

}  // namespace

void repeat_pixels(const Blocks& blocks, Index batch, Span small, const GradientTarget& large) {
    for_each_pack(small.device(), batch * blocks.large().pixels(), blocks.small.channels,
                  RepeatPixels{BlockGrids(blocks), small.read(), large.open(), large.accumulate});
}

void sum_blocks(const Blocks& blocks, Index batch, Span large, const GradientTarget& small) {
    for_each_pack(large.device(), batch * blocks.small.pixels(), blocks.small.channels,
                  SumBlocks{BlockGrids(blocks), large.read(), small.open(), small.accumulate});
}

ReorgSources list_sources(const SpaceToDepth& shapes, Device& device, bool goes_back) {
    if (device.gpu() != nullptr || (shapes.view == shapes.input && !goes_back)) {
        return {};
    }
    const MoveToDepth mapping{shapes, false, nullptr, nullptr, false};
    ReorgSources sources;
    sources.reserve(shapes.output.size());
    for (Index pixel = 0; pixel < shapes.output.pixels(); ++pixel) {
        for (Index channel = 0; channel < shapes.output.channels; ++channel) {
            sources.push_back(static_cast<std::int32_t>(mapping.source_in_memory(pixel, channel)));
        }
    }
    return sources;
}

void space_to_depth(const SpaceToDepth& shapes, const ReorgSources& sources, Index batch, Span x,
                    Span y) {
    if (y.device().gpu() == nullptr && shapes.view == shapes.input) {
        // Each row of a block is then consecutive in memory, before and after.
        const Shape& output = shapes.output;
        const Index run = shapes.stride * shapes.input.channels;
        const float* from = x.read();
        float* to = y.overwrite();
        cpu::parallel_rows(batch * shapes.input.height, output.width * run, [&](Range lines) {
            for (Index line = lines.begin; line < lines.end; ++line) {
                const Index first = line / shapes.stride * output.width * output.channels;
                cpu::copy_rows({0, output.width}, run, from + line * output.width * run, run,
                               to + first + line % shapes.stride * run, output.channels);
            }
        });
        return;
    }
    move_to_depth(y.device(), batch, MoveToDepth{shapes, false, x.read(), y.overwrite(), false},
                  sources);
}

void space_to_depth_backward(const SpaceToDepth& shapes, const ReorgSources& sources, Index batch,
                             Span dy, const GradientTarget& dx) {
    move_to_depth(dy.device(), batch,
                  MoveToDepth{shapes, true, dy.read(), dx.open(), dx.accumulate}, sources);
}

void shuffle_channels(Index pixels, Index channels, Index groups, Span x, const GradientTarget& y) {
    const ShuffleChannels op{channels, Divisor(groups), channels / groups,
                             x.read(), y.open(),        y.accumulate};
    if (x.device().gpu() == nullptr) {
        cpu::parallel_rows(pixels, channels, [&](Range rows) {
            cpu::shuffle_rows(rows, channels, groups, op.x, op.y, op.accumulate);
        });
        return;
    }
    for_each_cell(*x.device().gpu(), pixels, channels, op);
}

void crop(const Cropping& cropping, Span step_state, Index batch, Span x, Span y) {
    for_each_cell(y.device(), batch * cropping.output.pixels(), cropping.output.channels,
                  Crop{cropping, step_state.read(), x.read(), y.overwrite()});
}

void crop_backward(const Cropping& cropping, Span step_state, Index batch, Span dy,
                   const GradientTarget& dx) {
    for_each_cell(dy.device(), batch * cropping.input.pixels(), cropping.input.channels,
                  CropBackward{cropping, step_state.read(), dy.read(), dx.open(), dx.accumulate});
}

}  // namespace dusknet

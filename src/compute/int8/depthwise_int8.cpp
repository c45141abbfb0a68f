// Depthwise int8 convolution. Every CPU can multiply two pairs of 16-bit integers and add the two
// products into 32 bits. So each row of the input is first rewritten as pairs of neighbouring
// pixels, and then one instruction takes two cells of the window.

#include <numeric>

#include "compute/cpu/simd/bytes.h"
#include "compute/int8/int8_convolution.h"

namespace dusknet {
namespace {

class DepthwiseInt8 final : public Int8Convolution {
public:
    DepthwiseInt8(const ConvolutionShape& shape, Index batch, const QuantizedWeights& weights,
                  Coding input)
        : Int8Convolution(shape, batch, weights, input),
          pairs_in_row_(divide_up(shape.window.x.size, 2)),
          spacing_(std::gcd(shape.window.x.stride, 2 * shape.window.x.dilation)),
          padding_(cpu::sums_stride, static_cast<std::uint8_t>(input.zero_point)) {}

    std::string_view kernel_name() const override {
        return "int8 depthwise";
    }

private:
    Index pairs() const {
        return shape_.window.y.size * pairs_in_row_;
    }

    /// The pairs that a row needs for so many outputs.
    Index pairs_under(Index outputs) const {
        const WindowAxis& x = shape_.window.x;
        return ((outputs - 1) * x.stride + (pairs_in_row_ - 1) * 2 * x.dilation) / spacing_ + 1;
    }

    Index padded_outputs() const {
        return round_up(correlation_.source.width, cpu::paired_tile_outputs);
    }

    /// It holds a line's sums, a ring of the paired rows under the window, and their offsets.
    Index scratch_size() const override {
        const Index ring = shape_.window.y.extent() * pairs_under(padded_outputs());
        return (padded_outputs() + ring) * cpu::sums_stride + pairs();
    }

    Index packed_bytes_per_filter() const override {
        return pairs() * 4;
    }

    /// Each panel is [pair][channel][2] in 16 bits.
    void pack_filter(Index filter, std::int8_t* packed) const override {
        const Index column = filter % cpu::sums_stride;
        const Index width = shape_.window.x.size;
        auto* panel =
            reinterpret_cast<std::int16_t*>(packed + (filter - column) * packed_bytes_per_filter());
        for (Index cell = 0; cell < shape_.fan_in(); ++cell) {
            const Index pair = cell / width * pairs_in_row_ + cell % width / 2;
            panel[(pair * cpu::sums_stride + column) * 2 + cell % width % 2] =
                std::int16_t{weights_.values[filter * shape_.fan_in() + cell]};
        }
    }

    void compute(const BandPanel& piece) const override {
        const cpu::WindowGrid& grid = correlation_.source;
        const Window& window = shape_.window;
        const Index width = cpu::paired_width(piece.channels.size());
        const Index row_size = pairs_under(padded_outputs()) * width;
        const Index ring_rows = window.y.extent();
        auto* const sums = reinterpret_cast<std::int32_t*>(piece.scratch);
        std::int32_t* const ring = sums + padded_outputs() * cpu::sums_stride;
        std::int32_t* const offsets = ring + ring_rows * row_size;
        cpu::RowPairing pairing{.columns = {-grid.left, grid.tensor.width - grid.left},
                                .pixel_stride = grid.tensor.channels,
                                .padding = padding_.data(),
                                .count = pairs_under(grid.width),
                                .spacing = spacing_,
                                .gap = window.x.dilation,
                                .width = width};
        const cpu::PairedLine sums_of_line{
            .rows = ring,
            .offsets = {offsets, static_cast<size_t>(pairs())},
            .step = window.x.stride / spacing_ * width,
            .outputs = grid.width,
            .width = width,
            .start = piece.starts + piece.channels.begin,
            .weights = reinterpret_cast<const std::int32_t*>(
                piece.weights + piece.channels.begin * packed_bytes_per_filter()),
            .sums = sums};

        // Rows are counted from the top of the padding. Those before this one are in the ring.
        Index paired = 0;
        for (Index line = piece.band.begin; line < piece.band.end; ++line) {
            const Index top = line % grid.height * window.y.stride;
            const std::uint8_t* image = piece.x + line / grid.height * grid.tensor.size();
            for (paired = top == 0 ? 0 : std::max(paired, top); paired < top + ring_rows;
                 ++paired) {
                const Index y = paired + grid.top;
                pairing.row = y >= 0 && y < grid.tensor.height
                                  ? image + offset_of(grid.tensor, {0, y, 0}) + piece.channels.begin
                                  : nullptr;
                cpu::pair_pixels(pairing, ring + paired % ring_rows * row_size);
            }
            std::int32_t* offset = offsets;
            for (Index y = 0; y < window.y.size; ++y) {
                const Index row = (top + y * window.y.dilation) % ring_rows * row_size;
                for (Index pair = 0; pair < pairs_in_row_; ++pair) {
                    *offset++ = static_cast<std::int32_t>(row + pair * pair_step_ * width);
                }
            }
            cpu::correlate_pairs(sums_of_line);
            finish(piece, (line - piece.band.begin) * grid.width, grid.width, sums);
        }
    }

    Index pairs_in_row_;  // of the window
    Index spacing_;       // in pixels: no window has a pair that starts in between
    Index pair_step_ = 2 * shape_.window.x.dilation / spacing_;  // from one of those to the next
    std::vector<std::uint8_t> padding_;                          // a pixel of it
};

}  // namespace

std::unique_ptr<Int8Convolution> plan_depthwise_int8(const ConvolutionShape& shape, Index batch,
                                                     const QuantizedWeights& weights,
                                                     Coding input) {
    return std::make_unique<DepthwiseInt8>(shape, batch, weights, input);
}

}  // namespace dusknet

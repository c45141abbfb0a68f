// int8 convolution as an implicit GEMM, like the float one in cpu/convolution/direct.cpp.

#include "compute/int8/int8_convolution.h"

namespace dusknet {
namespace {

class DirectInt8 final : public Int8Convolution {
public:
    DirectInt8(const ConvolutionShape& shape, Index batch, const QuantizedWeights& weights,
               Coding input, const cpu::DotKernel& kernel)
        : Int8Convolution(shape, batch, weights, input),
          kernel_(kernel),
          source_(correlation_.source, partition_.max_band_lines()),
          run_length_(run_length_of(shape)),
          padded_run_length_(round_up(run_length_, kernel.depth_unit)) {
        const Index taps_in_run = run_length_ / shape.input.channels;
        for (Index i = 0; i < std::ssize(correlation_.taps); i += taps_in_run) {
            runs_.push_back(source_.tap_offset(correlation_.taps[i]));
        }
    }

    std::string_view kernel_name() const override {
        return kernel_.name;
    }

private:
    /// The rows whose sums are formed before they are requantized.
    Index most_rows() const {
        constexpr Index fitting_l1_cache = 60;
        return round_up(fitting_l1_cache, kernel_.rows);
    }

    Index sums_size() const {
        return most_rows() * cpu::sums_stride;
    }

    /// It holds the sums, and then the padded band.
    Index scratch_size() const override {
        return sums_size() + floats_for_bytes(source_.scratch_size());
    }

    std::uint8_t* band_in(float* scratch) const {
        return reinterpret_cast<std::uint8_t*>(scratch + sums_size());
    }

    Index packed_bytes_per_filter() const override {
        return std::ssize(runs_) * padded_run_length_;
    }

    std::int32_t input_offset() const override {
        return kernel_.input_offset;
    }

    /// Each of the kernel's panels is [step][column][4]. A run's padding has weights of zero, so it
    /// does not matter what the kernel reads there.
    void pack_filter(Index filter, std::int8_t* packed) const override {
        const Index column = filter % kernel_.columns;
        const std::int8_t* from = &weights_.values[filter * shape_.fan_in()];
        std::int8_t* to =
            packed + (filter - column) * packed_bytes_per_filter() + column * step_values;
        for (size_t run = 0; run < runs_.size(); ++run) {
            for (Index k = 0; k < run_length_; ++k) {
                to[k / step_values * step_values * kernel_.columns + k % step_values] = *from++;
            }
            to += padded_run_length_ * kernel_.columns;
        }
    }

    void prepare_band(const std::uint8_t* x, Range band, float* scratch) const override {
        source_.prepare(x, band, band_in(scratch), static_cast<std::uint8_t>(input_.zero_point));
    }

    void compute(const BandPanel& piece) const override {
        auto* const sums = reinterpret_cast<std::int32_t*>(piece.scratch);
        const std::uint8_t* corner = source_.corner(piece.x, piece.band, band_in(piece.scratch));
        const cpu::Offsets cells = source_.cells();
        const Index pixels = piece.band.size() * correlation_.source.width;
        const Index rows = round_up(even_piece(pixels, most_rows()), kernel_.rows);
        for (Index first = 0; first < pixels; first += rows) {
            cpu::DotProduct product{
                .rows = std::min(rows, pixels - first),
                .a = corner + first * cells.stride,
                .a_rows = {cells.stride, cells.table != nullptr ? cells.table + first : nullptr},
                .a_runs = runs_,
                .run_length = padded_run_length_};
            for (Index filter = piece.channels.begin; filter < piece.channels.end;
                 filter += kernel_.columns) {
                product.start = piece.starts + filter;
                product.b = piece.weights + filter * packed_bytes_per_filter();
                product.sums = sums + (filter - piece.channels.begin);
                kernel_.multiply(product);
            }
            finish(piece, first, product.rows, sums);
        }
    }

    cpu::DotKernel kernel_;
    cpu::BandAccess source_;
    Index run_length_;
    Index padded_run_length_;
    std::vector<Index> runs_;
};

}  // namespace

std::unique_ptr<Int8Convolution> plan_direct_int8(const ConvolutionShape& shape, Index batch,
                                                  const QuantizedWeights& weights, Coding input,
                                                  const cpu::DotKernel& kernel) {
    return std::make_unique<DirectInt8>(shape, batch, weights, input, kernel);
}

}  // namespace dusknet

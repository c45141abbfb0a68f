#pragma once

#include <memory>

#include "compute/cpu/convolution/work_partition.h"
#include "compute/int8/dot_kernels.h"
#include "compute/int8/ops.h"
#include "compute/int8/quantized_weights.h"

namespace dusknet {

/// A convolution's forward pass in 8-bit integers, on the CPU. It divides its work as the float
/// ones do. A subclass forms the exact 32-bit sums for a panel of a band, a few rows at a time, and
/// those are requantized while they are in the L1 cache.
class Int8Convolution {
public:
    /// The weights must outlive it. `kernel` is for tests; by default it takes the fastest.
    static std::unique_ptr<Int8Convolution> plan(const ConvolutionShape& shape, Index batch,
                                                 const QuantizedWeights& weights, Coding input,
                                                 const std::optional<cpu::DotKernel>& kernel = {});

    virtual ~Int8Convolution() = default;

    virtual std::string_view kernel_name() const = 0;

    // In floats.
    Index packed_size() const;
    Index workspace_size() const;

    /// Arranges the weights for the kernel, and derives each filter's factor for this epilogue.
    void pack(const CodedEpilogue& epilogue, Span packed) const;

    /// If x holds floats, they are quantized first.
    void forward(Index batch, CodedSpan x, Span packed, const CodedEpilogue& epilogue,
                 Span workspace) const;

protected:
    /// The arguments of compute().
    struct BandPanel {
        Range band;
        Range channels;
        const std::uint8_t* x;
        const std::int32_t* starts;  // of the sums, for all filters
        const std::int8_t* weights;  // packed, for all filters
        const cpu::Requantization& output;
        float* scratch;
    };

    Int8Convolution(const ConvolutionShape& shape, Index batch, const QuantizedWeights& weights,
                    Coding input);

    /// The filters, rounded up to whole panels.
    Index padded_filters() const {
        return round_up(shape_.output.channels, cpu::sums_stride);
    }

    virtual Index packed_bytes_per_filter() const = 0;
    virtual Index scratch_size() const = 0;

    /// What the kernel subtracts from each input.
    virtual std::int32_t input_offset() const {
        return 0;
    }

    /// Into memory that is all zeros.
    virtual void pack_filter(Index filter, std::int8_t* packed) const = 0;

    /// Does the work that a band's panels share.
    virtual void prepare_band(const std::uint8_t* /*x*/, Range /*band*/, float* /*scratch*/) const {
    }

    virtual void compute(const BandPanel& piece) const = 0;

    /// Takes the sums of `pixels` pixels of the band, from its pixel `first` on, to the output.
    void finish(const BandPanel& piece, Index first, Index pixels, const std::int32_t* sums) const;

    ConvolutionShape shape_;
    const QuantizedWeights& weights_;
    Coding input_;
    cpu::Correlation correlation_;
    cpu::WorkPartition partition_;

private:
    Index input_floats_;  // for an input that has to be quantized
};

// Each is in a file of its own.
std::unique_ptr<Int8Convolution> plan_direct_int8(const ConvolutionShape& shape, Index batch,
                                                  const QuantizedWeights& weights, Coding input,
                                                  const cpu::DotKernel& kernel);
std::unique_ptr<Int8Convolution> plan_depthwise_int8(const ConvolutionShape& shape, Index batch,
                                                     const QuantizedWeights& weights, Coding input);

}  // namespace dusknet

#pragma once

// The CPU's sums over rows, for ops/epilogue.h, ops/normalization.h and ops/layer_norm.h. Each sees
// a tensor as a matrix of pixels (rows) by channels, and runs a kernel from simd/ on each thread's
// share of the rows.

#include "compute/cpu/simd/channels.h"
#include "compute/cpu/simd/layer_norm.h"

namespace dusknet::cpu {

/// Two running sums for each channel, in double precision, kept in a workspace. Each part of the
/// rows has its own. The parts are added in a fixed order, so the result does not depend on which
/// thread finishes first.
class ChannelSums {
public:
    /// The size of the workspace. Each of the two sums is a double, which takes two floats.
    static Index floats(Index parts, Index channels) {
        return parts * 2 * 2 * aligned(channels);
    }

    ChannelSums(float* workspace, Index parts, Index channels)
        : sums_(reinterpret_cast<double*>(workspace)), parts_(parts), channels_(channels) {}

    /// Returns one part's sums, after clearing those of the channels in `columns`.
    Totals start(Index part, Range columns) const;

    /// Adds up the parts, and writes the result as [2][channels].
    void write_totals(float* totals) const;

    /// Writes each channel's mean and biased variance, given that the sums are those of x and of
    /// x^2 over `rows` rows.
    void write_moments(Index rows, float* mean, float* variance) const;

private:
    Totals of_part(Index part) const;
    Totals combine() const;

    double* sums_;  // [parts][2][aligned channels]
    Index parts_;
    Index channels_;
};

void measure_moments(Index rows, Index channels, const float* x, float* mean, float* variance,
                     float* workspace);

void epilogue_backward(Index rows, Index channels, const RawEpilogueBackward& op, float* sums,
                       float* workspace);

void layer_norm_backward(Index rows, const RawLayerNormBackward& op, float* sums, float* workspace);

}  // namespace dusknet::cpu

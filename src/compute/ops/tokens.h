#pragma once

// Ops on sequences, which are [sample][token][channel].

#include "compute/buffer.h"

namespace dusknet {

/// Where each sample's short sequence lies within its long one.
struct Subsequence {
    Index channels;
    Index tokens;  // of the long one
    Range part;

    constexpr Index whole_size() const {
        return tokens * channels;
    }

    constexpr Index part_size() const {
        return part.size() * channels;
    }
};

/// Copies the part out of each long sequence.
void take_tokens(const Subsequence& place, Index batch, Span whole, const GradientTarget& part);

/// Adds each short sequence to its place. Unless `whole` accumulates, it counts as zero before.
void add_tokens(const Subsequence& place, Index batch, Span part, const GradientTarget& whole);

/// Gives each sample the long sequence `table`, with its own short one added in its place.
void add_to_positions(const Subsequence& place, Index batch, Span part, Span table, Span whole);

/// Sums the rows of a matrix.
void sum_samples(Index batch, Index sample_size, Span x, const GradientTarget& sum);

}  // namespace dusknet

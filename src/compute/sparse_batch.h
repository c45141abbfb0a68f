#pragma once

// How sparse samples travel in a batch. They differ in length, so the batch does not hold their
// values, but where to find them. Batches are then filled, queued and cut into passes in the same
// way whatever their input is.

#include <cstring>
#include <vector>

#include "compute/buffer.h"
#include "compute/sparse_view.h"

namespace dusknet {

/// A row of a matrix in host memory, which must outlive the batch.
struct SparseSample {
    const SparseView* matrix;
    Index row;

    /// The room that it takes in a batch.
    static constexpr Index floats = 4;

    void store(float* memory) const {
        std::memcpy(memory, this, sizeof(SparseSample));
    }

    static SparseSample load(const float* memory) {
        SparseSample sample{};
        std::memcpy(&sample, memory, sizeof sample);
        return sample;
    }
};

static_assert(sizeof(SparseSample) <= bytes_of(SparseSample::floats));

/// Sees the sparse samples of a batch as one matrix.
class SparseBatch {
public:
    explicit SparseBatch(Index most_samples = 0) : rows_(most_samples) {}

    /// The samples must be rows of the same matrix. The view is valid until the next call.
    SparseView view(Span input, Index samples) {
        const float* stored = input.on(host()).read();
        SparseView view;
        for (Index i = 0; i < samples; ++i) {
            const SparseSample sample = SparseSample::load(stored + i * SparseSample::floats);
            view = *sample.matrix;
            rows_[i] = sample.row;
        }
        view.rows = samples;
        view.chosen = rows_.data();
        return view;
    }

private:
    std::vector<Index> rows_;
};

}  // namespace dusknet

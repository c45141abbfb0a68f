#pragma once

// The micro-kernel under gemm and every convolution but the depthwise one.

#include <array>
#include <utility>

#include "compute/cpu/simd/destination.h"

namespace dusknet::cpu {

/// The sizes that the instruction set in use works in.
struct TileShape {
    Index lanes;        // floats in a vector
    Index panel_width;  // the most columns that one Product may have
    Index rows;         // in a register tile that is a whole panel wide
};

TileShape tile_shape();

/// Memory that will be used soon.
struct Upcoming {
    const float* data = nullptr;
    Index floats = 0;
};

/// What a kernel should fetch into the cache while it computes, most urgent first. It fetches one
/// line at each step of the depth, which is about as fast as memory delivers.
struct Prefetch {
    Upcoming weights;
    std::array<Upcoming, 3> tensors;

    /// The next `floats` to fetch, or null.
    const float* take(Index floats) {
        Upcoming* next = &weights;
        for (Upcoming& tensor : tensors) {
            next = next->floats > 0 ? next : &tensor;
        }
        if (next->floats <= 0) {
            return nullptr;
        }
        next->floats -= floats;
        return std::exchange(next->data, next->data + floats);
    }
};

/// A matrix times one panel of columns.
///
/// The left matrix is read where it lies. Its depth is a list of runs, such as the rows of a
/// convolution's window: element k of run s in row i is a[a_rows[i] + a_runs[s] + k * a_step].
/// The panel has one row for each of those elements, readable to a whole number of vectors.
struct Product {
    Index rows = 0;
    Index columns = 0;
    Index runs = 1;
    Index run_length = 0;

    const float* a = nullptr;
    Offsets a_rows{};
    Offsets a_runs{};
    Index a_step = 1;

    const float* b = nullptr;
    Index b_stride = 0;

    Destination c{};
    Offsets c_rows{};

    Prefetch* prefetch = nullptr;

    bool paired = false;  // whether each element of both operands is a pair of bf16; see pairs.h
};

void multiply(const Product& product);

/// The depth at which a panel still leaves room in the L2 cache for the rows that pass over it.
constexpr Index panel_depth = 1024;

/// Like multiply(), but takes a deep panel in pieces of panel_depth.
void multiply_in_blocks(const Product& product);

}  // namespace dusknet::cpu

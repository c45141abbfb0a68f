#pragma once

// What each thread of a GPU does with a functor. There are two kinds of kernel. Both compile for
// the host too, so the plain device and the tests' simulated GPU run this very code.
//
// A kernel's threads come in blocks. Each is called as kernel(block, thread, phase, shared) for
// each phase in turn, and `shared` has a Shared for each thread of its block.

#include "compute/gpu/gpu.h"
#include "compute/launch/divisor.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// A thread for each cell of a rectangle within a grid.
template <class Functor>
struct CellKernel {
    using Shared = void;
    static constexpr int phases = 1;

    Functor functor;
    Index first_row;
    Index first_column;
    Divisor columns;
    unsigned cells;

    Index blocks() const {
        return divide_up(cells, block_threads);
    }

    DUSKNET_PORTABLE void operator()(unsigned block, unsigned thread, int /*phase*/,
                                     Shared* /*shared*/) const {
        const unsigned cell = block * block_threads + thread;
        if (cell < cells) {
            const auto [row, column] = columns.divide(cell);
            functor(first_row + row, first_column + column);
        }
    }
};

/// What lies side by side in memory, and so what neighbouring threads should take.
enum class Neighbours { terms, results };

/// A team of threads for each result. In the first phase each member combines every so many terms.
/// In each later one, half of the members take in the totals of the other half. The order is fixed,
/// so results repeat exactly.
template <class Functor>
struct ReductionKernel {
    using Shared = typename Functor::Value;
    static constexpr int block_bits = bits_for(block_threads);

    Functor functor;
    Index results;
    Index terms;  // of each result
    Neighbours neighbours;
    int team_bits;  // a team has 2^team_bits members
    int phases = team_bits + 1;

    Index blocks() const {
        return divide_up(results, block_threads >> team_bits);
    }

    DUSKNET_PORTABLE void operator()(unsigned block, unsigned thread, int phase,
                                     Shared* totals) const {
        const unsigned members = 1U << team_bits;
        const unsigned teams = block_threads >> team_bits;
        const bool interleaved = neighbours == Neighbours::results;
        const unsigned team = interleaved ? thread & (teams - 1) : thread >> team_bits;
        const unsigned member =
            interleaved ? thread >> (block_bits - team_bits) : thread & (members - 1);
        const Index result = Index{block} * teams + team;
        if (result >= results) {
            return;
        }
        if (phase == 0) {
            Shared total{};
            for (Index i = member; i < terms; i += members) {
                total = Shared::combine(total, functor.term(result, i));
            }
            totals[thread] = total;
        } else if (const unsigned half = members >> phase; member < half) {
            const unsigned partner = thread + (interleaved ? half * teams : half);
            totals[thread] = Shared::combine(totals[thread], totals[partner]);
        }
        if (phase == team_bits && member == 0) {
            functor.finish(result, totals[thread]);
        }
    }
};

}  // namespace dusknet

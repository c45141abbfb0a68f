#pragma once

#include "compute/buffer.h"
#include "compute/formulas/update_rule.h"

namespace dusknet {

struct Update {
    UpdateRule rule;
    Span step_state;  // holds the rate and Adam's corrections
    Span halted;      // see halt_unless_finite
    Span gradients;
    Span velocities;
    Span squares;  // Adam's
    Span values;   // all of the span is updated

    /// One float, which multiplies the gradients before all else. It may be absent.
    Span gradient_factor{};
};

void apply_update(const Update& update);

/// The sums that sum_squares() gives for that many values.
Index square_sum_count(Index count);

/// Sums the squares of each piece of x, whose size must be aligned().
void sum_squares(Span x, Span sums);

/// Writes the factor, at most 1, that brings the root of the total of `square_sums` within `limit`.
void find_clipping_factor(Span square_sums, float limit, Span factor);

/// Likewise, but it brings any root other than 0 to just `norm`.
void find_norm_factor(Span square_sums, float norm, Span factor);

/// Moves `average` towards `values` by the StepState's share, unless `halted`.
void update_average(Span step_state, Span halted, Span values, Span average);

void swap_values(Span a, Span b);

/// Sets `halted`, a single float, to 1 if `loss` is NaN or infinite. Updates then do nothing, so
/// the weights stay as they were even though the host hears of the loss some steps later.
void halt_unless_finite(Span loss, Span halted);

}  // namespace dusknet

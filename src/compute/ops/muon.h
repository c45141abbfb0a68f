#pragma once

// The steps of Muon (Jordan et al., 2024), which moves a matrix of weights along the nearest
// orthogonal matrix to its gradient's momentum. Each does nothing to its state if `halted`.

#include "compute/buffer.h"

namespace dusknet {

/// Takes the gradients into the velocities, and writes Nesterov's direction.
/// `gradient_factor` may be absent.
void find_direction(float momentum, Span halted, Span gradients, Span gradient_factor,
                    Span velocities, Span direction);

/// Scales x, whose size must be aligned(), to that L2 norm. `scratch` has room for one float more
/// than square_sum_count().
void scale_to_norm(float norm, Span x, Span scratch);

/// The floats that orthogonalize() needs.
Index orthogonalizing_floats(Index rows, Index columns);

/// Takes the singular values of a matrix whose norm is 1 towards 1, by Newton-Schulz iterations.
void orthogonalize(Index rows, Index columns, Index iterations, Span x, Span scratch);

/// values -= rate * (direction_factor * direction + value_factor * values), with the StepState's
/// rate.
void step_along(Span step_state, Span halted, float direction_factor, float value_factor,
                Span direction, Span values);

}  // namespace dusknet

#pragma once

// What recurrent layers do between their products. Each tensor of a cell holds one time step, with
// a row for each sample.

#include "compute/buffer.h"

namespace dusknet {

/// y[j][i] = x[i][j], where x is [outer][inner] rows of `channels`. It turns [sample][step] into
/// [step][sample], and back.
void swap_outer_axes(Index outer, Index inner, Index channels, Span x, const GradientTarget& y);

/// cell = forget * old_cell + input * candidate, and state = output * tanh(cell).
template <class Array>
struct LstmCellOf {
    Index samples;
    Index units;
    Array gates;  // [sample][forget, input, candidate, output][unit]
    Array old_cell;
    Array cell;
};

using LstmCell = LstmCellOf<Span>;
using RawLstmCell = LstmCellOf<float*>;

/// Activates the gates' sums in place.
void lstm_cell(const LstmCell& step, Span state);

/// Overwrites the gates with the gradients of their sums, and the gradient of the cell with that of
/// the old cell.
void lstm_cell_backward(const LstmCell& step, Span state_gradient, Span cell_gradient);

/// state = update * old_state + (1 - update) * candidate. The candidate comes from the input and
/// from reset * old_state. It and the gates have been activated.
struct GruCell {
    Index samples;
    Index units;
    Span gates;  // [sample][update, reset][unit]
    Span candidate;
    Span old_state;
    bool is_candidate_tanh;  // or else logistic
};

void gru_reset(const GruCell& step, Span reset_state);
void gru_blend(const GruCell& step, Span state);

/// Overwrites the update gate and the candidate with the gradients of their sums.
void gru_blend_backward(const GruCell& step, Span state_gradient, Span old_state_gradient);

/// Overwrites the reset gate with the gradient of its sum. Both backward steps add to the gradient
/// of the old state, unless it is absent.
void gru_reset_backward(const GruCell& step, Span reset_state_gradient, Span old_state_gradient);

}  // namespace dusknet

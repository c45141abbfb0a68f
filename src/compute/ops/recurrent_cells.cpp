#include "compute/ops/recurrent_cells.h"

#include <cmath>

#include "compute/cpu/simd/lstm_gates.h"
#include "compute/formulas/activation.h"
#include "compute/launch/divisor.h"
#include "compute/launch/kernel.h"

namespace dusknet {
namespace {

struct SwapOuterAxes {
    Divisor outer;
    Index inner;
    Index channels;
    const float* x;
    float* y;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const auto [in_inner, in_outer] = outer.divide(row);
        const Index source = in_outer * inner + in_inner;
        add_or_set(y[row * channels + channel], x[source * channels + channel], accumulate);
    }
};

/// One unit's gates.
struct LstmGates {
    float& forget;
    float& input;
    float& candidate;
    float& output;

    DUSKNET_PORTABLE static LstmGates of(const RawLstmCell& step, Index sample, Index unit) {
        float* first = step.gates + 4 * sample * step.units + unit;
        return {first[0], first[step.units], first[2 * step.units], first[3 * step.units]};
    }
};

struct LstmForward {
    RawLstmCell step;
    float* state;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        const LstmGates gates = LstmGates::of(step, sample, unit);
        gates.forget = logistic_of(gates.forget);
        gates.input = logistic_of(gates.input);
        gates.candidate = std::tanh(gates.candidate);
        gates.output = logistic_of(gates.output);
        step.cell[at] = gates.forget * step.old_cell[at] + gates.input * gates.candidate;
        state[at] = gates.output * std::tanh(step.cell[at]);
    }
};

struct LstmBackward {
    RawLstmCell step;
    const float* state_gradient;
    float* cell_gradient;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        const LstmGates gates = LstmGates::of(step, sample, unit);
        const float input = gates.input;
        const float squashed = std::tanh(step.cell[at]);
        const float of_cell =
            cell_gradient[at] + state_gradient[at] * gates.output * (1 - squashed * squashed);
        cell_gradient[at] = of_cell * gates.forget;
        gates.forget = of_cell * step.old_cell[at] * gates.forget * (1 - gates.forget);
        gates.input = of_cell * gates.candidate * input * (1 - input);
        gates.candidate = of_cell * input * (1 - gates.candidate * gates.candidate);
        gates.output = state_gradient[at] * squashed * gates.output * (1 - gates.output);
    }
};

RawLstmCell pointers_of(const LstmCell& step) {
    return {step.samples, step.units, step.gates.modify(), step.old_cell.modify(),
            step.cell.modify()};
}

struct RawGruCell {
    Index units;
    float* gates;
    float* candidate;
    const float* old_state;
    bool is_candidate_tanh;

    explicit RawGruCell(const GruCell& step)
        : units(step.units),
          gates(step.gates.modify()),
          candidate(step.candidate.modify()),
          old_state(step.old_state.read()),
          is_candidate_tanh(step.is_candidate_tanh) {}

    DUSKNET_PORTABLE float& update(Index sample, Index unit) const {
        return gates[2 * sample * units + unit];
    }

    DUSKNET_PORTABLE float& reset(Index sample, Index unit) const {
        return gates[(2 * sample + 1) * units + unit];
    }
};

struct GruReset {
    RawGruCell step;
    float* reset_state;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        reset_state[at] = step.reset(sample, unit) * step.old_state[at];
    }
};

struct GruBlend {
    RawGruCell step;
    float* state;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        const float update = step.update(sample, unit);
        state[at] = update * step.old_state[at] + (1 - update) * step.candidate[at];
    }
};

struct GruBlendBackward {
    RawGruCell step;
    const float* gradient;
    float* old_gradient;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        const float update = step.update(sample, unit);
        const float candidate = step.candidate[at];
        const float slope = (step.is_candidate_tanh ? 1 + candidate : candidate) * (1 - candidate);
        if (old_gradient != nullptr) {
            old_gradient[at] += gradient[at] * update;
        }
        step.candidate[at] = gradient[at] * (1 - update) * slope;
        step.update(sample, unit) =
            gradient[at] * (step.old_state[at] - candidate) * update * (1 - update);
    }
};

struct GruResetBackward {
    RawGruCell step;
    const float* gradient;
    float* old_gradient;

    DUSKNET_PORTABLE void operator()(Index sample, Index unit) const {
        const Index at = sample * step.units + unit;
        const float reset = step.reset(sample, unit);
        if (old_gradient != nullptr) {
            old_gradient[at] += gradient[at] * reset;
        }
        step.reset(sample, unit) = gradient[at] * step.old_state[at] * reset * (1 - reset);
    }
};

}  // namespace

void swap_outer_axes(Index outer, Index inner, Index channels, Span x, const GradientTarget& y) {
    for_each_cell(x.device(), outer * inner, channels,
                  SwapOuterAxes{Divisor(outer), inner, channels, x.read(), y.open(), y.accumulate});
}

void lstm_cell(const LstmCell& step, Span state) {
    const LstmForward forward{pointers_of(step), state.overwrite()};
    if (Gpu* gpu = state.device().gpu()) {
        for_each_cell(*gpu, step.samples, step.units, forward);
        return;
    }
    cpu::parallel_rows(step.samples, 4 * step.units,
                       [&](Range mine) { cpu::lstm_gates(forward.step, mine, forward.state); });
}

void lstm_cell_backward(const LstmCell& step, Span state_gradient, Span cell_gradient) {
    const LstmBackward backward{pointers_of(step), state_gradient.read(), cell_gradient.modify()};
    if (Gpu* gpu = cell_gradient.device().gpu()) {
        for_each_cell(*gpu, step.samples, step.units, backward);
        return;
    }
    cpu::parallel_rows(step.samples, 4 * step.units, [&](Range mine) {
        cpu::lstm_gates_backward(backward.step, mine, backward.state_gradient,
                                 backward.cell_gradient);
    });
}

void gru_reset(const GruCell& step, Span reset_state) {
    for_each_cell(step.gates.device(), step.samples, step.units,
                  GruReset{RawGruCell(step), reset_state.overwrite()});
}

void gru_blend(const GruCell& step, Span state) {
    for_each_cell(step.gates.device(), step.samples, step.units,
                  GruBlend{RawGruCell(step), state.overwrite()});
}

void gru_blend_backward(const GruCell& step, Span state_gradient, Span old_state_gradient) {
    for_each_cell(
        step.gates.device(), step.samples, step.units,
        GruBlendBackward{RawGruCell(step), state_gradient.read(), old_state_gradient.modify()});
}

void gru_reset_backward(const GruCell& step, Span reset_state_gradient, Span old_state_gradient) {
    for_each_cell(step.gates.device(), step.samples, step.units,
                  GruResetBackward{RawGruCell(step), reset_state_gradient.read(),
                                   old_state_gradient.modify()});
}

}  // namespace dusknet

#include "compute/cpu/simd/lstm_gates.h"

#include "compute/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// The error is below 4e-7.
HWY_INLINE Vector quick_tanh(Vector x) {
    return hn::MulSub(quick_logistic(hn::Add(x, x)), splat(2), splat(1));
}

HWY_INLINE Vector logistic_slope(Vector y) {
    return hn::NegMulAdd(y, y, y);
}

HWY_INLINE Vector tanh_slope(Vector y) {
    return hn::NegMulAdd(y, y, splat(1));
}

}  // namespace

void lstm_gates(const RawLstmCell& step, Range samples, float* state) {
    const Index units = step.units;
    for (Index sample = samples.begin; sample < samples.end; ++sample) {
        for (Index unit = 0; unit < units; unit += lanes) {
            const Index count = std::min(lanes, units - unit);
            const Index at = sample * units + unit;
            float* gates = step.gates + 4 * sample * units + unit;
            const Vector sum = load(gates + 2 * units, count);
            const Vector forget = quick_logistic(load(gates, count));
            const Vector input = quick_logistic(load(gates + units, count));
            const Vector candidate = quick_tanh(sum);
            const Vector output = quick_logistic(load(gates + 3 * units, count));
            const Vector cell =
                hn::MulAdd(forget, load(step.old_cell + at, count), hn::Mul(input, candidate));
            store(forget, gates, count);
            store(input, gates + units, count);
            store(candidate, gates + 2 * units, count);
            store(output, gates + 3 * units, count);
            store(cell, step.cell + at, count);
            // A NaN in the input reaches every gate's sum, and must not be lost here.
            store(hn::IfThenElse(hn::Eq(sum, sum), hn::Mul(output, quick_tanh(cell)), sum),
                  state + at, count);
        }
    }
}

void lstm_gates_backward(const RawLstmCell& step, Range samples, const float* state_gradient,
                         float* cell_gradient) {
    const Index units = step.units;
    for (Index sample = samples.begin; sample < samples.end; ++sample) {
        for (Index unit = 0; unit < units; unit += lanes) {
            const Index count = std::min(lanes, units - unit);
            const Index at = sample * units + unit;
            float* gates = step.gates + 4 * sample * units + unit;
            const Vector forget = load(gates, count);
            const Vector input = load(gates + units, count);
            const Vector candidate = load(gates + 2 * units, count);
            const Vector output = load(gates + 3 * units, count);
            const Vector old_cell = load(step.old_cell + at, count);
            const Vector squashed = quick_tanh(load(step.cell + at, count));
            const Vector of_state = load(state_gradient + at, count);
            const Vector of_cell = hn::MulAdd(hn::Mul(of_state, output), tanh_slope(squashed),
                                              load(cell_gradient + at, count));
            store(hn::Mul(of_cell, forget), cell_gradient + at, count);
            store(hn::Mul(hn::Mul(of_cell, old_cell), logistic_slope(forget)), gates, count);
            store(hn::Mul(hn::Mul(of_cell, candidate), logistic_slope(input)), gates + units,
                  count);
            store(hn::Mul(hn::Mul(of_cell, input), tanh_slope(candidate)), gates + 2 * units,
                  count);
            store(hn::Mul(hn::Mul(of_state, squashed), logistic_slope(output)), gates + 3 * units,
                  count);
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void lstm_gates(const RawLstmCell& step, Range samples, float* state) {
    DUSKNET_DISPATCH(lstm_gates)(step, samples, state);
}

void lstm_gates_backward(const RawLstmCell& step, Range samples, const float* state_gradient,
                         float* cell_gradient) {
    DUSKNET_DISPATCH(lstm_gates_backward)(step, samples, state_gradient, cell_gradient);
}

}  // namespace dusknet::cpu
#endif

#include "compute/cpu/simd/update.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

/// NaN stays NaN.
HWY_INLINE Vector clip(Vector x, float limit) {
    return at_most(limit, at_least(-limit, x));
}

void apply_update(Range range, UpdateRule rule, StepRates rates, UpdateArrays arrays,
                  float gradient_factor) {
    const Vector momentum = splat(rule.momentum);
    const Vector rate = splat(rates.learning_rate * rule.settings.rate_factor);
    for_each_vector(range.size(), [&](Index offset, auto used) DUSKNET_LAMBDA {
        const Index i = range.begin + offset;
        const Vector value = load(arrays.values + i, used);
        const Vector gradient = hn::Mul(splat(gradient_factor), load(arrays.gradients + i, used));
        const Vector push = hn::MulAdd(splat(rule.coupled_decay()), value,
                                       clip(gradient, rule.settings.gradient_limit));
        Vector velocity = load(arrays.velocities + i, used);
        Vector direction;
        if (rule.is_adam()) {
            const Vector square =
                hn::MulAdd(splat(rule.square_momentum), load(arrays.squares + i, used),
                           hn::Mul(hn::Mul(splat(1 - rule.square_momentum), push), push));
            store(square, arrays.squares + i, used);
            velocity = hn::MulAdd(momentum, velocity, hn::Mul(splat(1 - rule.momentum), push));
            const Vector root = hn::Sqrt(hn::Mul(square, splat(rates.square_correction)));
            direction = hn::Div(hn::Mul(velocity, splat(rates.velocity_correction)),
                                hn::Add(root, splat(rule.epsilon)));
            direction = hn::MulAdd(splat(rule.decoupled_decay()), value, direction);
        } else {
            velocity = hn::MulAdd(momentum, velocity, push);
            direction = rule.optimizer == OptimizerKind::nesterov
                            ? hn::MulAdd(momentum, velocity, push)
                            : velocity;
        }
        store(velocity, arrays.velocities + i, used);
        store(clip(hn::NegMulAdd(rate, direction, value), rule.settings.value_limit),
              arrays.values + i, used);
    });
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void apply_update(Range range, UpdateRule rule, StepRates rates, UpdateArrays arrays,
                  float gradient_factor) {
    DUSKNET_DISPATCH(apply_update)(range, rule, rates, arrays, gradient_factor);
}

}  // namespace dusknet::cpu
#endif

#include "compute/ops/update.h"

#include <cfloat>
#include <cmath>

#include "compute/cpu/simd/update.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/axpby.h"
#include "compute/step_state.h"

namespace dusknet {
namespace {

/// NaN stays NaN.
template <int n>
DUSKNET_PORTABLE Pack<n> clip(Pack<n> values, float limit) {
    return each_lane([limit](float x) { return x > limit ? limit : (x < -limit ? -limit : x); },
                     values);
}

struct ApplyUpdate {
    UpdateRule rule;
    const float* step_state;
    const float* halted;
    const float* gradient_factor;  // may be null
    cpu::UpdateArrays arrays;

    DUSKNET_PORTABLE float factor() const {
        return gradient_factor != nullptr ? *gradient_factor : 1;
    }

    bool can_pack() const {
        return all_suit_packs(arrays.gradients, arrays.velocities, arrays.squares, arrays.values);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index /*row*/, Index i) const {
        if (*halted != 0) {
            return;
        }
        const StepRates rates = StepState::load(step_state).rates;
        const Pack<n> value = load<n>(arrays.values + i);
        const Pack<n> gradient = factor() * load<n>(arrays.gradients + i);
        const Pack<n> push =
            clip(gradient, rule.settings.gradient_limit) + rule.coupled_decay() * value;
        Pack<n> velocity = load<n>(arrays.velocities + i);
        Pack<n> direction;
        if (rule.is_adam()) {
            const Pack<n> square = rule.square_momentum * load<n>(arrays.squares + i) +
                                   (1 - rule.square_momentum) * push * push;
            const Pack<n> root =
                each_lane([](float x) { return std::sqrt(x); }, square * rates.square_correction);
            velocity = rule.momentum * velocity + (1 - rule.momentum) * push;
            direction = velocity * rates.velocity_correction / (root + rule.epsilon) +
                        rule.decoupled_decay() * value;
            store(arrays.squares + i, square);
        } else {
            velocity = rule.momentum * velocity + push;
            direction = rule.optimizer == OptimizerKind::nesterov ? push + rule.momentum * velocity
                                                                  : velocity;
        }
        const float rate = rates.learning_rate * rule.settings.rate_factor;
        store(arrays.velocities + i, velocity);
        store(arrays.values + i, clip(value - rate * direction, rule.settings.value_limit));
    }
};

/// sum_squares() gives a sum for each piece of this many floats.
constexpr Index piece_floats = 16'384;

/// A cell is a whole cache line, so that a CPU can work on several sums at once.
struct SquareSums {
    using Value = Sum;
    static constexpr Index line = aligned(1);
    const float* x;
    Index count;
    float* sums;

    DUSKNET_PORTABLE Sum term(Index piece, Index cell) const {
        const Index first = piece * piece_floats + cell * line;
        float sum = 0;
        for (Index i = 0; first < count && i < line; i += full_pack) {
            for (const float value : load<full_pack>(x + first + i).lanes) {
                sum += value * value;
            }
        }
        return {sum};
    }

    DUSKNET_PORTABLE void finish(Index piece, Sum total) const {
        sums[piece] = total.value;
    }
};

struct NormFactor {
    using Value = Sum;
    const float* square_sums;
    float wanted;
    float left_alone;  // a norm up to this gets a factor of 1
    float* factor;

    DUSKNET_PORTABLE Sum term(Index /*row*/, Index i) const {
        return {square_sums[i]};
    }

    DUSKNET_PORTABLE void finish(Index /*row*/, Sum total) const {
        const float norm = std::sqrt(total.value);
        *factor = norm > left_alone ? wanted / norm : 1;
    }
};

struct UpdateAverage {
    const float* step_state;
    const float* halted;
    const float* values;
    float* average;

    bool can_pack() const {
        return all_suit_packs(values, average);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index /*row*/, Index i) const {
        if (*halted == 0) {
            const float share = StepState::load(step_state).rates.average_share;
            const Pack<n> old = load<n>(average + i);
            store(average + i, old + share * (load<n>(values + i) - old));
        }
    }
};

struct SwapValues {
    float* a;
    float* b;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index i) const {
        const float first = a[i];
        a[i] = b[i];
        b[i] = first;
    }
};

struct HaltUnlessFinite {
    const float* loss;
    float* halted;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index /*column*/) const {
        if (!(std::fabs(*loss) <= FLT_MAX)) {
            *halted = 1;
        }
    }
};

}  // namespace

void apply_update(const Update& update) {
    const ApplyUpdate op{update.rule,
                         update.step_state.read(),
                         update.halted.read(),
                         update.gradient_factor.read(),
                         {update.gradients.read(), update.velocities.modify(),
                          update.squares.modify(), update.values.modify()}};
    const Index count = update.values.size();
    Device& device = update.values.device();
    if (Gpu* gpu = device.gpu()) {
        for_each_pack(*gpu, 1, count, op);
    } else if (*op.halted == 0) {
        const StepRates rates = StepState::load(op.step_state).rates;
        constexpr Index line = aligned(1);
        cpu::parallel_rows(divide_up(count, line), line, [&](Range lines) {
            cpu::apply_update({lines.begin * line, std::min(lines.end * line, count)}, op.rule,
                              rates, op.arrays, op.factor());
        });
    }
}

Index square_sum_count(Index count) {
    return divide_up(count, piece_floats);
}

void sum_squares(Span x, Span sums) {
    reduce_rows(x.device(), square_sum_count(x.size()), piece_floats / SquareSums::line,
                SquareSums{x.read(), x.size(), sums.overwrite()});
}

void find_clipping_factor(Span square_sums, float limit, Span factor) {
    reduce_rows(factor.device(), 1, square_sums.size(),
                NormFactor{square_sums.read(), limit, limit, factor.overwrite()});
}

void find_norm_factor(Span square_sums, float norm, Span factor) {
    reduce_rows(factor.device(), 1, square_sums.size(),
                NormFactor{square_sums.read(), norm, 0, factor.overwrite()});
}

void update_average(Span step_state, Span halted, Span values, Span average) {
    const UpdateAverage op{step_state.read(), halted.read(), values.read(), average.modify()};
    if (Gpu* gpu = average.device().gpu()) {
        for_each_pack(*gpu, 1, average.size(), op);
    } else if (*op.halted == 0) {
        const float share = StepState::load(op.step_state).rates.average_share;
        axpby(average.size(), share, values, 1 - share, average);
    }
}

void swap_values(Span a, Span b) {
    for_each_cell(a.device(), 1, a.size(), SwapValues{a.modify(), b.modify()});
}

void halt_unless_finite(Span loss, Span halted) {
    for_each_cell(loss.device(), 1, 1, HaltUnlessFinite{loss.read(), halted.modify()});
}

}  // namespace dusknet

#include "compute/ops/muon.h"

#include "compute/gemm.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"
#include "compute/ops/update.h"
#include "compute/step_state.h"

namespace dusknet {
namespace {

struct FindDirection {
    float momentum;
    const float* halted;
    const float* gradients;
    const float* gradient_factor;  // may be null
    float* velocities;
    float* direction;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index i) const {
        const float gradient = gradients[i] * (gradient_factor != nullptr ? *gradient_factor : 1);
        const float velocity = momentum * velocities[i] + gradient;
        velocities[i] = *halted == 0 ? velocity : velocities[i];
        direction[i] = gradient + momentum * velocity;
    }
};

struct ScaleByFactor {
    const float* factor;
    float* x;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index i) const {
        x[i] *= *factor;
    }
};

struct StepAlong {
    const float* step_state;
    const float* halted;
    float direction_factor;
    float value_factor;
    const float* direction;
    float* values;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index i) const {
        if (*halted == 0) {
            const float rate = StepState::load(step_state).rates.learning_rate;
            values[i] -= rate * (direction_factor * direction[i] + value_factor * values[i]);
        }
    }
};

}  // namespace

void find_direction(float momentum, Span halted, Span gradients, Span gradient_factor,
                    Span velocities, Span direction) {
    for_each_cell(gradients.device(), 1, gradients.size(),
                  FindDirection{momentum, halted.read(), gradients.read(), gradient_factor.read(),
                                velocities.modify(), direction.overwrite()});
}

void scale_to_norm(float norm, Span x, Span scratch) {
    const Span sums = scratch.part(0, square_sum_count(x.size()));
    const Span factor = scratch.part(sums.size(), 1);
    sum_squares(x, sums);
    find_norm_factor(sums, norm, factor);
    for_each_cell(x.device(), 1, x.size(), ScaleByFactor{factor.read(), x.modify()});
}

Index orthogonalizing_floats(Index rows, Index columns) {
    const Index side = std::min(rows, columns);
    return 2 * aligned(side * side) + aligned(rows * columns);
}

/// Each iteration takes X to a X + (b G + c G G) X, where G is the smaller of X X' and X' X. The
/// paper's coefficients are steep at 0, and leave singular values between about 0.7 and 1.2.
void orthogonalize(Index rows, Index columns, Index iterations, Span x, Span scratch) {
    constexpr float a = 3.4445F;
    constexpr float b = -4.7750F;
    constexpr float c = 2.0315F;
    constexpr Precision exact = Precision::fp32;
    const bool is_tall = rows > columns;
    const Index side = std::min(rows, columns);
    const Span gram = scratch.part(0, side * side);
    const Span polynomial = scratch.part(aligned(side * side), side * side);
    const Span change = scratch.part(2 * aligned(side * side), rows * columns);
    for (Index i = 0; i < iterations; ++i) {
        gemm(is_tall, !is_tall, side, side, std::max(rows, columns), 1, x, columns, x, columns, 0,
             gram, side, exact);
        gemm(false, false, side, side, side, c, gram, side, gram, side, 0, polynomial, side, exact);
        axpby(side * side, b, gram, 1, polynomial);
        if (is_tall) {
            gemm(false, false, rows, columns, side, 1, x, columns, polynomial, side, 0, change,
                 columns, exact);
        } else {
            gemm(false, false, rows, columns, side, 1, polynomial, side, x, columns, 0, change,
                 columns, exact);
        }
        axpby(rows * columns, 1, change, a, x);
    }
}

void step_along(Span step_state, Span halted, float direction_factor, float value_factor,
                Span direction, Span values) {
    for_each_cell(values.device(), 1, values.size(),
                  StepAlong{step_state.read(), halted.read(), direction_factor, value_factor,
                            direction.read(), values.modify()});
}

}  // namespace dusknet

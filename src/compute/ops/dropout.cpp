#include "compute/ops/dropout.h"

#include "compute/cpu/simd/dropout.h"
#include "compute/launch/pack_kernels.h"
#include "compute/step_state.h"

namespace dusknet {
namespace {

struct Dropout {
    float probability;
    const float* step_state;
    Index layer;
    Index first_sample;
    Index sample_size;
    const float* x;
    float* y;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(x, y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index sample, Index i) const {
        const Random random = StepState::load(step_state).random.stream(layer);
        const Index at = sample * sample_size + i;
        Pack<n> factors;
        for (int lane = 0; lane < n; ++lane) {
            const bool kept = random.uniform(first_sample * sample_size + at + lane) >= probability;
            factors.lanes[lane] = kept ? 1 / (1 - probability) : 0;
        }
        add_or_store(y + at, load<n>(x + at) * factors, accumulate);
    }
};

}  // namespace

void apply_dropout(const DropoutMask& mask, Index batch, Index sample_size, Span x,
                   const GradientTarget& y) {
    Gpu* gpu = x.device().gpu();
    if (gpu == nullptr) {
        const Random random = StepState::load(mask.step_state.read()).random.stream(mask.layer);
        const cpu::DropoutArrays arrays{x.read(), y.open(), y.accumulate};
        cpu::parallel_rows(batch * sample_size, 1, [&](Range mine) {
            cpu::apply_dropout(mine, mask.probability, random, mask.first_sample * sample_size,
                               arrays);
        });
        return;
    }
    for_each_pack(*gpu, batch, sample_size,
                  Dropout{mask.probability, mask.step_state.read(), mask.layer, mask.first_sample,
                          sample_size, x.read(), y.open(), y.accumulate});
}

}  // namespace dusknet

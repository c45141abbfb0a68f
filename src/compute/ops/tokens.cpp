#include "compute/ops/tokens.h"

#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

/// A sequence as an image of one pixel, so that some of its tokens are a region of channels.
Region as_channels(Span values, Index size, Index first = 0) {
    return {values, {size, 1, 1}, first};
}

Region part_within(const Subsequence& place, Span whole) {
    return as_channels(whole, place.whole_size(), place.part.begin * place.channels);
}

struct AddToPositions {
    Subsequence place;
    const float* part;
    const float* table;
    float* whole;

    DUSKNET_PORTABLE void operator()(Index sample, Index i) const {
        const Index in_part = i - place.part.begin * place.channels;
        const bool is_inside = in_part >= 0 && in_part < place.part_size();
        whole[sample * place.whole_size() + i] =
            table[i] + (is_inside ? part[sample * place.part_size() + in_part] : 0);
    }
};

struct SumSamples {
    Index batch;
    Index sample_size;
    const float* x;
    float* sum;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index i, Index /*column*/) const {
        float total = 0;
        for (Index sample = 0; sample < batch; ++sample) {
            total += x[sample * sample_size + i];
        }
        add_or_set(sum[i], total, accumulate);
    }
};

}  // namespace

void take_tokens(const Subsequence& place, Index batch, Span whole, const GradientTarget& part) {
    axpby(batch, {place.part_size(), 1, 1}, 1, part_within(place, whole), part.beta(),
          as_channels(part.values, place.part_size()));
}

void add_tokens(const Subsequence& place, Index batch, Span part, const GradientTarget& whole) {
    add_to_gradient_region(batch, {place.part_size(), 1, 1}, 1,
                           as_channels(part, place.part_size()), part_within(place, whole.values),
                           whole.accumulate);
}

void add_to_positions(const Subsequence& place, Index batch, Span part, Span table, Span whole) {
    for_each_cell(whole.device(), batch, place.whole_size(),
                  AddToPositions{place, part.read(), table.read(), whole.overwrite()});
}

void sum_samples(Index batch, Index sample_size, Span x, const GradientTarget& sum) {
    for_each_cell(x.device(), sample_size, 1,
                  SumSamples{batch, sample_size, x.read(), sum.open(), sum.accumulate});
}

}  // namespace dusknet

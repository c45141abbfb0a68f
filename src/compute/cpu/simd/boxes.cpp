#include "compute/cpu/simd/boxes.h"

#include "compute/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

/// BinDistribution::mean().
HWY_INLINE float mean_bin(const float* logits, Index bins) {
    const auto bins_from = [&](Index first) DUSKNET_LAMBDA {
        const Index count = std::min(lanes, bins - first);
        return hn::IfThenElse(hn::FirstN(Floats{}, count), load(logits + first, count),
                              splat(-1e30F));
    };
    Vector greatest = bins_from(0);
    for (Index first = lanes; first < bins; first += lanes) {
        greatest = hn::Max(greatest, bins_from(first));
    }
    greatest = hn::MaxOfLanes(Floats{}, greatest);
    Vector sum = zero();
    Vector moment = zero();
    for (Index first = 0; first < bins; first += lanes) {
        const Vector weights = bounded_exp(hn::Sub(bins_from(first), greatest));
        sum = hn::Add(sum, weights);
        moment = hn::MulAdd(weights, hn::Iota(Floats{}, static_cast<float>(first)), moment);
    }
    return hn::GetLane(hn::SumOfLanes(Floats{}, moment)) /
           hn::GetLane(hn::SumOfLanes(Floats{}, sum));
}

void decode_cells(const LevelDecoder& decoder, Range rows) {
    const Index bins = decoder.head.bins;
    const Index classes = decoder.head.classes;
    for (Index row = rows.begin; row < rows.end; ++row) {
        if (decoder.head.coding != BoxCoding::distribution) {
            decoder.store_box_without_bins(row);
        } else {
            const float* logits = decoder.boxes + 4 * row * bins;
            decoder.store_box(
                row, {mean_bin(logits, bins), mean_bin(logits + bins, bins),
                      mean_bin(logits + 2 * bins, bins), mean_bin(logits + 3 * bins, bins)});
        }
        const Vector factor =
            splat(decoder.objectness != nullptr ? logistic_of(decoder.objectness[row]) : 1);
        const float* scores = decoder.scores + row * classes;
        float* probabilities = decoder.cell_at(row) + AnchorFreeHead::first_class;
        for_each_vector(classes, [&](Index c, auto count) DUSKNET_LAMBDA {
            store(hn::Mul(factor, logistic(load(scores + c, count))), probabilities + c, count);
        });
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void decode_cells(const LevelDecoder& decoder, Range rows) {
    DUSKNET_DISPATCH(decode_cells)(decoder, rows);
}

}  // namespace dusknet::cpu
#endif

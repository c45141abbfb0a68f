#include "compute/ops/decode_level.h"

#include "compute/cpu/simd/boxes.h"
#include "compute/formulas/activation.h"
#include "compute/launch/kernel.h"

namespace dusknet {
namespace {

struct DecodeCell : LevelDecoder {
    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const auto distance = [&](int edge) {
            const auto bins = static_cast<int>(head.bins);
            return BinDistribution(boxes + (4 * row + edge) * bins, bins).mean();
        };
        if (head.coding != BoxCoding::distribution) {
            store_box_without_bins(row);
        } else {
            store_box(row, {distance(0), distance(1), distance(2), distance(3)});
        }
        const float factor = objectness != nullptr ? logistic_of(objectness[row]) : 1;
        float* probabilities = cell_at(row) + AnchorFreeHead::first_class;
        for (Index i = 0; i < head.classes; ++i) {
            probabilities[i] = factor * logistic_of(scores[row * head.classes + i]);
        }
    }
};

}  // namespace

void decode_level(const AnchorFreeHead& head, const Level& level, Index batch,
                  const LevelLogits& logits, Span decoded) {
    const LevelDecoder decoder{head,
                               level,
                               logits.boxes.read(),
                               logits.scores.read(),
                               logits.objectness.read(),
                               decoded.modify_if(level.first_cell > 0)};
    const Index rows = batch * level.cells();
    if (Gpu* gpu = decoded.device().gpu()) {
        for_each_cell(*gpu, rows, 1, DecodeCell{decoder});
        return;
    }
    cpu::parallel_rows(rows, 4 * head.bins + head.classes,
                       [&](Range mine) { cpu::decode_cells(decoder, mine); });
}

}  // namespace dusknet

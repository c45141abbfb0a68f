#include "compute/ops/decode_level.h"

#include "compute/cpu/simd/boxes.h"
#include "compute/formulas/activation.h"
#include "compute/formulas/turned_coding.h"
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

struct DecodeFigure : LevelDecoder {
    const float* numbers;

    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const auto [sample, y, x] = level.grid.place_of(row);
        const float* own = numbers + row * head.figure_channels;
        float* cell = cell_at(row);
        float* figure = cell + head.first_of_figure();
        if (head.figure == FigureKind::angle) {
            const Turned<float> box = turn_box(head, cell, level.centre_x(x), level.centre_y(y),
                                               [&](int i) { return own[i]; });
            cell[0] = box.x;
            cell[1] = box.y;
            cell[2] = box.width;
            cell[3] = box.height;
            *figure = box.angle;
        } else if (head.figure == FigureKind::keypoints) {
            constexpr float reach = AnchorFreeHead::keypoint_reach;
            for (Index i = 0; i < head.figure_channels; i += 3) {
                figure[i] = level.centre_x(x) + reach * level.cell_width * own[i];
                figure[i + 1] = level.centre_y(y) + reach * level.cell_height * own[i + 1];
                figure[i + 2] = logistic_of(own[i + 2]);
            }
        } else {
            for (Index i = 0; i < head.figure_channels; ++i) {
                figure[i] = own[i];
            }
        }
    }
};

}  // namespace

void decode_figures(const AnchorFreeHead& head, const Level& level, Index batch, Span numbers,
                    Span decoded) {
    for_each_cell(
        decoded.device(), batch * level.cells(), 1,
        DecodeFigure{{head, level, nullptr, nullptr, nullptr, decoded.modify()}, numbers.read()});
}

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

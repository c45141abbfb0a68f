#include "compute/ops/broadcast.h"

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

struct RawBroadcast : BroadcastOf<const float*> {
    explicit RawBroadcast(const Broadcast& given)
        : BroadcastOf{given.op, given.cells, given.scale, given.shift} {
        for (size_t i = 0; i < operands.size(); ++i) {
            const Broadcast::Operand& operand = given.operands[i];
            operands[i] = {operand.layout, operand.values.read(), operand.constant};
        }
    }

    DUSKNET_PORTABLE float at(int number, Index sample, Index cell) const {
        const Operand& operand = operands[number];
        return operand.values != nullptr ? operand.values[operand.layout.offset_of(sample, cell)]
                                         : operand.constant;
    }
};

/// Some cells of each operand, side by side. Those that the function lacks repeat the first.
struct OperandBlocks {
    std::array<CellBlock, 3> room;
    std::array<const float*, 3> cells{};

    // NOLINTNEXTLINE(*-member-init): clearing the room would take as long as the work
    OperandBlocks(const RawBroadcast& broadcast, Index sample, Range range) {
        for (int i = 0; i < std::ssize(cells); ++i) {
            const auto& [layout, values, constant] = broadcast.operands[i];
            if (i >= operand_count(broadcast.op)) {
                cells[i] = cells[0];
            } else if (values != nullptr) {
                cells[i] = layout.find(values, sample, range, room[i].data());
            } else {
                std::fill_n(room[i].begin(), range.size(), constant);
                cells[i] = room[i].data();
            }
        }
    }
};

/// The commonest functions get loops of their own, which the compiler turns into vectors. So `loop`
/// is called with a constant for those, and with `op` itself for the others.
template <class Loop>
void specialize_for(Arithmetic op, const Loop& loop) {
    using enum Arithmetic;
    const auto tries = [&]<Arithmetic... common>() {
        return ((op == common && (loop(std::integral_constant<Arithmetic, common>{}), true)) ||
                ...);
    };
    if (!tries.template operator()<copy, add, subtract, multiply, divide, clamp>()) {
        loop(op);
    }
}

struct BroadcastCell {
    RawBroadcast with;
    float* y;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index sample, Index cell) const {
        const float result = result_of(with.op, with.at(0, sample, cell), with.at(1, sample, cell),
                                       with.at(2, sample, cell));
        add_or_set(y[sample * with.cells + cell], with.scale * result + with.shift, accumulate);
    }

    void on_cpu(Index sample, Range range) const {
        const OperandBlocks blocks(with, sample, range);
        float* out = y + sample * with.cells + range.begin;
        specialize_for(with.op, [&, scale = with.scale, shift = with.shift](auto op) {
            const auto [a, b, c] = blocks.cells;
            for (Index i = 0; i < range.size(); ++i) {
                add_or_set(out[i], scale * result_of(op, a[i], b[i], c[i]) + shift, accumulate);
            }
        });
    }
};

struct BroadcastGradientCell {
    RawBroadcast with;
    int operand;
    const float* dy;
    float* terms;
    bool accumulate;

    /// A cell that has no gradient passes none on, even where its slope is infinite.
    DUSKNET_PORTABLE void store(Index at, float slope) const {
        add_or_set(terms[at], dy[at] == 0 ? 0 : with.scale * slope * dy[at], accumulate);
    }

    DUSKNET_PORTABLE void operator()(Index sample, Index cell) const {
        store(sample * with.cells + cell,
              slope_of(with.op, operand, with.at(0, sample, cell), with.at(1, sample, cell),
                       with.at(2, sample, cell)));
    }

    void on_cpu(Index sample, Range range) const {
        const OperandBlocks blocks(with, sample, range);
        const Index first = sample * with.cells + range.begin;
        specialize_for(with.op, [&](auto op) {
            const auto [a, b, c] = blocks.cells;
            for (Index i = 0; i < range.size(); ++i) {
                store(first + i, slope_of(op, operand, a[i], b[i], c[i]));
            }
        });
    }
};

}  // namespace

void compute_broadcast(const Broadcast& broadcast, Index batch, const GradientTarget& y) {
    for_each_cell_or_block(y.values.device(), batch, broadcast.cells,
                           BroadcastCell{RawBroadcast(broadcast), y.open(), y.accumulate});
}

void broadcast_backward(const Broadcast& broadcast, int operand, Index batch, Span dy,
                        const GradientTarget& terms) {
    for_each_cell_or_block(dy.device(), batch, broadcast.cells,
                           BroadcastGradientCell{RawBroadcast(broadcast), operand, dy.read(),
                                                 terms.open(), terms.accumulate});
}

}  // namespace dusknet

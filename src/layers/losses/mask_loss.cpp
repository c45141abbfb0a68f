// The loss of [segment]. Cross-entropy counts all cells alike, so a thin crack hardly shows in it.
// Dice counts all classes alike.

#include <cfloat>

#include "compute/ops/softmax.h"
#include "layers/losses/class_losses.h"
#include "layers/losses/loss_tensor.h"

namespace dusknet {
namespace {

/// Sums for one class, over cells that have a target.
struct ClassSums {
    float cells = 0;      // that are of the class
    float predicted = 0;  // its probability in all cells
    float shared = 0;     // its probability in its own cells
    float surprise = 0;   // the cross-entropy of those

    DUSKNET_PORTABLE static ClassSums combine(ClassSums a, ClassSums b) {
        return {a.cells + b.cells, a.predicted + b.predicted, a.shared + b.shared,
                a.surprise + b.surprise};
    }

    /// Adding 1 to both sides of the ratio keeps a class of a few cells from ruling the gradient.
    DUSKNET_PORTABLE float dice() const {
        return (2 * shared + 1) / (cells + predicted + 1);
    }
};

/// Sums over the classes.
struct PassSums {
    float cells = 0;
    float classes = 0;  // that have any cells
    float surprise = 0;
    float missed = 0;  // 1 - Dice

    DUSKNET_PORTABLE static PassSums combine(PassSums a, PassSums b) {
        return {a.cells + b.cells, a.classes + b.classes, a.surprise + b.surprise,
                a.missed + b.missed};
    }
};

/// What a class adds to the gradient.
struct ClassSlopes {
    float surprise;   // the factor of the cross-entropy of its cells
    float elsewhere;  // of the loss, by its probability in another class's cell
    float within;     // the same in one of its own
};

/// Cells are first summed in blocks, each of which stays in the cache for all classes.
constexpr Index cells_in_block = 512;

struct MaskPass {
    Index cells;
    Divisor classes;
    float samples;
    float dice_weight;
    float weight;
    const float* targets;
    const float* class_weights;
    const float* probabilities;
    ClassSums* blocks;  // [block][class]
    ClassSums* sums;
    PassSums* totals;
    ClassSlopes* slopes;
    LossTensor logits;
    float* loss;
    bool adds_to_loss;

    DUSKNET_PORTABLE float weight_of(Index number) const {
        return class_weights != nullptr ? class_weights[number] : 1;
    }
};

struct SumBlocks {
    using Value = ClassSums;
    MaskPass pass;

    DUSKNET_PORTABLE ClassSums term(Index row, Index place) const {
        const auto [block, number] = pass.classes.divide(row);
        const Index cell = block * cells_in_block + place;
        const int truth = cell < pass.cells ? static_cast<int>(pass.targets[cell]) : INT32_MAX;
        if (truth >= pass.classes.value()) {
            return {};
        }
        const float probability = pass.probabilities[cell * pass.classes.value() + number];
        return truth == number
                   ? ClassSums{1, probability, probability, -logf(fmaxf(probability, FLT_MIN))}
                   : ClassSums{0, probability, 0, 0};
    }

    DUSKNET_PORTABLE void finish(Index row, ClassSums total) const {
        pass.blocks[row] = total;
    }
};

struct SumEachClass {
    using Value = ClassSums;
    MaskPass pass;

    DUSKNET_PORTABLE ClassSums term(Index number, Index block) const {
        return pass.blocks[block * pass.classes.value() + number];
    }

    DUSKNET_PORTABLE void finish(Index number, ClassSums total) const {
        pass.sums[number] = total;
    }
};

struct SumOverClasses {
    using Value = PassSums;
    MaskPass pass;

    DUSKNET_PORTABLE PassSums term(Index /*row*/, Index number) const {
        const ClassSums& own = pass.sums[number];
        return own.cells > 0
                   ? PassSums{own.cells, 1, pass.weight_of(number) * own.surprise, 1 - own.dice()}
                   : PassSums{};
    }

    DUSKNET_PORTABLE void finish(Index /*row*/, PassSums total) const {
        total.cells = fmaxf(total.cells, 1);
        total.classes = fmaxf(total.classes, 1);
        *pass.totals = total;
        const float mean =
            total.surprise / total.cells + pass.dice_weight * total.missed / total.classes;
        add_or_set(*pass.loss, pass.samples * mean, pass.adds_to_loss);
    }
};

struct FindClassSlopes {
    MaskPass pass;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index number) const {
        const ClassSums& own = pass.sums[number];
        const float scale = pass.weight * pass.samples;
        const float share = own.cells > 0 ? scale * pass.dice_weight / pass.totals->classes : 0;
        const float factor = share / (own.cells + own.predicted + 1);
        pass.slopes[number] = {scale * pass.weight_of(number) / pass.totals->cells,
                               factor * own.dice(), factor * (own.dice() - 2)};
    }
};

/// Goes back through one cell's softmax.
struct FindCellSlopes {
    MaskPass pass;

    DUSKNET_PORTABLE void operator()(Index cell, Index /*column*/) const {
        const int classes = pass.classes.value();
        const auto truth = static_cast<int>(pass.targets[cell]);
        const float* probabilities = pass.probabilities + cell * classes;
        if (truth >= classes) {
            for (int c = 0; c < classes; ++c) {
                pass.logits.set_slope(cell * classes + c, 0);
            }
            return;
        }
        const ClassSlopes own = pass.slopes[truth];
        float mean = probabilities[truth] * (own.within - own.elsewhere);
        for (int c = 0; c < classes; ++c) {
            mean += probabilities[c] * pass.slopes[c].elsewhere;
        }
        for (int c = 0; c < classes; ++c) {
            const float of_dice = c == truth ? own.within : pass.slopes[c].elsewhere;
            pass.logits.set_slope(cell * classes + c,
                                  probabilities[c] * (of_dice - mean + own.surprise) -
                                      (c == truth ? own.surprise : 0));
        }
    }
};

class MaskLoss final : public Loss {
public:
    MaskLoss(const Shape& logits, float dice_weight)
        : grid_(logits), cell_{{logits.channels, 1, 1}, 1, 1, true}, dice_weight_(dice_weight) {}

    TargetKind target_kind() const override {
        return TargetKind::class_id;
    }

    Index workspace_size(Index batch) const override {
        return layout_for(batch).end;
    }

    void measure(const LossOperands& operands) const override {
        const LossSource& source = operands.sources[0];
        const Index cells = operands.batch * grid_.pixels();
        const Index classes = grid_.channels;
        const Layout layout = layout_for(operands.batch);
        const Span workspace = operands.workspace;
        softmax(cell_, cells, source.outputs, workspace.from(layout.probabilities), workspace);
        float* floats = workspace.modify();
        const MaskPass pass{cells,
                            Divisor(classes),
                            static_cast<float>(operands.batch),
                            dice_weight_,
                            operands.weight,
                            operands.targets.read(),
                            operands.class_weights ? operands.class_weights.read() : nullptr,
                            floats + layout.probabilities,
                            reinterpret_cast<ClassSums*>(floats + layout.blocks),
                            reinterpret_cast<ClassSums*>(floats + layout.sums),
                            reinterpret_cast<PassSums*>(floats + layout.totals),
                            reinterpret_cast<ClassSlopes*>(floats + layout.slopes),
                            LossTensor::of(source),
                            operands.total.open(),
                            operands.total.accumulate};
        Device& device = source.outputs.device();
        const Index blocks = divide_up(cells, cells_in_block);
        reduce_rows(device, blocks * classes, cells_in_block, SumBlocks{pass});
        reduce_rows(device, classes, blocks, SumEachClass{pass});
        reduce_rows(device, 1, classes, SumOverClasses{pass});
        if (pass.logits.gradient != nullptr) {
            for_each_cell(device, 1, classes, FindClassSlopes{pass});
            for_each_cell(device, cells, 1, FindCellSlopes{pass});
        }
    }

private:
    /// Where each part of the workspace begins. The softmax's own comes first.
    struct Layout {
        Index probabilities;
        Index blocks;
        Index sums;
        Index totals;
        Index slopes;
        Index end;
    };

    Layout layout_for(Index batch) const {
        constexpr Index record = sizeof(ClassSums) / sizeof(float);  // the others are no longer
        const Index cells = batch * grid_.pixels();
        const Index row = aligned(record * grid_.channels);
        const Index probabilities = cell_.workspace(cells);
        const Index blocks = probabilities + aligned(cells * grid_.channels);
        const Index sums = blocks + divide_up(cells, cells_in_block) * row;
        return {probabilities, blocks, sums, sums + row, sums + 2 * row, sums + 3 * row};
    }

    Shape grid_;
    SoftmaxShape cell_;
    float dice_weight_;
};

}  // namespace

std::unique_ptr<Loss> make_mask_loss(const Shape& logits, float dice_weight) {
    return std::make_unique<MaskLoss>(logits, dice_weight);
}

}  // namespace dusknet

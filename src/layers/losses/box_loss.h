#pragma once

// What the losses of [yolo] and [region] share. Darknet defines each by its deltas: how far each
// output should move, which is minus the gradient. They are not always the gradient of any loss,
// but cfgs are tuned to them.

#include <cmath>

#include "compute/formulas/activation.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"
#include "compute/step_state.h"
#include "layers/losses/loss.h"
#include "layers/outputs/box_coder.h"
#include "spec/box_targets.h"

namespace dusknet {

/// What focal loss multiplies all of a box's class deltas by. `p` is the true class's probability.
DUSKNET_PORTABLE inline float focal_factor(float p) {
    const float safe = p + 1e-15F;
    return (1 - safe) * (1 - safe - 2 * safe * std::log(safe)) / 2;
}

/// The IoU of two boxes if they had the same centre.
constexpr float centred_iou(BoxCoder::Anchor shape, const Box& box) {
    return intersection_over_union({0, 0, shape.width, shape.height},
                                   {0, 0, box.width, box.height});
}

/// What one anchor predicts in one cell of one image's grid.
struct AnchorCell {
    Shape grid;
    Index x;
    Index y;
    Index anchor;          // among those of this layer
    const float* outputs;  // its BoxFields, before any logistic
    float* deltas;         // laid out alike; they start at 0
    BoxTargets truths;

    /// A box's centre in cells, from this cell's top left corner.
    constexpr float offset_x(const Box& box) const {
        return box.x * static_cast<float>(grid.width) - static_cast<float>(x);
    }

    constexpr float offset_y(const Box& box) const {
        return box.y * static_cast<float>(grid.height) - static_cast<float>(y);
    }

    /// The reverse: a box of this size, whose centre has these offsets.
    constexpr Box box_at(float across, float down, float width, float height) const {
        return {(static_cast<float>(x) + across) / static_cast<float>(grid.width),
                (static_cast<float>(y) + down) / static_cast<float>(grid.height), width, height};
    }

    constexpr bool holds_centre_of(const Box& box) const {
        const auto cell = [](float fraction, Index cells) {
            return std::min(static_cast<Index>(fraction * static_cast<float>(cells)), cells - 1);
        };
        return cell(box.x, grid.width) == x && cell(box.y, grid.height) == y;
    }

    struct Match {
        float iou = 0;
        Index truth = 0;
    };

    constexpr Match best_match(const Box& predicted) const {
        Match best;
        for (Index i = 0; i < truths.size(); ++i) {
            const float iou = intersection_over_union(predicted, truths[i].box);
            best = iou > best.iou ? Match{iou, i} : best;
        }
        return best;
    }
};

/// Numbers that a rule looks up, such as anchors, and the state of the run.
struct BoxLossContext {
    const float* table;
    const float* step_state;  // null in validation

    /// The table starts with a width and a height for each anchor.
    constexpr BoxCoder::Anchor anchor(Index number) const {
        return {table[2 * number], table[2 * number + 1]};
    }
};

/// Writes the deltas of one AnchorCell, and its losses.
template <class Rule>
struct MeasureAnchorCell {
    Rule rule;
    BoxLossContext context;
    Shape grid;
    PixelGrid pixels;
    Index anchors;
    Index fields;
    const float* outputs;
    const float* targets;
    Index target_floats;
    float* deltas;
    float* losses;  // [sum, box, object, class][sample][pixel][anchor]
    Index count;    // of each of those four

    DUSKNET_PORTABLE void operator()(Index row, Index anchor) const {
        const PixelGrid::Place pixel = pixels.place_of(row);
        const Index place = row * anchors + anchor;
        const AnchorCell cell{grid,
                              pixel.x,
                              pixel.y,
                              anchor,
                              outputs + place * fields,
                              deltas + place * fields,
                              {targets + pixel.sample * target_floats}};
        float nan_unless_finite = 0;  // a logistic would hide an infinite output
        for (Index i = 0; i < fields; ++i) {
            cell.deltas[i] = 0;
            nan_unless_finite += 0 * cell.outputs[i];
        }
        const float box = rule(cell, context);
        const float object =
            cell.deltas[BoxFields::objectness] * cell.deltas[BoxFields::objectness];
        float classes = 0;
        for (Index i = BoxFields::first_class; i < fields; ++i) {
            classes += cell.deltas[i] * cell.deltas[i];
        }
        losses[place] = box + object + classes + nan_unless_finite;
        losses[count + place] = box;
        losses[2 * count + place] = object;
        losses[3 * count + place] = classes;
    }
};

/// A loss that takes boxes. rule(cell, context) writes a cell's deltas, and returns the sum of
/// 1 - IoU over the objects that the cell is to find. That is the reported box loss. The object and
/// class losses are the squares of their deltas, as in Darknet.
template <class Rule>
class BoxLoss final : public Loss {
public:
    BoxLoss(const Shape& grid, const BoxFields& fields, Rule rule, const std::vector<float>& table)
        : grid_(grid), fields_(fields.count()), rule_(rule), table_(std::ssize(table)) {
        std::copy(table.begin(), table.end(), table_.access(host(), Access::overwrite));
    }

    TargetKind target_kind() const override {
        return TargetKind::boxes;
    }

    std::vector<std::string> parts() const override {
        return {"box", "object", "class"};
    }

    /// The deltas, the losses of each anchor in each cell, and those of each sample.
    Index workspace_size(Index batch) const override {
        return batch * (grid_.size() + sums * boxes() + sums);
    }

    void measure(const LossOperands& operands) const override {
        const LossSource& source = operands.sources[0];
        const Index batch = operands.batch;
        Device& device = source.outputs.device();
        const Span deltas = operands.workspace.part(0, batch * grid_.size());
        const Span of_boxes = operands.workspace.part(deltas.size(), sums * batch * boxes());
        const Span of_samples = operands.workspace.from(deltas.size() + of_boxes.size());
        const BoxLossContext context{Span(table_, device).read(), operands.step_state.read()};
        const Index anchors = grid_.channels / fields_;
        for_each_cell(
            device, batch * grid_.pixels(), anchors,
            MeasureAnchorCell<Rule>{rule_, context, grid_, PixelGrid(grid_), anchors, fields_,
                                    source.outputs.read(), operands.targets.read(),
                                    operands.target_form.floats(), deltas.overwrite(),
                                    of_boxes.overwrite(), batch * boxes()});
        if (const GradientTarget& gradient = source.gradient) {
            axpby(deltas.size(), -operands.weight, deltas, gradient.beta(), gradient.values);
        }
        sum_each_row(sums * batch, boxes(), of_boxes, {of_samples});
        sum_each_row(sums, batch, of_samples, operands.total);
    }

private:
    static constexpr Index sums = 4;  // the loss and its parts

    Index boxes() const {
        return grid_.size() / fields_;
    }

    Shape grid_;
    Index fields_;
    Rule rule_;
    mutable Buffer table_;  // reading it on a GPU copies it there
};

/// The start of a BoxLossContext's table.
inline std::vector<float> anchor_table(const std::vector<BoxCoder::Anchor>& anchors) {
    std::vector<float> table;
    for (const auto [width, height] : anchors) {
        table.insert(table.end(), {width, height});
    }
    return table;
}

}  // namespace dusknet

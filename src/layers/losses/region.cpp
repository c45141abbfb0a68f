// The loss of YOLOv2's [region], as AlexeyAB's Darknet has it.

#include "layers/losses/box_loss.h"
#include "layers/losses/detector_losses.h"

namespace dusknet {
namespace {

struct RegionRule {
    BoxFields fields;
    Index anchors;

    // The keys, under Darknet's names.
    float thresh;
    float coord_scale;
    float object_scale;
    float noobject_scale;
    float class_scale;
    bool bias_match;
    bool rescore;
    bool focal_loss;

    DUSKNET_PORTABLE float operator()(const AnchorCell& cell, const BoxLossContext& context) const {
        const BoxCoder::Anchor anchor = context.anchor(cell.anchor);
        const BoxCoder::Anchor size = predicted_size(cell.outputs, anchor);
        const Box predicted =
            cell.box_at(logistic_of(cell.outputs[BoxFields::centre]),
                        logistic_of(cell.outputs[BoxFields::centre + 1]), size.width, size.height);
        if (cell.best_match(predicted).iou <= thresh) {
            aim_logistic(cell, BoxFields::objectness, 0, noobject_scale);
        }
        // Early in a run, every box is drawn gently to its anchor.
        constexpr Index early_samples = 12'800;
        constexpr float early_weight = 0.01F;
        if (context.step_state != nullptr &&
            StepState::load(context.step_state).seen < early_samples) {
            aim_box(cell, anchor, cell.box_at(0.5F, 0.5F, anchor.width, anchor.height),
                    early_weight);
        }

        // Of several objects that choose this anchor, the last one counts.
        float box_loss = 0;
        for (Index i = 0; i < cell.truths.size(); ++i) {
            const LabelledBox truth = cell.truths[i];
            if (cell.holds_centre_of(truth.box) &&
                best_anchor(cell, context, truth.box) == cell.anchor) {
                const float iou = intersection_over_union(predicted, truth.box);
                aim_box(cell, anchor, truth.box, coord_scale);
                aim_logistic(cell, BoxFields::objectness, rescore ? iou : 1, object_scale);
                aim_classes(cell, truth.number);
                box_loss = 1 - iou;
            }
        }
        return box_loss;
    }

    DUSKNET_PORTABLE static BoxCoder::Anchor predicted_size(const float* outputs,
                                                            BoxCoder::Anchor anchor) {
        return {anchor.width * std::exp(outputs[BoxFields::size]),
                anchor.height * std::exp(outputs[BoxFields::size + 1])};
    }

    /// By the anchors' own shapes with bias_match, and otherwise by what each predicts here.
    DUSKNET_PORTABLE Index best_anchor(const AnchorCell& cell, const BoxLossContext& context,
                                       const Box& truth) const {
        Index best = 0;
        float best_iou = 0;
        for (Index i = 0; i < anchors; ++i) {
            const float* outputs = cell.outputs + (i - cell.anchor) * fields.count();
            const BoxCoder::Anchor anchor = context.anchor(i);
            const float iou =
                centred_iou(bias_match ? anchor : predicted_size(outputs, anchor), truth);
            if (iou > best_iou) {
                best = i;
                best_iou = iou;
            }
        }
        return best;
    }

    /// The delta of half the squared error, taken back through the field's logistic.
    DUSKNET_PORTABLE static void aim_logistic(const AnchorCell& cell, Index field, float aim,
                                              float weight) {
        const float value = logistic_of(cell.outputs[field]);
        cell.deltas[field] = weight * (aim - value) * value * (1 - value);
    }

    DUSKNET_PORTABLE static void aim_box(const AnchorCell& cell, BoxCoder::Anchor anchor,
                                         const Box& aim, float weight) {
        aim_logistic(cell, BoxFields::centre, cell.offset_x(aim), weight);
        aim_logistic(cell, BoxFields::centre + 1, cell.offset_y(aim), weight);
        Index field = BoxFields::size;
        for (const float growth : {aim.width / anchor.width, aim.height / anchor.height}) {
            cell.deltas[field] = weight * (std::log(growth) - cell.outputs[field]);
            ++field;
        }
    }

    DUSKNET_PORTABLE void aim_classes(const AnchorCell& cell, Index number) const {
        const float* outputs = cell.outputs + BoxFields::first_class;
        float* scores = cell.deltas + BoxFields::first_class;  // until they become the deltas
        if (fields.squash == BoxFields::Squash::softmax) {
            fields.take_softmax(outputs, scores);
        } else {
            for (Index i = 0; i < fields.classes; ++i) {
                scores[i] = outputs[i];
            }
        }
        const float weight = class_scale * (focal_loss ? focal_factor(scores[number]) : 1);
        for (Index i = 0; i < fields.classes; ++i) {
            scores[i] = weight * ((i == number ? 1.0F : 0.0F) - scores[i]);
        }
    }
};

}  // namespace

std::unique_ptr<Loss> make_region_loss(Section& options, const Shape& grid, const BoxCoder& coder) {
    const RegionRule rule{.fields = coder.fields,
                          .anchors = std::ssize(coder.anchors),
                          .thresh = options.real("thresh", 0.5, at_least_zero),
                          .coord_scale = options.real("coord_scale", 1, at_least_zero),
                          .object_scale = options.real("object_scale", 1, at_least_zero),
                          .noobject_scale = options.real("noobject_scale", 1, at_least_zero),
                          .class_scale = options.real("class_scale", 1, at_least_zero),
                          .bias_match = options.flag("bias_match"),
                          .rescore = options.flag("rescore"),
                          .focal_loss = options.flag("focal_loss")};
    return std::make_unique<BoxLoss<RegionRule>>(grid, coder.fields, rule,
                                                 anchor_table(coder.anchors));
}

}  // namespace dusknet

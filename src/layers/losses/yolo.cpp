// The loss of [yolo], as AlexeyAB's Darknet has it.

#include "layers/losses/box_loss.h"
#include "layers/losses/detector_losses.h"
#include "layers/losses/iou.h"

namespace dusknet {
namespace {

/// The keys, under Darknet's names.
struct YoloOptions {
    bool uses_mse;  // or else iou_loss
    IouKind iou_loss;
    IouKind iou_thresh_kind;
    float ignore_thresh;
    float truth_thresh;
    float iou_thresh;
    float iou_normalizer;
    float obj_normalizer;
    float cls_normalizer;
    float max_delta;
    float label_smooth_eps;
    bool focal_loss;
    bool objectness_smooth;
};

/// After the anchors, the table has the mask, and then any weights of the classes.
struct YoloRule {
    YoloOptions keys;
    BoxFields fields;
    bool new_coords;
    Index all_anchors;
    Index own_anchors;
    bool weighs_classes;

    DUSKNET_PORTABLE float operator()(const AnchorCell& cell, const BoxLossContext& context) const;
};

/// The work on one cell. It starts as background, and each object that it is to find then adds to
/// the deltas of its box, and replaces those of its objectness and classes.
class YoloCell {
public:
    DUSKNET_PORTABLE YoloCell(const YoloRule& rule, const AnchorCell& cell,
                              const BoxLossContext& context)
        : rule_(rule),
          keys_(rule.keys),
          cell_(cell),
          context_(context),
          anchor_(static_cast<Index>(context.table[2 * rule.all_anchors + cell.anchor])),
          objectness_(probability(BoxFields::objectness)) {}

    /// Returns the box loss.
    DUSKNET_PORTABLE float measure() {
        start_as_background();
        for (Index i = 0; i < cell_.truths.size(); ++i) {
            const LabelledBox truth = cell_.truths[i];
            if (cell_.holds_centre_of(truth.box) && suits_anchor(truth.box)) {
                assign(truth);
            }
        }
        if (keys_.iou_thresh < 1 && has_class_ && objectness_delta() != 0) {
            average_box_over_classes();
        }
        return box_loss_;
    }

private:
    /// With new_coords, the layer before has taken the logistic.
    DUSKNET_PORTABLE float probability(Index field) const {
        return rule_.new_coords ? cell_.outputs[field] : logistic_of(cell_.outputs[field]);
    }

    DUSKNET_PORTABLE float centre(Index axis) const {
        const float scale = rule_.fields.centre_scale;
        return scale * probability(BoxFields::centre + axis) - (scale - 1) / 2;
    }

    /// What the anchor's side is multiplied by.
    DUSKNET_PORTABLE float growth(Index axis) const {
        const float output = cell_.outputs[BoxFields::size + axis];
        return rule_.new_coords ? 4 * output * output : std::exp(output);
    }

    DUSKNET_PORTABLE Box predicted_box() const {
        const BoxCoder::Anchor anchor = context_.anchor(anchor_);
        return cell_.box_at(centre(0), centre(1), anchor.width * growth(0),
                            anchor.height * growth(1));
    }

    DUSKNET_PORTABLE float& objectness_delta() const {
        return cell_.deltas[BoxFields::objectness];
    }

    DUSKNET_PORTABLE float class_weight(Index number) const {
        const Index first = 2 * rule_.all_anchors + rule_.own_anchors;
        return rule_.weighs_classes ? context_.table[first + number] : 1;
    }

    DUSKNET_PORTABLE bool has_likely_class() const {
        constexpr float likely = 0.25F;
        Index best = BoxFields::first_class;
        for (Index i = best + 1; i < rule_.fields.count(); ++i) {
            best = cell_.outputs[i] > cell_.outputs[best] ? i : best;
        }
        return probability(best) > likely;
    }

    /// Background should have no objectness. But a box that already overlaps an object well is let
    /// off, and one that overlaps it above truth_thresh is to find it.
    DUSKNET_PORTABLE void start_as_background() {
        objectness_delta() = -keys_.obj_normalizer * objectness_;
        const bool may_be_ignored = has_likely_class();
        if (!may_be_ignored && keys_.truth_thresh >= 1) {
            return;
        }
        const AnchorCell::Match best = cell_.best_match(predicted_box());
        if (may_be_ignored && best.iou > keys_.ignore_thresh) {
            objectness_delta() =
                keys_.objectness_smooth ? keys_.obj_normalizer * (best.iou - objectness_) : 0;
        }
        if (best.iou > keys_.truth_thresh) {
            const LabelledBox truth = cell_.truths[best.truth];
            const float aim = keys_.objectness_smooth ? best.iou * best.iou : 1;
            objectness_delta() = keys_.obj_normalizer * (aim - objectness_);
            set_class(truth.number);
            if (keys_.objectness_smooth) {
                const Index field = BoxFields::first_class + truth.number;
                cell_.deltas[field] = class_weight(truth.number) * (aim - probability(field));
            }
            add_box(truth);
        }
    }

    /// Whether this anchor is the best of the network's for the box, or is above iou_thresh.
    DUSKNET_PORTABLE bool suits_anchor(const Box& box) const {
        Index best = 0;
        for (Index i = 1; i < rule_.all_anchors; ++i) {
            if (centred_iou(context_.anchor(i), box) > centred_iou(context_.anchor(best), box)) {
                best = i;
            }
        }
        const BoxCoder::Anchor own = context_.anchor(anchor_);
        const BoxPair pair({0, 0, own.width, own.height}, {0, 0, box.width, box.height});
        return best == anchor_ || (keys_.iou_thresh < 1 &&
                                   pair.centred_overlap(keys_.iou_thresh_kind) > keys_.iou_thresh);
    }

    DUSKNET_PORTABLE void assign(const LabelledBox& truth) {
        add_box(truth);
        if (!keys_.objectness_smooth || objectness_delta() == 0) {
            objectness_delta() =
                class_weight(truth.number) * keys_.obj_normalizer * (1 - objectness_);
        }
        set_class(truth.number);
    }

    DUSKNET_PORTABLE void add_box(const LabelledBox& truth) {
        const Box predicted = predicted_box();
        box_loss_ += 1 - intersection_over_union(predicted, truth.box);
        const float weight = keys_.iou_normalizer * class_weight(truth.number);
        const Box move = keys_.uses_mse ? errors(truth.box) : iou_slopes(predicted, truth.box);
        Index field = BoxFields::centre;
        for (const float part : {move.x, move.y, move.width, move.height}) {
            const float delta = std::isfinite(weight * part) ? weight * part : 0;
            cell_.deltas[field++] +=
                keys_.uses_mse ? delta : std::clamp(delta, -keys_.max_delta, keys_.max_delta);
        }
    }

    /// The fields' distances from those that would give the true box. Small boxes count more.
    DUSKNET_PORTABLE Box errors(const Box& truth) const {
        const BoxCoder::Anchor anchor = context_.anchor(anchor_);
        const auto size_error = [&](Index axis, float wanted_growth) {
            const float wanted =
                rule_.new_coords ? std::sqrt(wanted_growth / 4) : std::log(wanted_growth);
            return wanted - cell_.outputs[BoxFields::size + axis];
        };
        const float weight = 2 - truth.width * truth.height;
        return {weight * (cell_.offset_x(truth) - centre(0)),
                weight * (cell_.offset_y(truth) - centre(1)),
                weight * size_error(0, truth.width / anchor.width),
                weight * size_error(1, truth.height / anchor.height)};
    }

    DUSKNET_PORTABLE Box iou_slopes(const Box& predicted, const Box& truth) const {
        Box slopes = BoxPair(predicted, truth).slopes(keys_.iou_loss);
        if (!rule_.new_coords) {
            slopes.width *= growth(0);
            slopes.height *= growth(1);
        }
        return slopes;
    }

    /// The first object sets the deltas of all classes, and a later one only its own.
    DUSKNET_PORTABLE void set_class(Index number) {
        const Index own = BoxFields::first_class + number;
        const float smoothing = keys_.label_smooth_eps / 2;
        if (has_class_) {
            cell_.deltas[own] = class_weight(number) * (1 - smoothing - probability(own));
            return;
        }
        has_class_ = true;
        const float focus = focal_factor(probability(own));
        for (Index i = BoxFields::first_class; i < rule_.fields.count(); ++i) {
            const float aim = i == own ? 1 : 0;
            cell_.deltas[i] = keys_.focal_loss ? focus * (aim - probability(i))
                                               : std::fabs(aim - smoothing) - probability(i);
        }
        if (rule_.weighs_classes && !keys_.focal_loss) {
            cell_.deltas[own] *= class_weight(number) * keys_.cls_normalizer;
        }
    }

    DUSKNET_PORTABLE void average_box_over_classes() const {
        float rising = 0;
        for (Index i = BoxFields::first_class; i < rule_.fields.count(); ++i) {
            rising += cell_.deltas[i] > 0 ? 1.0F : 0.0F;
        }
        for (Index i = BoxFields::centre; i < BoxFields::objectness; ++i) {
            cell_.deltas[i] /= std::max(rising, 1.0F);
        }
    }

    const YoloRule& rule_;
    const YoloOptions& keys_;
    const AnchorCell& cell_;
    const BoxLossContext& context_;
    Index anchor_;  // among the network's
    float objectness_;
    bool has_class_ = false;
    float box_loss_ = 0;
};

DUSKNET_PORTABLE float YoloRule::operator()(const AnchorCell& cell,
                                            const BoxLossContext& context) const {
    return YoloCell(*this, cell, context).measure();
}

YoloOptions read_yolo_options(Section& options) {
    using enum IouKind;
    const std::vector<Named<IouKind>> kinds{
        {"mse", iou}, {"iou", iou}, {"giou", giou}, {"diou", diou}, {"ciou", ciou}};
    return {.uses_mse = options.word("iou_loss", "mse") == "mse",
            .iou_loss = options.choice("iou_loss", iou, kinds),
            .iou_thresh_kind = options.choice("iou_thresh_kind", iou, kinds),
            .ignore_thresh = options.real("ignore_thresh", 0.5, at_least_zero),
            .truth_thresh = options.real("truth_thresh", 1, at_least_zero),
            .iou_thresh = options.real("iou_thresh", 1),
            .iou_normalizer = options.real("iou_normalizer", 0.75, at_least_zero),
            .obj_normalizer = options.real("obj_normalizer", 1, at_least_zero),
            .cls_normalizer = options.real("cls_normalizer", 1, at_least_zero),
            .max_delta = options.real("max_delta", at_least_zero.most, at_least_zero),
            .label_smooth_eps = options.real("label_smooth_eps", 0, {0, 1}),
            .focal_loss = options.flag("focal_loss"),
            .objectness_smooth = options.flag("objectness_smooth")};
}

/// Rare classes weigh more. There are no weights unless the cfg counts each class's objects.
std::vector<float> read_class_weights(Section& options, Index classes, float limit) {
    const std::vector<Index> counts = options.integers("counters_per_class", not_negative);
    if (!counts.empty() && std::ssize(counts) != classes) {
        options.reject("counters_per_class",
                       "it needs a count for each of the " + std::to_string(classes) + " classes");
    }
    const Index most = counts.empty() ? 1 : std::max<Index>(std::ranges::max(counts), 1);
    return transformed(counts, [&](Index count) {
        const auto at_least_one = static_cast<float>(std::max<Index>(count, 1));
        return std::min(static_cast<float>(most) / at_least_one, limit);
    });
}

}  // namespace

std::unique_ptr<Loss> make_yolo_loss(Section& options, const Shape& grid, const BoxCoder& coder,
                                     const std::vector<BoxCoder::Anchor>& anchors,
                                     const std::vector<Index>& mask) {
    const YoloOptions keys = read_yolo_options(options);
    const std::vector<float> weights =
        read_class_weights(options, coder.fields.classes, keys.max_delta);
    std::vector<float> table = anchor_table(anchors);
    table.insert(table.end(), mask.begin(), mask.end());
    table.insert(table.end(), weights.begin(), weights.end());
    const YoloRule rule{keys,
                        coder.fields,
                        coder.squared_sizes,
                        std::ssize(anchors),
                        std::ssize(mask),
                        !weights.empty()};
    return std::make_unique<BoxLoss<YoloRule>>(grid, coder.fields, rule, table);
}

}  // namespace dusknet

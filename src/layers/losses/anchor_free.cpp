// The loss of [detect]. Once cells are assigned to objects, it is a weighted sum of three parts:
//   box           1 - CIoU, for the assigned cells
//   distribution  the distribution focal loss of Li et al. (2020), averaged over their four edges
//   class         binary cross-entropy for all cells and classes, against the assigned qualities
// The first two are weighted by each cell's quality. A pass's sum is divided by its mean sum of
// qualities for a sample. The assignment counts as a constant. Figures add a fourth part.

#include <utility>

#include "compute/formulas/activation.h"
#include "compute/formulas/arithmetic.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"
#include "compute/ops/decode_level.h"
#include "layers/losses/complete_iou.h"
#include "layers/losses/detector_losses.h"
#include "layers/losses/figure_losses.h"
#include "spec/box_targets.h"

namespace dusknet {
namespace {

struct LossParts {
    float box = 0;
    float distribution = 0;
    float classes = 0;
};

/// Writes the losses and the gradients of one cell.
struct MeasureCell {
    CellsAndObjects scene;
    Level level;
    LossParts weights;
    LossTensor boxes;
    LossTensor scores;
    LossTensor objectness;
    const float* objects;
    const float* qualities;
    const float* total_quality;
    float gradient_weight;
    Index batch;
    float* losses;  // [sum, box, distribution, class][sample][cell]

    /// What the cell is to find. Without an object, its quality is 0.
    struct Goal {
        Index number;  // of the class
        Edges box;
        float quality;
    };

    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const PixelGrid::Place place = level.grid.place_of(row);
        const Index cell = level.number_of(place.y, place.x);
        const Index at = place.sample * scene.head.cells + cell;
        Goal goal{-1, {}, qualities[at]};
        if (goal.quality > 0) {
            const auto number = static_cast<Index>(objects[at]);
            const LabelledBox object = scene.objects(place.sample)[number];
            goal = {object.number,
                    scene.head.turns_about_cells() ? turned_upright(place, number)
                                                   : scene.edges_of(object.box),
                    goal.quality};
        }
        const float scale = static_cast<float>(batch) / std::max(float{*total_quality}, 1.0F);
        const float* decoded = scene.cell(place.sample, cell);
        LossParts parts = measure_box(row, place, goal, scale * goal.quality);
        parts.classes = measure_classes(row, decoded + AnchorFreeHead::first_class, goal,
                                        scale * weights.classes);
        const Index count = batch * scene.head.cells;
        losses[at] = parts.box + parts.distribution + parts.classes;
        losses[count + at] = parts.box;
        losses[2 * count + at] = parts.distribution;
        losses[3 * count + at] = parts.classes;
    }

    /// The object's box, turned back about the cell by that of its four angles which is nearest to
    /// the cell's own.
    DUSKNET_PORTABLE Edges turned_upright(const PixelGrid::Place& place, Index object) const {
        constexpr float quarter = std::numbers::pi_v<float> / 2;
        const Turned<float> box = scene.turned_object(place.sample, object);
        const float own = scene.turned_cell(place.sample, level.number_of(place.y, place.x)).angle;
        const float quarters = std::round((own - box.angle) / quarter);
        const bool swaps = quarters != 2 * std::floor(quarters / 2);
        const float upright[]{box.x, box.y, swaps ? box.height : box.width,
                              swaps ? box.width : box.height};
        const Turned<float> back =
            turn_about_cell(upright, level.centre_x(place.x), level.centre_y(place.y),
                            -box.angle - quarters * quarter);
        return {back.x - back.width / 2, back.y - back.height / 2, back.x + back.width / 2,
                back.y + back.height / 2};
    }

    DUSKNET_PORTABLE LossParts measure_box(Index row, const PixelGrid::Place& place,
                                           const Goal& goal, float scale) const {
        const Index bins = scene.head.bins;
        const Index first = 4 * bins * row;
        if (goal.number < 0) {
            for (Index i = 0; i < 4 * bins; ++i) {
                boxes.set_slope(first + i, 0);
            }
            return {};
        }
        const Edges predicted = scene.predicted(place.sample, level.number_of(place.y, place.x));
        const auto [loss, slopes] = CompleteIou(predicted, goal.box).tangent();
        const float box_scale = scale * weights.box;
        const float by_x = gradient_weight * box_scale * level.cell_width;
        const float by_y = gradient_weight * box_scale * level.cell_height;
        if (scene.head.coding == BoxCoding::offsets) {
            const float half_width = (predicted.right - predicted.left) / level.cell_width / 2;
            const float half_height = (predicted.bottom - predicted.top) / level.cell_height / 2;
            boxes.set_slope(first, by_x * (slopes.left + slopes.right));
            boxes.set_slope(first + 1, by_y * (slopes.top + slopes.bottom));
            boxes.set_slope(first + 2, by_x * half_width * (slopes.right - slopes.left));
            boxes.set_slope(first + 3, by_y * half_height * (slopes.bottom - slopes.top));
            return {box_scale * loss};
        }
        if (scene.head.coding == BoxCoding::distances) {
            boxes.set_slope(first, -by_x * slopes.left);
            boxes.set_slope(first + 1, -by_y * slopes.top);
            boxes.set_slope(first + 2, by_x * slopes.right);
            boxes.set_slope(first + 3, by_y * slopes.bottom);
            return {box_scale * loss};
        }
        const float x = level.centre_x(place.x);
        const float y = level.centre_y(place.y);
        const auto edge = [&](Index number, float distance, float slope) {
            return measure_edge(first + number * bins, distance, slope,
                                scale * weights.distribution / 4);
        };
        return {box_scale * loss,
                edge(0, (x - goal.box.left) / level.cell_width, -by_x * slopes.left) +
                    edge(1, (y - goal.box.top) / level.cell_height, -by_y * slopes.top) +
                    edge(2, (goal.box.right - x) / level.cell_width, by_x * slopes.right) +
                    edge(3, (goal.box.bottom - y) / level.cell_height, by_y * slopes.bottom)};
    }

    /// The cross-entropy against the two bins around the true `distance`. `by_mean` is the slope of
    /// the box's loss by the predicted distance.
    DUSKNET_PORTABLE float measure_edge(Index first, float distance, float by_mean,
                                        float scale) const {
        const auto bins = static_cast<int>(scene.head.bins);
        const BinDistribution predicted(boxes.values + first, bins);
        const float reachable = std::min(std::max(distance, 0.0F), static_cast<float>(bins - 1));
        float loss = 0;
        for (int bin = 0; bin < bins; ++bin) {
            const auto place = static_cast<float>(bin);
            const float wanted = std::max(1 - std::abs(place - reachable), 0.0F);
            const float probability = predicted.probability(bin);
            loss -= wanted > 0 ? wanted * predicted.log_probability(bin) : 0;
            boxes.set_slope(first + bin, gradient_weight * scale * (probability - wanted) +
                                             by_mean * probability * (place - predicted.mean()));
        }
        return scale * loss;
    }

    /// A probability is logistic(score) * logistic(objectness), or just the first.
    DUSKNET_PORTABLE float measure_classes(Index row, const float* probabilities, const Goal& goal,
                                           float scale) const {
        const bool has_objectness = objectness.values != nullptr;
        const float no_object = has_objectness ? logistic_of(-objectness.values[row]) : 0;
        const float is_object = has_objectness ? logistic_of(objectness.values[row]) : 1;
        float loss = 0;
        float by_objectness = 0;
        for (Index i = 0; i < scene.head.classes; ++i) {
            const Index at = row * scene.head.classes + i;
            const float score = scores.values[at];
            const float p = probabilities[i];
            const float wanted = i == goal.number ? goal.quality : 0;

            // Nearly all are small, and then need neither an exponential nor a logarithm.
            const bool is_small = p < 0.005F && p < is_object / 2;
            const float not_class =
                is_small ? 1 - p / is_object : std::max(logistic_of(-score), 1e-30F);
            const float not_p = not_class + (1 - not_class) * no_object;
            loss += (1 - wanted) * (is_small ? p * (1 + p * (0.5F + p / 3)) : -std::log(not_p));
            if (wanted > 0) {
                loss += wanted * (softplus_of(-score) +
                                  (has_objectness ? softplus_of(-objectness.values[row]) : 0));
            }
            loss += 0 * score;  // a logistic would hide an infinite output
            const float slope = gradient_weight * scale * (p - wanted);
            scores.set_slope(at, slope * (not_class / not_p));
            by_objectness += slope * (no_object / not_p);
        }
        objectness.set_slope(row, by_objectness);
        return scale * loss;
    }
};

class AnchorFreeLoss final : public Loss {
public:
    AnchorFreeLoss(Section& options, const Shape& input, const AnchorFreeHead& head,
                   std::vector<Level> levels, std::shared_ptr<const FigureLoss> figures)
        : input_(input),
          head_(head),
          levels_(std::move(levels)),
          figures_(std::move(figures)),
          sums_(figures_ ? 5 : 4),
          rule_{options.integer("cells_for_object", 13, {1, 100}),
                options.real("alpha", 1, {0, 10}), options.real("beta", 6, {0, 10})},
          weights_{options.real("box_weight", 12, at_least_zero),
                   options.real("distribution_weight", 2, at_least_zero),
                   options.real("class_weight", 1, at_least_zero)} {}

    TargetKind target_kind() const override {
        return TargetKind::boxes;
    }

    std::vector<std::string> parts() const override {
        std::vector<std::string> names{"box", "distribution", "class"};
        if (figures_) {
            names.push_back(figures_->name);
        }
        return names;
    }

    Index workspace_size(Index batch) const override {
        const Index of_figures =
            figures_ ? head_.floats_in_cell() + rule_.cells_for_object + head_.figure_channels : 0;
        return batch * head_.cells * (head_.floats_in_cell() + 2 + sums_ + of_figures) +
               batch * sums_ + 1 + alignment_workspace_size(rule_, head_, batch);
    }

    /// The sources are, for each level, those of layers_in_level(). Any prototypes come last.
    void measure(const LossOperands& operands) const override {
        const Index batch = operands.batch;
        const Index cells = batch * head_.cells;
        Index used = 0;
        const auto take = [&](Index floats) {
            return operands.workspace.part(std::exchange(used, used + floats), floats);
        };
        const Span decoded = take(cells * head_.floats_in_cell());
        const Span with_figures = figures_ ? take(decoded.size()) : Span{};
        const Assignment assignment{take(cells), take(cells),
                                    figures_ ? take(cells * rule_.cells_for_object) : Span{}};
        const Span of_cells = take(sums_ * cells);
        const Span of_samples = take(sums_ * batch);
        const Span total_quality = take(1);

        const size_t for_level = head_.layers_in_level();
        const auto source = [&](size_t level, size_t role) {
            const bool is_absent = role == 2 && !head_.has_objectness;
            return is_absent ? LossSource{} : operands.sources[level * for_level + role];
        };
        for (size_t i = 0; i < levels_.size(); ++i) {
            decode_level(head_, levels_[i], batch,
                         {source(i, 0).outputs, source(i, 1).outputs, source(i, 2).outputs},
                         decoded);
        }
        if (figures_) {
            copy_or_add(decoded.size(), decoded, {with_figures});
            for (size_t i = 0; i < levels_.size(); ++i) {
                decode_figures(head_, levels_[i], batch,
                               operands.sources[(i + 1) * for_level - 1].outputs, with_figures);
            }
        }
        const TargetSpec& form = operands.target_form;
        const CellsAndObjects scene{head_,
                                    static_cast<float>(input_.width),
                                    static_cast<float>(input_.height),
                                    decoded.read(),
                                    operands.targets.read(),
                                    form.floats(),
                                    with_figures.read(),
                                    form.figure_floats};
        assign_cells(rule_, scene, levels_, batch, form.most_boxes, assignment,
                     operands.workspace.from(used));
        sum_each_row(1, cells, assignment.qualities, {total_quality});
        for (size_t i = 0; i < levels_.size(); ++i) {
            for_each_cell(
                decoded.device(), batch * levels_[i].cells(), 1,
                MeasureCell{scene, levels_[i], weights_, LossTensor::of(source(i, 0)),
                            LossTensor::of(source(i, 1)), LossTensor::of(source(i, 2)),
                            assignment.objects.read(), assignment.qualities.read(),
                            total_quality.read(), operands.weight, batch, of_cells.modify()});
        }
        if (figures_) {
            const FigurePass pass{scene,
                                  batch,
                                  assignment.objects.read(),
                                  assignment.qualities.read(),
                                  total_quality.read(),
                                  figures_->weight,
                                  operands.weight,
                                  of_cells.modify(),
                                  of_cells.modify() + (sums_ - 1) * cells};
            figures_->measure({pass, levels_, operands.sources, assignment, rule_.cells_for_object,
                               std::min(form.most_boxes, head_.cells),
                               take(cells * head_.figure_channels)});
        }
        sum_each_row(sums_ * batch, head_.cells, of_cells, {of_samples});
        sum_each_row(sums_, batch, of_samples, operands.total);
    }

private:
    Shape input_;
    AnchorFreeHead head_;
    std::vector<Level> levels_;
    std::shared_ptr<const FigureLoss> figures_;
    Index sums_;  // the loss and its parts
    AlignmentRule rule_;
    LossParts weights_;
};

}  // namespace

std::unique_ptr<Loss> make_anchor_free_loss(Section& options, const Shape& input,
                                            const AnchorFreeHead& head, std::vector<Level> levels,
                                            std::shared_ptr<const FigureLoss> figures) {
    return std::make_unique<AnchorFreeLoss>(options, input, head, std::move(levels),
                                            std::move(figures));
}

}  // namespace dusknet

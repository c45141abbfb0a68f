// The loss of [detr]. Each object is matched with one query, at the least total cost, and each
// *prediction*, which is a layer of boxes and one of scores, has a matching of its own. The parts
// are:
//   box    the L1 distance of the centres and sizes, for the matched queries
//   giou   1 - GIoU, for the same
//   class  with a softmax, the weighted cross-entropy of DETR (Carion et al., 2020); with sigmoids,
//          the varifocal loss (Zhang et al., 2021) as RT-DETR uses it
// A pass's sums are divided by its mean number of objects for a sample, but the cross-entropy by
// its mean sum of weights. The matching, and the varifocal loss's targets and weights, count as
// constants.

#include <utility>

#include "compute/formulas/arithmetic.h"
#include "compute/launch/blocks.h"
#include "compute/ops/axpby.h"
#include "layers/losses/detector_losses.h"
#include "layers/losses/generalized_iou.h"
#include "layers/losses/hungarian.h"
#include "layers/losses/loss_tensor.h"
#include "spec/box_targets.h"

namespace dusknet {
namespace {

/// An image's further objects are left out.
constexpr Index most_matched_objects = 4096;

/// Scalar exponentials make a logit about this much more work than a copy.
constexpr Index work_for_logit = 16;

struct SetTerms {
    float box;
    float giou;
    float classes;
};

/// What all steps of the loss know.
struct SetScene {
    QueryHead head;
    Index batch;
    const float* targets;
    Index target_floats;

    constexpr BoxTargets objects(Index sample) const {
        return {targets + sample * target_floats};
    }

    constexpr int object_count(Index sample) const {
        const Index all = objects(sample).size();
        return static_cast<int>(all < most_matched_objects ? all : most_matched_objects);
    }
};

constexpr Box box_at(const float* fields) {
    return {fields[0], fields[1], fields[2], fields[3]};
}

DUSKNET_PORTABLE inline float l1_distance(const Box& a, const Box& b) {
    return std::abs(a.x - b.x) + std::abs(a.y - b.y) + std::abs(a.width - b.width) +
           std::abs(a.height - b.height);
}

/// Writes a query's *offer*: its box, and then what it would cost to give it each class.
struct WriteOffer {
    QueryHead head;
    const float* boxes;
    const float* logits;
    float* offers;

    /// The focal loss if the class is there, less that if it is not.
    DUSKNET_PORTABLE static float focal_cost(float logit) {
        constexpr float alpha = 0.25F;
        const float p = logistic_of(logit);
        const float not_p = logistic_of(-logit);
        return (1 - alpha) * p * p * std::log(not_p + 1e-8F) -
               alpha * not_p * not_p * std::log(p + 1e-8F);
    }

    DUSKNET_PORTABLE void operator()(Index query, Range /*column*/) const {
        float* offer = offers + query * head.floats_in_query();
        for (int i = 0; i < 4; ++i) {
            *offer++ = boxes[4 * query + i];
        }
        const float* own = logits + query * head.logits();
        const QueryScores scores(head, own);
        for (Index i = 0; i < head.classes; ++i) {
            offer[i] = head.has_softmax ? -scores.probability(i) : focal_cost(own[i]);
        }
    }
};

/// Solves one *problem*, which is one sample of one prediction.
struct MatchQueries {
    SetScene scene;
    SetTerms weights;
    Divisor samples;
    const float* offers;
    float* memory;
    float* matches;  // each query's object, or Hungarian::none

    static constexpr Index floats(const QueryHead& head) {
        return Hungarian::floats(head.queries > most_matched_objects ? head.queries
                                                                     : most_matched_objects);
    }

    DUSKNET_PORTABLE float cost_of(const float* offer, const LabelledBox& object) const {
        constexpr float greatest = 1e6F;  // which also stands for NaN, so that the search ends
        const Box box = box_at(offer);
        const float cost = weights.box * l1_distance(box, object.box) -
                           weights.giou * GeneralizedIou(box, object.box).value() +
                           weights.classes * offer[4 + object.number];
        return std::abs(cost) < greatest ? cost : greatest;
    }

    DUSKNET_PORTABLE void operator()(Index problem, Range /*column*/) const {
        const QueryHead& head = scene.head;
        const Index sample = samples.divide(problem).remainder;
        const int objects = scene.object_count(sample);
        const auto queries = static_cast<int>(head.queries);
        const bool by_objects = objects <= queries;  // the fewer are the rows
        const auto cost = [&](int row, int column) {
            const Index query = problem * queries + (by_objects ? column : row);
            return cost_of(offers + query * head.floats_in_query(),
                           scene.objects(sample)[by_objects ? row : column]);
        };
        const Hungarian method(by_objects ? queries : objects, memory + problem * floats(head));
        for (int row = 0; row < (by_objects ? objects : queries); ++row) {
            method.add_row(row, cost);
        }
        float* own = matches + problem * queries;
        for (int column = 0; column < (by_objects ? queries : objects); ++column) {
            const int row = method.owner_of(column);
            if (by_objects || row != Hungarian::none) {
                own[by_objects ? column : row] = static_cast<float>(by_objects ? row : column);
            }
        }
    }
};

/// Writes the losses and the gradients of one query of one prediction.
struct MeasureQuery {
    SetScene scene;
    SetTerms weights;
    float no_object_weight;
    float gradient_weight;
    LossTensor boxes;
    LossTensor scores;
    const float* matches;
    float* losses;  // [sum, box, giou, class][sample][query]
    bool adds_to_losses;
    Divisor queries{scene.head.queries};

    /// What divides the sums of a pass.
    struct Totals {
        float objects;
        float class_weights;
    };

    DUSKNET_PORTABLE Totals count_objects() const {
        Totals totals{0, 0};
        for (Index sample = 0; sample < scene.batch; ++sample) {
            const int objects = scene.object_count(sample);
            const int matched = objects < queries.value() ? objects : queries.value();
            totals.objects += static_cast<float>(objects);
            totals.class_weights +=
                static_cast<float>(matched) +
                no_object_weight * static_cast<float>(queries.value() - matched);
        }
        return {std::max(totals.objects, 1.0F), std::max(totals.class_weights, 1e-6F)};
    }

    DUSKNET_PORTABLE void operator()(Index query, Range /*column*/) const {
        const Totals totals = count_objects();
        const auto batch = static_cast<float>(scene.batch);
        const float scale = batch / totals.objects;
        const bool is_matched = matches[query] != Hungarian::none;
        const Box box = box_at(boxes.values + 4 * query);
        const LabelledBox object =
            is_matched
                ? scene.objects(queries.divide(query).quotient)[static_cast<Index>(matches[query])]
                : LabelledBox{scene.head.classes, whole_image};
        const GeneralizedIou overlap(box, object.box);

        const float by_box = is_matched ? scale * weights.box : 0;
        const float by_giou = is_matched ? scale * weights.giou : 0;
        const auto set_slope = [&](int field, float error, float of_giou) {
            const float sign = error > 0 ? 1.0F : error < 0 ? -1.0F : 0.0F;
            boxes.set_slope(4 * query + field,
                            gradient_weight * (by_box * sign - by_giou * of_giou));
        };
        const Box slopes = overlap.slopes();
        set_slope(0, box.x - object.box.x, slopes.x);
        set_slope(1, box.y - object.box.y, slopes.y);
        set_slope(2, box.width - object.box.width, slopes.width);
        set_slope(3, box.height - object.box.height, slopes.height);

        const float own_weight = is_matched ? 1 : no_object_weight;
        store(query,
              {by_box * l1_distance(box, object.box), by_giou * (1 - overlap.value()),
               scene.head.has_softmax
                   ? cross_entropy(query, object.number,
                                   weights.classes * own_weight * batch / totals.class_weights)
                   : varifocal(query, object.number, overlap.iou(), weights.classes * scale)});
    }

    DUSKNET_PORTABLE void store(Index query, const SetTerms& parts) const {
        const Index count = scene.batch * scene.head.queries;
        add_or_set(losses[query], parts.box + parts.giou + parts.classes, adds_to_losses);
        add_or_set(losses[count + query], parts.box, adds_to_losses);
        add_or_set(losses[2 * count + query], parts.giou, adds_to_losses);
        add_or_set(losses[3 * count + query], parts.classes, adds_to_losses);
    }

    DUSKNET_PORTABLE float cross_entropy(Index query, Index wanted, float scale) const {
        const Index first = query * scene.head.logits();
        const QueryScores own(scene.head, scores.values + first);
        for (Index i = 0; i < scene.head.logits(); ++i) {
            scores.set_slope(first + i, gradient_weight * scale *
                                            (own.probability(i) - (i == wanted ? 1.0F : 0.0F)));
        }
        return -scale * own.log_of_softmax(wanted);
    }

    /// The object's class aims at the IoU, and counts by it. The others aim at 0, and count less
    /// the nearer they are to it.
    DUSKNET_PORTABLE float varifocal(Index query, Index wanted, float iou, float scale) const {
        constexpr float alpha = 0.75F;
        float loss = 0;
        for (Index i = 0, at = query * scene.head.classes; i < scene.head.classes; ++i, ++at) {
            const float logit = scores.values[at];
            const float p = logistic_of(logit);
            const float target = i == wanted ? iou : 0;
            const float weight = scale * (i == wanted ? iou : alpha * p * p);
            loss += weight * (softplus_of(logit) - target * logit);
            scores.set_slope(at, gradient_weight * weight * (p - target));
        }
        return loss;
    }
};

class SetPredictionLoss final : public Loss {
public:
    SetPredictionLoss(Section& options, const QueryHead& head, Index predictions)
        : head_(head),
          predictions_(predictions),
          costs_{options.real("box_cost", 5, factors), options.real("giou_cost", 2, factors),
                 options.real("class_cost", head.has_softmax ? 1 : 2, factors)},
          weights_{options.real("box_weight", 5, factors), options.real("giou_weight", 2, factors),
                   options.real("class_weight", 1, factors)},
          no_object_weight_(options.real("no_object_weight", 0.1, factors)) {}

    TargetKind target_kind() const override {
        return TargetKind::boxes;
    }

    std::vector<std::string> parts() const override {
        return {"box", "giou", "class"};
    }

    Index workspace_size(Index batch) const override {
        const Index for_problem =
            head_.queries * (head_.floats_in_query() + 1) + MatchQueries::floats(head_);
        return batch * (predictions_ * for_problem + sums * (head_.queries + 1));
    }

    /// The sources are each prediction's boxes and scores.
    void measure(const LossOperands& operands) const override {
        const Index batch = operands.batch;
        const Index queries = batch * head_.queries;
        const Index predictions = std::ssize(operands.sources) / 2;
        Index used = 0;
        const auto take = [&](Index floats) {
            return operands.workspace.part(std::exchange(used, used + floats), floats);
        };
        const Span offers = take(predictions * queries * head_.floats_in_query());
        const Span matches = take(predictions * queries);
        const Span memory = take(predictions * batch * MatchQueries::floats(head_));
        const Span of_queries = take(sums * queries);
        const Span of_samples = take(sums * batch);

        Device& device = offers.device();
        const Index work = work_for_logit * head_.logits();
        const SetScene scene{head_, batch, operands.targets.read(), operands.target_form.floats()};
        for (Index i = 0; i < predictions; ++i) {
            for_each_row_part(
                device, queries, 1, work,
                WriteOffer{head_, operands.sources[2 * i].outputs.read(),
                           operands.sources[2 * i + 1].outputs.read(),
                           offers.from(i * queries * head_.floats_in_query()).modify()});
        }
        for_each_row_part(device, predictions * batch, 1, work_for_logit * head_.queries,
                          MatchQueries{scene, costs_, Divisor(batch), offers.read(),
                                       memory.overwrite(), matches.overwrite()});
        for (Index i = 0; i < predictions; ++i) {
            for_each_row_part(
                device, queries, 1, work,
                MeasureQuery{scene, weights_, no_object_weight_, operands.weight,
                             LossTensor::of(operands.sources[2 * i]),
                             LossTensor::of(operands.sources[2 * i + 1]),
                             matches.from(i * queries).read(), of_queries.modify(), i > 0});
        }
        sum_each_row(sums * batch, head_.queries, of_queries, {of_samples});
        sum_each_row(sums, batch, of_samples, operands.total);
    }

private:
    static constexpr Index sums = 4;  // the loss and its parts
    static constexpr Bounds<double> factors{0, 1000};

    QueryHead head_;
    Index predictions_;
    SetTerms costs_;
    SetTerms weights_;
    float no_object_weight_;
};

}  // namespace

std::unique_ptr<Loss> make_set_prediction_loss(Section& options, const QueryHead& head,
                                               Index predictions) {
    return std::make_unique<SetPredictionLoss>(options, head, predictions);
}

}  // namespace dusknet

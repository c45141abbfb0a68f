#include "convert/quantize/judge.h"

#include "convert/quantize/sample_runs.h"
#include "metrics/accuracy.h"
#include "metrics/average_precision.h"
#include "metrics/evaluator.h"
#include "predict/detection.h"

namespace dusknet {
namespace {

class LabelJudge final : public Judge {
public:
    LabelJudge(Model& model, const Samples& samples) : model_(model), samples_(samples) {
        const Metrics metrics = evaluate();
        metric = model.architecture().is_detector() ? map50_name : metrics.entries.front().name;
        sample_count = samples.size();
        float_score = metrics[metric];
        if (metric.key == accuracy_name.key) {
            trials = sample_count;
        }
    }

    /// A metric that is no fraction is an error, and then the drop is the share by which it rises.
    Judgement judge() const override {
        const double now = evaluate()[metric];
        return {now, metric.is_fraction ? float_score - now : now / float_score - 1};
    }

private:
    Metrics evaluate() const {
        const Index batch = inference_batch(model_.architecture(), samples_.size());
        return Evaluator(model_, samples_, batch).evaluate();
    }

    Model& model_;
    const Samples& samples_;
};

/// Compares each sample's Answer with the float model's.
template <class Answer>
class AgreementJudge final : public Judge {
public:
    using Ask = Answer (*)(const Plan&);
    using Compare = Judgement (*)(const std::vector<Answer>& before,
                                  const std::vector<Answer>& now);

    AgreementJudge(Model& model, const Samples& samples, Ask ask, Compare compare)
        : model_(model), samples_(samples), ask_(ask), compare_(compare), before_(answers()) {
        sample_count = std::ssize(before_);
    }

    Judgement judge() const override {
        return compare_(before_, answers());
    }

    const std::vector<Answer>& float_answers() const {
        return before_;
    }

private:
    std::vector<Answer> answers() const {
        Plan plan(model_, {});
        std::vector<Answer> all;
        run_samples(plan, samples_, most_compared_samples,
                    [&](const float* /*input*/) { all.push_back(ask_(plan)); });
        return all;
    }

    Model& model_;
    const Samples& samples_;
    Ask ask_;
    Compare compare_;
    std::vector<Answer> before_;
};

using OutputValues = std::vector<float>;

OutputValues last_outputs(const Plan& plan) {
    const std::span<const float> values = output_values(plan, plan.layers().back()->index);
    return {values.begin(), values.end()};
}

/// The score is how often the top class is the same. Most changes are between two classes that were
/// nearly tied, and cost little. So the drop is the accuracy that would be lost if the float
/// model's probabilities were true.
Judgement compare_classes(const std::vector<OutputValues>& before,
                          const std::vector<OutputValues>& now) {
    const double share = 1 / static_cast<double>(before.size());
    Judgement judgement;
    for (size_t i = 0; i < before.size(); ++i) {
        const Index was = std::ranges::max_element(before[i]) - before[i].begin();
        const Index is = std::ranges::max_element(now[i]) - now[i].begin();
        judgement.score -= was == is ? 0 : share;
        judgement.drop += share * (before[i][was] - before[i][is]);
    }
    return judgement;
}

/// The drop is the root mean square of the differences, as a share of that of the outputs.
Judgement compare_values(const std::vector<OutputValues>& before,
                         const std::vector<OutputValues>& now) {
    SquaredError error;
    for (size_t i = 0; i < before.size(); ++i) {
        error.add(before[i], now[i]);
    }
    return {1 - error.relative(), error.relative()};
}

using Detections = std::vector<Detection>;

constexpr float sure_probability = 0.25F;  // at which `test` shows a box
constexpr float faint_probability = sure_probability / 2;

bool is_sure(const Detection& detection) {
    return detection.probability >= sure_probability;
}

Detections faint_detections(const Plan& plan) {
    const Architecture& network = plan.architecture();
    std::vector<const float*> outputs;
    for (const Layer* head : network.objectives) {
        outputs.push_back(plan.output_of(head->index).read());
    }
    const auto overlap = static_cast<float>(DetectionRules{}.overlap);
    return find_objects(network, outputs, network.input_shape(), faint_probability, overlap)
        .value_or(Detections{});
}

/// The score is the share of either model's sure boxes that the other finds too, if only faintly.
/// So a box that just crosses the threshold is no disagreement.
Judgement compare_boxes(const std::vector<Detections>& before, const std::vector<Detections>& now) {
    double sure = 0;
    double missed = 0;
    const auto look_for = [&](const Detections& wanted, const Detections& found) {
        for (const Detection& one : wanted) {
            const auto matches = [&](const Detection& other) {
                return other.number == one.number &&
                       intersection_over_union(one.box, other.box) > DetectionRules{}.overlap;
            };
            if (is_sure(one)) {
                ++sure;
                missed += std::ranges::any_of(found, matches) ? 0 : 1;
            }
        }
    };
    for (size_t i = 0; i < before.size(); ++i) {
        look_for(before[i], now[i]);
        look_for(now[i], before[i]);
    }
    const double drop = missed / std::max(sure, 1.0);
    return {1 - drop, drop};
}

}  // namespace

std::unique_ptr<Judge> Judge::make(Model& model, const Samples& samples, bool has_labels) {
    const Architecture& network = model.architecture();
    if (has_labels && (network.has_loss() || network.is_detector())) {
        auto judge = std::make_unique<LabelJudge>(model, samples);
        if (judge->float_score > 0) {
            return judge;
        }
    }
    if (network.is_detector()) {
        auto judge = std::make_unique<AgreementJudge<Detections>>(model, samples, faint_detections,
                                                                  compare_boxes);
        Index boxes = 0;
        for (const Detections& found : judge->float_answers()) {
            boxes += std::ranges::count_if(found, is_sure);
        }
        judge->trials = boxes;
        return judge;
    }
    if (network.data.targets.kind != TargetKind::class_id) {
        return std::make_unique<AgreementJudge<OutputValues>>(model, samples, last_outputs,
                                                              compare_values);
    }
    auto judge = std::make_unique<AgreementJudge<OutputValues>>(model, samples, last_outputs,
                                                                compare_classes);
    judge->trials = judge->sample_count;
    return judge;
}

}  // namespace dusknet

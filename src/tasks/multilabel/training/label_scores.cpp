#include "tasks/multilabel/training/label_scores.h"

#include <fmt/format.h>

#include "tasks/multilabel/multilabel.h"

namespace dusknet {
namespace {

double share_of(Index part, Index whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
}

/// Calls visit(taken, right) for each number of ranked answers that some threshold would take.
template <class Answers, class Visit>
void for_each_cut(const Answers& ranked, const Visit& visit) {
    for (Index taken = 1, right = 0; taken <= std::ssize(ranked); ++taken) {
        right += ranked[taken - 1].is_present ? 1 : 0;
        if (taken == std::ssize(ranked) ||
            ranked[taken].probability < ranked[taken - 1].probability) {
            visit(taken, right);
        }
    }
}

}  // namespace

void LabelScores::add(const EvaluatedSample& sample) {
    samples_.push_back(sample.index);
    for (Index i = 0; i < network_.classes(); ++i) {
        const float probability = sample.outputs.back()[i];
        answers_.push_back({std::isnan(probability) ? 0 : probability, sample.target[i] > 0.5F});
    }
}

std::vector<LabelScores::Answer> LabelScores::ranked_answers(Index number) const {
    std::vector<Answer> ranked;
    for (Index i = number; i < std::ssize(answers_); i += network_.classes()) {
        ranked.push_back(answers_[i]);
    }
    std::ranges::sort(ranked, std::greater(), &Answer::probability);
    return ranked;
}

/// A threshold lies halfway between the last answer that it takes and the next. A class that no
/// sample has, or that all have, gets one half.
void LabelScores::calibrate(Model& model) {
    std::vector<float> thresholds(network_.classes(), 0.5F);
    for (Index number = 0; number < network_.classes(); ++number) {
        const std::vector<Answer> ranked = ranked_answers(number);
        const Index present = std::ranges::count_if(ranked, &Answer::is_present);
        double best = 0;
        for_each_cut(ranked, [&](Index taken, Index right) {
            const double f1 = share_of(2 * right, taken + present);
            if (f1 > best && present < std::ssize(ranked)) {
                const float next = taken < std::ssize(ranked) ? ranked[taken].probability : 0;
                const float last = ranked[taken - 1].probability;
                best = f1;
                thresholds[number] = std::min((last + next) / 2, std::nextafter(last, 0.0F));
            }
        });
    }
    model.begin_update();
    const Parameter& kept = thresholds_of(model.architecture());
    kept.from_file_order(thresholds.data(), kept.values);
    calibrated_ = std::move(thresholds);
}

std::vector<LabelScores::ClassScore> LabelScores::class_scores() const {
    const Parameter& kept = thresholds_of(network_);
    const std::vector<float> thresholds =
        calibrated_.empty() ? kept.to_file_order(kept.values) : calibrated_;
    return transformed(indices_below(network_.classes()), [&](Index number) {
        const std::vector<Answer> ranked = ranked_answers(number);
        const Index present = std::ranges::count_if(ranked, &Answer::is_present);
        double precisions = 0;
        Index right_before = 0;
        Index chosen = 0;
        Index found = 0;
        for_each_cut(ranked, [&](Index taken, Index right) {
            precisions += share_of((right - std::exchange(right_before, right)) * right, taken);
            if (ranked[taken - 1].probability > thresholds[number]) {
                chosen = taken;
                found = right;
            }
        });
        return ClassScore{present,
                          precisions / static_cast<double>(present),
                          thresholds[number],
                          share_of(found, chosen),
                          share_of(found, present),
                          share_of(2 * found, chosen + present)};
    });
}

std::vector<double> LabelScores::values() const {
    std::vector<ClassScore> scores = class_scores();
    std::erase_if(scores, [](const ClassScore& score) { return score.samples == 0; });
    const auto count = static_cast<double>(scores.size());
    return {sum_of(scores, &ClassScore::average_precision) / count,
            sum_of(scores, &ClassScore::f1) / count};
}

Findings LabelScores::mistakes(const ClassNames& names, Index most) const {
    const std::vector<ClassScore> scores = class_scores();
    const Index classes = network_.classes();
    std::vector<Index> wrong = indices_below(std::ssize(answers_));
    std::erase_if(wrong, [&](Index i) {
        return (answers_[i].probability > scores[i % classes].threshold) == answers_[i].is_present;
    });
    const auto confidence = [&](Index i) {
        return answers_[i].is_present ? 1.0 - answers_[i].probability : answers_[i].probability;
    };
    return transformed(weightiest(std::move(wrong), most, confidence), [&](Index i) {
        const auto [probability, is_present] = answers_[i];
        return Finding{samples_[i / classes], confidence(i),
                       fmt::format("{} {} ({})", names.of(i % classes),
                                   is_present ? "was missed" : "was wrongly found",
                                   percent_or_dash(probability)),
                       Json::object({{"class", i % classes},
                                     {"present", Json::boolean(is_present)},
                                     {"probability", probability},
                                     {"kind", is_present ? "not_found" : "unlabelled"}})};
    });
}

/// Most classes are absent from most photos, so a model is quick to be sure of that. Its doubt of a
/// label that is there counts for less.
Findings LabelScores::suspects(const ClassNames& names, Index most) const {
    Findings sure = mistakes(names, std::min(most, largest_count / 4) * 4);
    for (Finding& one : sure) {
        one.weight = one.fields.field("kind").as_string() == "not_found" ? std::pow(one.weight, 8)
                                                                         : one.weight;
    }
    std::erase_if(sure, [](const Finding& one) { return one.weight < 0.6; });
    return weightiest(std::move(sure), most, &Finding::weight);
}

std::string LabelScores::text(const Report& report) const {
    constexpr std::string_view columns = "{:>5}{:>9}{:>9}{:>11}{:>11}{:>9}{:>9}  {}\n";
    const DataSet& data = report.data;
    std::string text = Metric::text(report) + '\n';
    text += fmt::format(columns, "class", "samples", "AP", "threshold", "precision", "recall", "F1",
                        "name");
    for (Index i = 0; const ClassScore& score : class_scores()) {
        text +=
            fmt::format(columns, i, score.samples, percent_or_dash(score.average_precision),
                        fmt::format("{:.3f}", score.threshold), percent_or_dash(score.precision),
                        percent_or_dash(score.recall), percent_or_dash(score.f1), data.names.of(i));
        ++i;
    }
    return text;
}

Json LabelScores::json(const Report& report) const {
    const DataSet& data = report.data;
    Json classes = Json::array();
    for (Index i = 0; const ClassScore& score : class_scores()) {
        classes.push_back(Json::object({{"class", i},
                                        {"name", data.names.of(i)},
                                        {"samples", score.samples},
                                        {"ap", score.average_precision},
                                        {"threshold", score.threshold},
                                        {"precision", score.precision},
                                        {"recall", score.recall},
                                        {"f1", score.f1}}));
        ++i;
    }
    Json object = Metric::json(report);
    object.set("classes", classes);
    return object;
}

}  // namespace dusknet

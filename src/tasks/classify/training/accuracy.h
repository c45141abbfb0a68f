#pragma once

#include "tasks/training/metric.h"

namespace dusknet {

/// How often a classifier's greatest output is the right class. Of equal outputs, the first wins.
class Accuracy final : public Metric {
public:
    struct Answer {
        Index sample;
        Index truth;
        Index predicted;
        Index rank;          // how many classes came ahead of the true one
        double probability;  // of the predicted class
    };

    Accuracy(const Shape& outputs, const Targets& targets)
        : outputs_(outputs), labels_(targets.as<ClassLabels>()) {}

    std::vector<MetricName> names() const override {
        return {accuracy_name};
    }

    void add(const EvaluatedSample& sample) override;

    void gather(Communicator& ranks) override {
        ranks.all_gather(answers_);
    }

    std::vector<double> values() const override {
        return {top(1)};
    }

    std::string text(const Report& report) const override;
    Json json(const Report& report) const override;
    std::optional<ConfusionMatrix> confusion() const override;
    Findings mistakes(const ClassNames& names, Index most) const override;
    Findings suspects(const ClassNames& names, Index most) const override;

    /// The share of samples whose class is among the `count` greatest outputs.
    double top(Index count) const;

    Index classes() const {
        return outputs_.size();
    }

    const std::vector<Answer>& answers() const {
        return answers_;
    }

    /// The most confident first.
    std::vector<Answer> worst_mistakes(Index most) const;

private:
    Index greatest_of(const float* values) const;

    Shape outputs_;
    const ClassLabels* labels_;  // if null, the greatest of the dense targets is the class
    std::vector<Answer> answers_;
};

}  // namespace dusknet

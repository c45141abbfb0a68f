#pragma once

#include "tasks/training/metric.h"

namespace dusknet {

/// Scores each class by itself: by its average precision, and by its F1 at the model's threshold.
class LabelScores final : public Metric {
public:
    explicit LabelScores(const Architecture& network) : network_(network) {}

    std::vector<MetricName> names() const override {
        return {{"map", "mAP", true, BestWeights::maximize_it}, {"f1", "F1", true}};
    }

    void add(const EvaluatedSample& sample) override;

    void gather(Communicator& ranks) override {
        ranks.all_gather(answers_);
        ranks.all_gather(samples_);
    }

    /// Gives each class the threshold with the best F1.
    void calibrate(Model& model) override;

    std::vector<double> values() const override;
    std::string text(const Report& report) const override;
    Json json(const Report& report) const override;
    Findings mistakes(const ClassNames& names, Index most) const override;
    Findings suspects(const ClassNames& names, Index most) const override;

private:
    struct Answer {
        float probability;
        bool is_present;
    };

    /// Its fractions are NaN where there is nothing to divide by.
    struct ClassScore {
        Index samples = 0;  // that have the class
        double average_precision = 0;
        double threshold = 0;
        double precision = 0;
        double recall = 0;
        double f1 = 0;
    };

    std::vector<Answer> ranked_answers(Index number) const;
    std::vector<ClassScore> class_scores() const;

    const Architecture& network_;
    std::vector<Answer> answers_;  // [sample][class]
    std::vector<Index> samples_;
    std::vector<float> calibrated_;  // the thresholds, which a later epoch may change in the model
};

}  // namespace dusknet

#pragma once

#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {

/// How a task's figures are scored and named.
struct FigureScoring {
    std::string_view noun;  // such as "masks"
    MetricName map50;
    MetricName map;
    Index most_of_class = 100;  // detections that count in an image
};

/// Scores detections twice: by their boxes, and by their figures under COCO's rule.
class FigureScores final : public AveragePrecision {
public:
    FigureScores(const MetricSetup& setup, const FigureScoring& scoring);

    std::vector<MetricName> names() const override;
    void add(const EvaluatedSample& sample) override;
    void gather(Communicator& ranks) override;
    std::vector<double> values() const override;
    std::string text(const Report& report) const override;
    Json json(const Report& report) const override;

    Findings mistakes(const ClassNames& names, Index most) const override {
        return figures_.mistakes(names, most);
    }

    std::string chart(const Report& report) const override {
        return figures_.chart(report);
    }

    void save_pictures(const Report& report) const override {
        figures_.save_pictures(report);
    }

private:
    FigureScoring scoring_;
    AveragePrecision figures_;
};

}  // namespace dusknet

#pragma once

#include "tasks/detect/training/figure_coder.h"
#include "tasks/detect/training/metrics/figure_scores.h"
#include "tasks/detect/training/new_branch.h"
#include "tasks/detect/training/training.h"

namespace dusknet {

/// What the tasks share whose objects have figures.
class FigureTraining : public DetectTraining {
public:
    DataSet load(const DataRequest& request) const override;
    std::optional<Cfg> take_over(const Model& model) const override;
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override;

    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override {
        return std::make_unique<FigureScores>(setup, scoring());
    }

    std::shared_ptr<const Targets> random_targets(const TargetSpec& spec, Random random,
                                                  Index sample) const override;

protected:
    /// Those of the labels that the figures are made from.
    virtual ObjectParts parts() const = 0;

    /// Throws if the set does not suit the network.
    virtual std::shared_ptr<const FigureCoder> make_coder(const KeypointSet& points,
                                                          const TargetSpec& targets,
                                                          const std::string& path) const = 0;

    virtual FigureScoring scoring() const = 0;
    virtual void grow(NewBranch& branch) const = 0;
};

/// From 0 if the directions are spread evenly to 1 if all are the same. They are in radians.
double agreement_of_directions(const std::vector<double>& directions);

}  // namespace dusknet

#pragma once

#include "tasks/training/task_training.h"

namespace dusknet {

/// Numbers and text are learned from the same formats, so their tasks start from this one.
class ClassifyTraining : public TaskTraining {
public:
    Words words() const override {
        return {.score = "accuracy", .data = "a folder for each class", .trial = "sample"};
    }

    DataSet load(const DataRequest& request) const override;
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override;
    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override;
    std::shared_ptr<const Targets> random_targets(const TargetSpec& spec, Random random,
                                                  Index sample) const override;
    std::vector<std::string> command_to_try(const Architecture& network, const DataSet& data,
                                            const std::string& image) const override;
    Agreement agreement(const Architecture& network, const SampleRun& run) const override;
};

}  // namespace dusknet

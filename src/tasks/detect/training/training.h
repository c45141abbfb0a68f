#pragma once

#include "tasks/training/task_training.h"

namespace dusknet {

class DetectTraining : public TaskTraining {
public:
    Words words() const override;
    DataSet load(const DataRequest& request) const override;
    std::string names_of_data(const std::string& path) const override;
    std::unique_ptr<LabelWriter> label_writer(const std::string& folder,
                                              const std::vector<std::string>& images,
                                              const Model& model,
                                              const OutputGuard& guard) const override;
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override;
    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override;
    std::shared_ptr<const Targets> random_targets(const TargetSpec& spec, Random random,
                                                  Index sample) const override;
    std::vector<std::string> command_to_try(const Architecture& network, const DataSet& data,
                                            const std::string& image) const override;
    Agreement agreement(const Architecture& network, const SampleRun& run) const override;
    bool quantizes_heads() const override;
    void export_outputs(onnx::Graph& graph, const Architecture& network,
                        const onnx::Values& outputs) const override;
    std::vector<std::string> remarks(const Model& model, const DataSet& data) const override;
};

/// Reads a set of objects in any of the detectors' formats. Its targets are BoxLabels.
DataSet load_objects(const DataRequest& request);

/// Whether the path has images, and files in which their objects might be.
bool may_hold_objects(const std::string& path);

}  // namespace dusknet

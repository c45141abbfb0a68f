#pragma once

// The half of a task that trains, measures and converts a model. The half that predicts is in
// task.h.

#include "base/output_guard.h"
#include "base/random.h"
#include "data/formats/format.h"
#include "network/model.h"
#include "onnx/graph.h"
#include "tasks/result.h"
#include "tasks/training/adapting.h"
#include "tasks/training/agreement.h"
#include "tasks/training/metric.h"

namespace dusknet {

/// Saves results as label files, for a person to correct and a model to learn from.
class LabelWriter {
public:
    virtual ~LabelWriter() = default;
    virtual void save(const std::string& image, const Result& result) = 0;

    /// "Saved 3 label files in labels, and left the 2 already there"
    virtual std::string summary() const = 0;
};

class TaskTraining {
public:
    /// What messages say.
    struct Words {
        std::string_view score;              // the name of its main score
        std::string_view data;               // what it learns from
        std::string_view trial;              // what agreement() counts
        std::string_view weighing_advice{};  // if it cannot take class_weights
    };

    virtual ~TaskTraining() = default;

    virtual Words words() const = 0;

    /// Reads a data set in any of its formats, and gives the samples their Targets.
    virtual DataSet load(const DataRequest& request) const = 0;

    /// The cfg of another task's model with an ending for this one, if it can be given one.
    virtual std::optional<Cfg> take_over(const Model& /*model*/) const {
        return std::nullopt;
    }

    /// Whether the data has labels that only this task can learn.
    virtual bool is_implied_by(const std::string& /*path*/, const DataSpec& /*spec*/) const {
        return false;
    }

    /// A names file of the data's own, which comes before the model's in validation. It may be
    /// empty.
    virtual std::string names_of_data(const std::string& /*path*/) const {
        return {};
    }

    /// For the results of these images, if the task has the option "labels".
    virtual std::unique_ptr<LabelWriter> label_writer(const std::string& /*folder*/,
                                                      const std::vector<std::string>& /*images*/,
                                                      const Model& /*model*/,
                                                      const OutputGuard& /*guard*/) const {
        return nullptr;
    }

    /// Throws if the model cannot learn from, or be measured on, the data at `path`.
    virtual void check(const Model& /*model*/, const DataSet& /*data*/, const std::string& /*path*/,
                       const Warn& /*warn*/) const {}

    /// Changes the layers of a cfg that is being fitted, in what goes by the data besides its
    /// classes. Returns whether they now have other sizes.
    virtual bool fit_layers(const DataSet& /*data*/, const Architecture& /*network*/,
                            Cfg& /*cfg*/) const {
        return false;
    }

    /// Sentences for the start of a run, on what it makes of the data.
    virtual std::vector<std::string> remarks(const Model& /*model*/,
                                             const DataSet& /*data*/) const {
        return {};
    }

    virtual std::vector<Adaptation> adapt(const AdaptingSetup& /*setup*/) const {
        return {};
    }

    /// The first of its names is the score that quantizing goes by.
    virtual std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const = 0;

    /// For timing a step: the targets of a set that has only this sample.
    virtual std::shared_ptr<const Targets> random_targets(const TargetSpec& spec, Random random,
                                                          Index sample) const = 0;

    /// What to suggest after training: a command, and what follows its model. It may be empty.
    virtual std::vector<std::string> command_to_try(const Architecture& network,
                                                    const DataSet& data,
                                                    const std::string& image) const = 0;

    /// With the answers that `run` gives now. The network must outlive it.
    virtual Agreement agreement(const Architecture& network, const SampleRun& run) const = 0;

    /// Whether the layers that the losses read may run in int8.
    virtual bool quantizes_heads() const {
        return true;
    }

    /// Names the outputs of an exported graph, given each layer's.
    virtual void export_outputs(onnx::Graph& graph, const Architecture& network,
                                const onnx::Values& outputs) const {
        graph.add_output("output", outputs.back(), onnx::lengths_of(network.output_shape()));
    }
};

const TaskTraining& training_of(const DataSpec& spec);

/// Gives the model the task of that name, and has it fitted. With no name, a model that is to be
/// fitted gets any task that the data implies. Returns the cfg that it had, if that has changed.
std::optional<Cfg> change_task(Model& model, const std::string& name, const std::string& data_path);

/// Tells the format by the files. There must be an output for each class and no more, where a class
/// that has a name counts even if it has no samples.
DataSet load_data_set(const std::string& path, const DataSpec& spec,
                      const DataOptions& options = {});

/// Without the training samples. The validation samples need not have every class.
DataSet load_validation_set(const std::string& path, const DataSpec& spec,
                            const DataOptions& options = {});

}  // namespace dusknet

#pragma once

#include "base/output_guard.h"
#include "base/random.h"
#include "base/run_files.h"
#include "data/data_set.h"
#include "network/model.h"
#include "train/checkpoint/checkpoint.h"

namespace dusknet {

struct StepReport {
    Index step;
    Index samples;
    double loss;  // per sample
};

struct EpochReport {
    Index epoch;  // from 1; the last may be cut short
    Index epochs;
    Index step;
    double loss;  // per sample, over the epoch
    std::optional<Metrics> validation;
};

/// How the caller follows a run, and stops it.
class TrainingObserver {
public:
    virtual ~TrainingObserver() = default;

    /// All checks have passed. The run goes on after step `steps.begin`, to step `steps.end`.
    virtual void run_started(Range /*steps*/) {}

    virtual void step_finished(const StepReport& /*report*/) {}
    virtual void epoch_finished(const EpochReport& /*report*/) {}
    virtual bool should_stop() = 0;
};

struct TrainingRun {
    std::uint64_t seed = default_seed;
    RunFiles files;  // which only rank 0 writes
    Communicator& ranks = single_process();
    std::string cfg{};  // where to save `cfg_text`, if anywhere
    std::string cfg_text{};
};

/// Throws if the run would replace a file that is not of an earlier run.
void check_run_files(const RunFiles& files, const DataSet& data, const OutputGuard& guard);

/// Makes the output folder ready for a run, and writes the files that do not change during one.
/// If the run `is_new`, the files of an earlier one are set aside.
void prepare_files(const TrainingRun& run, const DataSet& data, const Architecture& network,
                   bool is_new);

struct BestEpoch {
    Index epoch;
    Index epochs;
    Metrics validation;
};

struct TrainingResult {
    bool finished;  // or else stopped by the observer
    Index steps;
    double seconds;                     // with those before a resume
    std::string weights;                // the file that holds where it ended
    std::optional<Metrics> validation;  // of the last epoch
    std::optional<BestEpoch> best;      // whose weights are the run's best
    bool stopped_early = false;         // it finished because its patience ran out
};

/// A finished run's report is on its best weights. They are measured again if `best` is null.
void save_run_report(Model& model, const DataSet& data, const RunFiles& files,
                     const TrainingResult& result, const std::vector<MetricName>& metrics,
                     const Metric* best);

/// Trains from rank 0's parameters or checkpoint, validating and saving along the way.
/// If the weights are averaged, a finished run leaves the average in the model.
/// Without a checkpoint, the files of an earlier run are set aside.
/// Throws if the loss stops being finite; the files saved until then stay as they are.
TrainingResult train(Model& model, const DataSet& data, const TrainingRun& run,
                     TrainingObserver& observer, std::optional<Checkpoint> resumed = {});

}  // namespace dusknet

#pragma once

// A whole run, from finding the data to the saved weights.

#include "base/system/file_lock.h"
#include "jobs/fitting.h"
#include "jobs/options.h"
#include "train/training.h"

namespace dusknet {

struct TrainingRequest {
    std::optional<FileOrBytes> weights{};  // without them, the run starts from random ones
    std::string data{};                    // if it is empty, the cfg's
    std::string task{};                    // if it is empty, the model's or the data's
    std::string out = default_run_folder;
    std::optional<Index> seed{};
    std::optional<Index> keep_layers{};  // see load_first_layers()
    bool resume = false;
    bool adds_classes = false;
    DataOptions loading{};       // whose `warn` hears of all warnings
    Warn note = ignore_warning;  // is told of each choice that the job makes, as a sentence
    Communicator& ranks = single_process();
    OutputGuard guard{};

    OptionList options();
};

class TrainingJob {
public:
    /// Reads the data and any checkpoint, and sizes the model and its schedule to them. The model
    /// must have been opened without weights or names.
    TrainingJob(Model& model, TrainingRequest request);

    /// Warns of doubtful settings, and sets the starting weights. Only rank 0 calls it.
    void prepare();

    TrainingResult train(TrainingObserver& observer);

    const DataSet& data() const {
        return data_;
    }

    const std::string& data_path() const {
        return data_path_;
    }

    const TrainingRun& run() const {
        return run_;
    }

    /// The steps that a resumed run has behind it.
    Index first_step() const {
        return checkpoint_ ? checkpoint_->run.step : 0;
    }

private:
    void check_request() const;
    void lock_run();
    void adopt_from_weights();
    void load_data();
    void load_data_again();
    void fit();
    void choose_files();
    void read_checkpoint();
    void warn_of_settings();
    void set_starting_weights();
    void load_kept_layers();
    void warn(const std::string& message) const;

    Model& model_;
    TrainingRequest request_;
    TrainingRun run_;
    std::optional<FileLock> lock_;
    std::string data_path_;
    DataOptions loading_;  // as the data was last read
    DataSet data_;
    std::vector<std::string> choices_;   // a sentence for each setting that the job has changed
    std::optional<Cfg> cfg_of_weights_;  // if the model has been given another task
    std::optional<Fitting> fitting_;
    std::optional<Checkpoint> checkpoint_;
};

}  // namespace dusknet

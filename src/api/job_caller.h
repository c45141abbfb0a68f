#pragma once

#include "api/options.h"
#include "base/json.h"
#include "convert/hub/hub_files.h"
#include "include/dusknet.h"
#include "train/training.h"

namespace dusknet {

/// The caller's side of a job: its options, its callback, and the place for its report.
class JobCaller final : public TrainingObserver {
public:
    /// `job` may be null.
    explicit JobCaller(const dusknet_job* job);

    std::vector<std::string> options;

    /// A note or a download throws Stopped once the callback has asked for that.
    const Warn note;
    const Warn warn;
    const DownloadProgress download;

    /// Sets the job's options. Throws if any other was given.
    void read(const OptionList& known) const;

    void send(dusknet_event_kind kind, const std::string& text, Index done = 0, Index total = 0,
              double loss = 0);
    void send(const dusknet_event& event);
    void report(const Json& results) const;

    /// Returns whether to go on.
    bool text_generated(const std::string& text, Index done, Index total);

    void run_started(Range steps) override;
    void step_finished(const StepReport& report) override;
    void epoch_finished(const EpochReport& report) override;
    bool should_stop() override;

private:
    void throw_if_stopped() const;

    dusknet_job job_;
    Index last_step_ = 0;
    bool wants_to_stop_ = false;
};

}  // namespace dusknet

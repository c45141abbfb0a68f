#pragma once

#include "base/stopwatch.h"
#include "train/training.h"

namespace dusknet::cli {

/// While one exists, Ctrl-C and SIGTERM ask the run to stop.
class Interruptible : public TrainingObserver {
public:
    Interruptible();
    ~Interruptible() override;

    bool should_stop() override;
};

/// Shows a training run on standard error: as a bar on a terminal, and otherwise as plain lines.
class Progress final : public Interruptible {
public:
    /// `samples_name` is such as "images".
    explicit Progress(std::string_view samples_name);
    ~Progress() override;

    void run_started(Range steps) override;
    void step_finished(const StepReport& report) override;
    void epoch_finished(const EpochReport& report) override;

private:
    std::string status(Index step) const;
    void draw_bar(Index step) const;
    void erase_bar() const;

    std::string_view samples_name_;
    Range steps_;
    bool on_terminal_;
    Stopwatch clock_;
    double last_shown_ = 0;
    Index samples_ = 0;
    double smoothed_loss_ = 0;
};

/// Shows downloads on standard error: as a bar on a terminal, and otherwise as a line for each
/// file.
class DownloadBar {
public:
    ~DownloadBar();

    /// `total` is 0 if it is not known.
    void operator()(const std::string& file, Index received, Index total);

private:
    std::string file_;
    Stopwatch since_shown_;
    bool is_drawn_ = false;
};

}  // namespace dusknet::cli

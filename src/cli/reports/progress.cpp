#include "cli/reports/progress.h"

#include <fmt/format.h>

#include <utility>

#include "base/system/terminal.h"
#include "base/text.h"

namespace dusknet::cli {
namespace {

/// This does not throw if the terminal has gone, so the run can still be saved.
void show(const std::string& text) try {
    fmt::print(stderr, "{}", text);
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
}

Index terminal_columns() {
    return terminal_width() > 0 ? terminal_width() : 80;
}

/// Spaces wipe what was there, since not every console takes escape sequences.
void redraw_line(std::string line) {
    line.resize(terminal_columns() - 1, ' ');
    show('\r' + line + '\r');
}

}  // namespace

Interruptible::Interruptible() {
    catch_stop_requests(true);
}

Interruptible::~Interruptible() {
    catch_stop_requests(false);
}

bool Interruptible::should_stop() {
    return has_stop_request();
}

Progress::Progress(std::string_view samples_name)
    : samples_name_(samples_name), on_terminal_(is_terminal()) {}

Progress::~Progress() {
    erase_bar();
}

void Progress::run_started(Range steps) {
    steps_ = steps;
    clock_ = {};
}

void Progress::step_finished(const StepReport& report) {
    const double weight = std::max(0.05, 1 / static_cast<double>(report.step - steps_.begin));
    smoothed_loss_ += weight * (report.loss - smoothed_loss_);
    samples_ += report.samples;
    const double seconds_between = on_terminal_ ? 0.1 : 5;
    if (report.step > steps_.begin + 1 && clock_.seconds() - last_shown_ < seconds_between) {
        return;
    }
    last_shown_ = clock_.seconds();
    if (on_terminal_) {
        draw_bar(report.step);
    } else {
        show(status(report.step) + '\n');
    }
}

void Progress::epoch_finished(const EpochReport& report) {
    erase_bar();
    const auto digits = [](Index number) {
        return std::to_string(number).size();
    };
    show(fmt::format("epoch {:{}}/{}  loss {:<#9.4g}{}\n", report.epoch, digits(report.epochs),
                     report.epochs, report.loss,
                     report.validation ? "  validation " + report.validation->describe() : ""));
    if (on_terminal_) {
        draw_bar(report.step);
    }
}

std::string Progress::status(Index step) const {
    const double elapsed = clock_.seconds();
    const double left =
        elapsed * static_cast<double>(steps_.end - step) / static_cast<double>(step - steps_.begin);
    return fmt::format("step {}/{}  loss {:#.4g}  {:.0f} {}/s  {} left", step, steps_.end,
                       smoothed_loss_, static_cast<double>(samples_) / elapsed, samples_name_,
                       describe_duration(left));
}

void Progress::draw_bar(Index step) const {
    constexpr Index room_for_status = 62;
    const Index columns = terminal_columns();
    const Index width = std::clamp<Index>(columns - room_for_status, 5, 40);
    const std::string done(width * step / steps_.end, '#');
    const std::string line = fmt::format("[{:-<{}}] {}", done, width, status(step));
    redraw_line(line);
}

void Progress::erase_bar() const {
    if (on_terminal_) {
        redraw_line("");
    }
}

DownloadBar::~DownloadBar() {
    if (is_drawn_) {
        redraw_line("");
    }
}

void DownloadBar::operator()(const std::string& file, Index received, Index total) {
    const bool is_new = std::exchange(file_, file) != file;
    if (!is_terminal()) {
        show(is_new ? fmt::format("Downloading {}\n", file) : "");
        return;
    }
    is_drawn_ = received != total;
    if (!is_drawn_) {
        redraw_line("");
    } else if (is_new || since_shown_.seconds() > 0.1) {
        constexpr Index width = 30;
        const std::string done(total > 0 ? width * std::min(received, total) / total : 0, '#');
        const std::string line =
            fmt::format("[{:-<{}}] {}  {} of {}", done, width, file,
                        describe_bytes(static_cast<double>(received)),
                        total > 0 ? describe_bytes(static_cast<double>(total)) : "?");
        redraw_line(line);
        since_shown_ = {};
    }
}

}  // namespace dusknet::cli

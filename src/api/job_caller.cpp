#include "api/job_caller.h"

#include "api/boundary.h"
#include "base/fail.h"
#include "base/lists.h"
#include "base/text.h"

namespace dusknet {

JobCaller::JobCaller(const dusknet_job* job)
    : options(copy_options(job != nullptr ? job->options : nullptr)),
      note([this](const std::string& text) {
          send(DUSKNET_EVENT_NOTE, text);
          throw_if_stopped();
      }),
      warn([this](const std::string& text) { send(DUSKNET_EVENT_WARNING, text); }),
      download([this](const std::string& file, Index received, Index total) {
          send(DUSKNET_EVENT_DOWNLOAD, file, received, total);
          throw_if_stopped();
      }),
      job_(job != nullptr ? *job : dusknet_job{}) {
    if (job_.report != nullptr) {
        *job_.report = nullptr;
    }
}

void JobCaller::read(const OptionList& known) const {
    const std::vector<std::string> rest = set_options(known, options);
    if (!rest.empty()) {
        fail("{}: there is no such option. {}", excerpt(rest[0]),
             suggest_choices(key_of(rest[0]), transformed(known, &Option::name)));
    }
}

void JobCaller::send(dusknet_event_kind kind, const std::string& text, Index done, Index total,
                     double loss) {
    send({kind, text.c_str(), done, total, loss, {}, {}, nullptr, nullptr});
}

void JobCaller::send(const dusknet_event& event) {
    if (job_.callback != nullptr && job_.callback(&event, job_.context) != 0) {
        wants_to_stop_ = true;
    }
}

void JobCaller::throw_if_stopped() const {
    if (wants_to_stop_) {
        throw Stopped();
    }
}

void JobCaller::report(const Json& results) const {
    thread_local std::string text;
    text = results.text();
    if (job_.report != nullptr) {
        *job_.report = text.c_str();
    }
}

bool JobCaller::text_generated(const std::string& text, Index done, Index total) {
    send(DUSKNET_EVENT_TEXT, text, done, total);
    return !wants_to_stop_;
}

void JobCaller::run_started(Range steps) {
    last_step_ = steps.end;
}

void JobCaller::step_finished(const StepReport& report) {
    send(DUSKNET_EVENT_STEP, "", report.step, last_step_, report.loss);
}

/// The names are those of the log's columns.
void JobCaller::epoch_finished(const EpochReport& report) {
    Json row =
        Json::object({{"epoch", report.epoch}, {"step", report.step}, {"loss", report.loss}});
    if (report.validation) {
        for (const auto& [name, value] : report.validation->entries) {
            row.set(fmt::format("valid_{}", name.key), value);
        }
    }
    send(DUSKNET_EVENT_EPOCH, row.text(), report.epoch, report.epochs, report.loss);
}

bool JobCaller::should_stop() {
    return wants_to_stop_;
}

}  // namespace dusknet

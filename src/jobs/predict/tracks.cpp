#include "base/text.h"
#include "jobs/predict/job.h"

namespace dusknet {
namespace {

/// Numbers the objects in a video's frames, and counts them.
class TrackedFrames final : public ResultStage {
public:
    explicit TrackedFrames(const Setup& setup)
        : tracking_(setup.request.tracking, setup.request.selection, setup.model.names) {}

    void take(std::span<Prediction> group) override {
        for (Prediction& one : group) {
            one.result = tracking_.follow(one, one.frame->seconds);
        }
    }

    std::string finish() override {
        return join(tracking_.summary(), "\n");
    }

private:
    Tracking tracking_;
};

}  // namespace

std::unique_ptr<ResultStage> tracks_stage(const ResultStage::Setup& setup) {
    return setup.request.tracking.is_asked() ? std::make_unique<TrackedFrames>(setup) : nullptr;
}

}  // namespace dusknet

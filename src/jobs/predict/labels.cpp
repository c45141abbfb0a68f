#include <fmt/format.h>

#include "base/files.h"
#include "jobs/predict/job.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

/// Saves the results as labels, in the form that the model's task reads. A video's frames are saved
/// beside theirs.
class SavedLabels final : public ResultStage {
public:
    explicit SavedLabels(const Setup& setup) : request_(setup.request) {
        std::vector<std::string> images = setup.sources;
        if (setup.video != nullptr) {
            video_ = setup.video->name;
            images = {path_of_frame(0)};
            request_.guard.check_unused(images[0], "may be from another video");
        }
        writer_ = training_of(setup.model.data_spec())
                      .label_writer(request_.labels, images, setup.model, request_.guard);
    }

    void take(std::span<Prediction> group) override {
        for (const Prediction& one : group) {
            const bool is_frame = one.frame != nullptr;
            const std::string image = is_frame ? path_of_frame(one.number) : one.source;
            if (is_frame && (!is_file(image) || request_.guard.is_forced())) {
                save_image(one.frame->view(), image);
            }
            if (one.result) {
                writer_->save(image, *one.result);
            }
        }
    }

    std::string finish() override {
        return writer_->summary();
    }

private:
    std::string path_of_frame(Index number) const {
        return join_path(request_.labels, fmt::format("{}_{:06}.jpg", video_, number));
    }

    const PredictRequest& request_;
    std::string video_;  // its name
    std::unique_ptr<LabelWriter> writer_;
};

}  // namespace

std::unique_ptr<ResultStage> labels_stage(const ResultStage::Setup& setup) {
    return setup.request.labels.empty() ? nullptr : std::make_unique<SavedLabels>(setup);
}

}  // namespace dusknet

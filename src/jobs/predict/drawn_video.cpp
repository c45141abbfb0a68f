#include "base/files.h"
#include "image/video/video_writer.h"
#include "jobs/predict/job.h"

namespace dusknet {
namespace {

/// Saves a copy of the video, with each frame's result painted on.
class DrawnVideo final : public ResultStage {
public:
    explicit DrawnVideo(const Setup& setup)
        : names_(setup.model.names),
          path_(setup.video->drawing),
          writer_(
              path_, setup.video->format,
              setup.video->format.has_sound && is_file(setup.sources[0]) ? setup.sources[0] : "") {}

    void take(std::span<Prediction> group) override {
        for (const Prediction& one : group) {
            writer_.add(std::move(*one.frame), [this, result = one.result](Frame& frame) {
                Canvas canvas(frame.shape, std::move(frame.pixels));
                result->draw(canvas, names_);
                frame.pixels = canvas.take_pixels();
            });
        }
    }

    std::string finish() override {
        const std::string trouble = writer_.finish();
        return "Saved " + path_ + (trouble.empty() ? "" : ", without its sound: " + trouble);
    }

private:
    const ClassNames& names_;
    std::string path_;
    VideoWriter writer_;
};

}  // namespace

std::unique_ptr<ResultStage> drawn_video_stage(const ResultStage::Setup& setup) {
    if (setup.request.draw.empty() || setup.video == nullptr) {
        return nullptr;
    }
    prepare_output_folder(folder_of(setup.video->drawing));
    return std::make_unique<DrawnVideo>(setup);
}

}  // namespace dusknet

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/usage_error.h"
#include "image/parallel_files.h"
#include "jobs/predict/job.h"
#include "predict/drawing.h"

namespace dusknet {
namespace {

/// Saves each result's mask as a grey PNG, whose levels are the classes.
class SavedMasks final : public ResultStage {
public:
    explicit SavedMasks(const Setup& setup)
        : folder_(setup.request.masks), guard_(setup.request.guard) {
        prepare_output_folder(folder_);
        if (is_same_file(folder_, setup.request.draw)) {
            throw UsageError(fmt::format("{} and {} need a folder each", spell_option("masks"),
                                         spell_option("draw")));
        }
        guard_.add_inputs(setup.sources);
        if (setup.video == nullptr) {
            paths_ = name_drawings(setup.sources, folder_, ".png");
        } else {
            video_ = setup.video->name;
        }
        for (const std::string& path : paths_) {
            guard_.check(path, FileKind::picture);
        }
    }

    void take(std::span<Prediction> group) override {
        const std::vector<std::string> errors = try_in_parallel(std::ssize(group), [&](Index i) {
            if (group[i].result) {
                const Mask& mask = *group[i].result->mask();
                save_drawing(ImageView::interleaved(mask.shape(), mask.bytes().data()),
                             path_for(group[i]));
            }
        });
        for (size_t i = 0; i < group.size(); ++i) {
            group[i].error += errors[i];
        }
    }

private:
    std::string path_for(const Prediction& one) const {
        if (one.frame == nullptr) {
            return paths_[one.number];
        }
        std::string path = join_path(folder_, fmt::format("{}_{:06}.png", video_, one.number));
        guard_.check(path, FileKind::picture);
        return path;
    }

    const std::string& folder_;
    OutputGuard guard_;
    std::vector<std::string> paths_;  // of images
    std::string video_;               // its name
};

}  // namespace

std::unique_ptr<ResultStage> masks_stage(const ResultStage::Setup& setup) {
    return setup.request.masks.empty() ? nullptr : std::make_unique<SavedMasks>(setup);
}

}  // namespace dusknet

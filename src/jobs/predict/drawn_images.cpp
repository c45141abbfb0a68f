#include "base/output_files.h"
#include "image/parallel_files.h"
#include "jobs/predict/job.h"
#include "predict/drawing.h"

namespace dusknet {
namespace {

/// Saves a copy of each image file, with its result painted on.
class DrawnImages final : public ResultStage {
public:
    explicit DrawnImages(const Setup& setup)
        : names_(setup.model.names), paths_(name_drawings(setup.sources, setup.request.draw)) {
        OutputGuard guard = setup.request.guard;
        guard.add_inputs(setup.sources);
        for (const std::string& path : paths_) {
            guard.check(path, FileKind::picture);
        }
        prepare_output_folder(setup.request.draw);
    }

    void take(std::span<Prediction> group) override {
        const std::vector<std::string> errors = try_in_parallel(std::ssize(group), [&](Index i) {
            if (group[i].result) {
                draw_result(group[i].source, *group[i].result, names_, paths_[group[i].number]);
            }
        });
        for (size_t i = 0; i < group.size(); ++i) {
            group[i].error += errors[i];
        }
    }

private:
    const ClassNames& names_;
    std::vector<std::string> paths_;
};

}  // namespace

std::unique_ptr<ResultStage> drawn_images_stage(const ResultStage::Setup& setup) {
    const bool is_wanted = !setup.request.draw.empty() && setup.video == nullptr;
    return is_wanted ? std::make_unique<DrawnImages>(setup) : nullptr;
}

}  // namespace dusknet

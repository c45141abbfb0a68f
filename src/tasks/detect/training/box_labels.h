#pragma once

#include "data/image_targets.h"
#include "tasks/detect/training/figure_coder.h"

namespace dusknet {

/// The objects in each image of a split.
class BoxLabels final : public ImageTargets {
public:
    /// If the data's request asked for more than boxes: each sample's objects in pixels of its
    /// `stated_size`, in the order of their boxes.
    std::vector<AnnotatedImage> annotated;
    KeypointSet keypoints;

    /// What the labels have that was not asked for, and the task that would learn it.
    struct Unused {
        std::string_view noun;
        std::string_view task;
    };
    std::vector<Unused> unused;

    explicit BoxLabels(std::vector<std::vector<LabelledBox>> boxes) : boxes_(std::move(boxes)) {}

    const std::vector<LabelledBox>& of(Index sample) const {
        return boxes_[sample];
    }

    /// With figures in place of the annotations.
    std::shared_ptr<BoxLabels> with_figures(std::shared_ptr<const FigureCoder> coder) const;

    const std::vector<SharedFigure>& figures_of(Index sample) const {
        return figures_[sample];
    }

    const FigureCoder& coder() const {
        return *coder_;
    }

    std::string_view count_note() const override {
        return "  images; the rows above count objects";
    }

    TargetSpec form_for(const DataSpec& spec) const override;
    void read(Index sample, const TargetSpec& form, float* target) const override;
    std::vector<Index> count_by_class(Index classes) const override;
    std::string digest() const override;
    void read_fitted(const Samples& samples, Index sample, const DataSpec& spec,
                     float* target) const override;
    void read_augmented(const Samples& samples, Index sample, const DataSpec& spec, Random random,
                        float* input, float* target) const override;
    void draw(const float* target, const TargetSpec& form, const ClassNames& names,
              Canvas& canvas) const override;

private:
    struct ShownObjects;

    void add_shown(Index sample, const ImageOnInput& placed, ShownObjects& shown) const;

    std::vector<std::vector<LabelledBox>> boxes_;
    std::shared_ptr<const FigureCoder> coder_;
    std::vector<std::vector<SharedFigure>> figures_;
};

/// The samples must be a detector's.
inline const BoxLabels& labels_of(const Samples& samples) {
    return dynamic_cast<const BoxLabels&>(*samples.targets);
}

inline const std::vector<LabelledBox>& boxes_of(const Samples& samples, Index sample) {
    return labels_of(samples).of(sample);
}

}  // namespace dusknet

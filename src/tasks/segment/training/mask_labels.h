#pragma once

#include "data/image_targets.h"
#include "image/mask.h"

namespace dusknet {

/// A class for each pixel of each image of a split. A sample's target is the class at the middle of
/// each cell of the network's output, so classes are never blended.
class MaskLabels final : public ImageTargets {
public:
    MaskLabels(std::vector<Mask> masks, Index classes)
        : masks_(std::move(masks)), classes_(classes) {}

    const Mask& of(Index sample) const {
        return masks_[sample];
    }

    TargetSpec form_for(const DataSpec& spec) const override {
        return spec.targets;
    }

    Index classes() const override {
        return classes_;
    }

    std::string_view count_note() const override {
        return "  images; the rows above count pixels";
    }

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
    std::vector<Mask> masks_;
    Index classes_;
};

/// The samples must be a segmenter's.
inline const Mask& mask_of(const Samples& samples, Index sample) {
    return dynamic_cast<const MaskLabels&>(*samples.targets).of(sample);
}

}  // namespace dusknet

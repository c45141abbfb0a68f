#pragma once

#include "data/image_targets.h"
#include "image/outline.h"

namespace dusknet {

/// The objects in each image of a split.
class BoxLabels final : public ImageTargets {
public:
    /// For each sample, if the data's request asked for them.
    std::vector<std::vector<OutlinedObject>> outlined;

    explicit BoxLabels(std::vector<std::vector<LabelledBox>> boxes) : boxes_(std::move(boxes)) {}

    const std::vector<LabelledBox>& of(Index sample) const {
        return boxes_[sample];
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
    std::vector<std::vector<LabelledBox>> boxes_;
};

/// The samples must be a detector's.
inline const std::vector<LabelledBox>& boxes_of(const Samples& samples, Index sample) {
    return dynamic_cast<const BoxLabels&>(*samples.targets).of(sample);
}

}  // namespace dusknet

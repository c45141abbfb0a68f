#pragma once

#include "base/random.h"
#include "data/samples.h"
#include "image/canvas.h"

namespace dusknet {

/// Targets that lie on an image's pixels, such as boxes, and so are resized and augmented with it.
/// They belong to `samples`, and are written in the form `spec.targets`.
class ImageTargets : public Targets {
public:
    /// Writes a sample's target as it lies on its plain input.
    virtual void read_fitted(const Samples& samples, Index sample, const DataSpec& spec,
                             float* target) const = 0;

    /// Writes both its input and its target, with the augmentation that the spec asks for.
    virtual void read_augmented(const Samples& samples, Index sample, const DataSpec& spec,
                                Random random, float* input, float* target) const = 0;

    /// Paints a target that either reader has written on a picture of its input.
    virtual void draw(const float* target, const TargetSpec& form, const ClassNames& names,
                      Canvas& canvas) const = 0;
};

}  // namespace dusknet

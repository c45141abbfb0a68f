#pragma once

// Random changes to training images. Each is a function of the Random that it is given.

#include "base/random.h"
#include "data/samples.h"

namespace dusknet {

/// Writes a sample's input: scaled, turned, cropped, shifted, mirrored and recoloured.
void read_distorted_input(const Samples& samples, Index sample, const DataSpec& spec, Random random,
                          float* input);

/// A change of hue, saturation and exposure.
class ColourChange {
public:
    ColourChange(const Augmentation& augmentation, Random random);

    /// To a run of pixels. Grey ones change only in exposure.
    void apply(float* pixels, Index count, Index channels) const;

private:
    bool is_wanted_;
    float hue_;
    float saturation_;
    float exposure_;
};

/// Blacks out a square.
void cut_out(const DataSpec& spec, Random random, float* input);

/// The least size at which an image still has all the detail that training can use.
Shape size_for_training(const Shape& image, const DataSpec& spec);

}  // namespace dusknet

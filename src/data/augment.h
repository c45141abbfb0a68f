#pragma once

// Random changes to a classifier's training images. Each is drawn from the Random that it is given,
// and applied apart from that.

#include "base/random.h"
#include "data/distortion.h"
#include "data/samples.h"

namespace dusknet {

/// What a sample's distortion is drawn from.
struct DistortionKey {
    Random random;
    std::optional<bool> mirrors{};  // if that is not left to chance
};

ColourChange draw_colour_change(const Augmentation& augmentation, Random random);

/// `image` is the shape of what will be warped.
Distortion draw_distortion(const Shape& image, const DataSpec& spec, const DistortionKey& key);

/// Half of the time, picks a partner from a set of `samples`, if the spec asks for mixup or CutMix.
Mixing draw_mixing(Index samples, const DataSpec& spec, Random random);

/// Writes a sample's input: scaled, turned, cropped, shifted, mirrored, recoloured and normalized.
/// Returns the area that is still to be cut out.
PixelArea read_distorted_input(const Samples& samples, Index sample, const DataSpec& spec,
                               const DistortionKey& key, float* input);

void cut_out(const Shape& shape, const PixelArea& area, float* input);

void mix_inputs(const Shape& shape, const Mixing& mixing, const float* partner, float* input);

/// The least size at which an image still has all the detail that training can use.
Shape size_for_training(const Shape& image, const DataSpec& spec);

}  // namespace dusknet

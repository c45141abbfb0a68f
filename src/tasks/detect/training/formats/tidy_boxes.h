#pragma once

// From the objects that a file states to the boxes of a sample.

#include "image/box.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

struct TidyBoxes {
    std::vector<LabelledBox> boxes;   // by class, and then from left to right
    Index without_area = 0;           // these were left out
    bool were_scaled = false;         // the image has been resized since it was labelled
    std::vector<Annotation> objects;  // if they are kept: one for each box, in the image's pixels
};

struct BoxTidier {
    const std::vector<Index>& numbers;  // the model's class for each of the data's
    bool in_pixels;

    /// Training takes each box once, clipped to the image. Validation clips only what rounding has
    /// pushed out, so that its scores are those of Darknet and of COCO's tools. The box
    /// around a shape is always clipped.
    bool for_training;

    bool keeps_objects = false;

    /// `size` is that of the upright image. Throws if the labels were made for another shape.
    TidyBoxes tidy(const AnnotatedImage& image, const Shape& size) const;
};

}  // namespace dusknet

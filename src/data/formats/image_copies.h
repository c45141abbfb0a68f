#pragma once

// The same image several times in a set. A model that has trained on one copy scores well on the
// others without having learnt anything.

#include <unordered_map>

#include "data/image_samples.h"

namespace dusknet {

/// Images are copies if they have the same bytes. In one folder, so are those that Roboflow made
/// from one photo, and those that look alike and have names such as "a.png" and "a - Copy.jpg".
/// Photos that merely resemble each other are not. A file that cannot be read has no copies.
class ImageCopies {
public:
    /// Finds the copies among the images of both lists.
    ImageCopies(const ImageList& train, const ImageList& valid);

    /// The one with the shortest name among an image and its copies.
    const std::string& original_of(const std::string& path) const;

    /// Counts the images to validate with that are also trained on, and those of several classes.
    void report(const ImageList& train, const ImageList& valid, const Warn& warn) const;

private:
    std::unordered_map<std::string, std::string>
        originals_;  // of the images that are not their own
};

}  // namespace dusknet

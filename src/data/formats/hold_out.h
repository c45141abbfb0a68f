#pragma once

// The tenth of its images that a set with no validation split keeps out of training.

#include <utility>

#include "data/formats/image_copies.h"

namespace dusknet {

/// Only the name decides, so an image stays on its side when others are added or removed.
bool is_held_out(std::string_view name);

/// Which of these images are held out. Copies go with their original, whose name `name_of` gives
/// from its path. If that would leave nothing to train on, none is.
std::vector<bool> choose_tenth(const ImageList& list, const ImageCopies& copies,
                               const std::function<std::string(const std::string&)>& name_of);

/// For labels that lie apart from their images. Each format puts those in other folders, so their
/// stems decide, unless they all have the same.
std::vector<bool> choose_tenth_by_stem(const ImageList& list);

/// A set that is itself named as a validation split is scored whole, unless the cfg says that it is
/// what the model was trained on.
bool validates_whole_set(const DataRequest& request);

/// Loads the splits. If `valid` is empty, it is a tenth of `train`.
DataSet load_or_hold_out(ImageList train, ImageList valid, const DataRequest& request);

/// Moves the chosen images out, and keeps the order of both parts.
template <class Image>
std::vector<Image> take_chosen(std::vector<Image>& images, const std::vector<bool>& is_chosen) {
    std::vector<Image> chosen;
    for (size_t i = 0; Image & image : std::exchange(images, {})) {
        (is_chosen[i++] ? chosen : images).push_back(std::move(image));
    }
    return chosen;
}

/// For Samples::source.
std::string describe_held_out(const std::string& source);

/// Says so if validation by itself takes only that tenth.
void warn_of_taking_a_tenth(const DataRequest& request);

}  // namespace dusknet

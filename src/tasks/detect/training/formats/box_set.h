#pragma once

// A detector's data set as its files state it. Each format with boxes fills one in, and
// load_box_set() does the rest, so that the same boxes give the same samples in any format.

#include "data/formats/format.h"
#include "image/outline.h"

namespace dusknet {

/// An object as a file of labels gives it.
struct Annotation {
    Index number = 0;  // of its class, in the data's own order
    double left = 0;
    double top = 0;
    double right = 0;
    double bottom = 0;
    Index line = 0;  // in its file, if that is known
    bool difficult = false;
    bool is_crowd = false;
    bool surrounds_shape = false;  // such as a polygon, whose corners may be well outside the image
    std::vector<Polygon> polygons{};  // its outline, if it has one, in the units of its box
};

struct AnnotatedImage {
    std::string path;
    std::string labels{};  // the file that its objects come from; empty if none was found
    std::vector<Annotation> objects{};
    Shape stated_size{};  // by the labels; of no pixels if they do not say
    Index points = 0;     // that are marked by themselves, and so give no box
};

struct BoxSplit {
    std::string source{};  // for people: its file or folder
    std::vector<AnnotatedImage> images{};
    bool has_keypoints = false;  // which were left out
};

struct BoxSet {
    std::string_view format;  // its name, for people
    bool in_pixels = false;   // or else edges are fractions of the image

    BoxSplit train{};  // may be left empty if only `valid` is wanted
    BoxSplit valid{};  // empty if the set has none, and then a tenth of `train` is held out

    /// It is only a list or folder of images, which may be a few that were labelled to try a model.
    bool is_plain = false;

    ClassNames names{};  // the data's own, if it has any
    Index classes = 0;   // as many as the data says that it has, or 0

    /// As in Darknet, names that are not the model's do not keep the numbers from counting.
    bool numbers_suffice = false;
};

/// Makes one image of those that have the same path, with each of their objects once.
void merge_repeated_images(BoxSplit& split);

/// Settles the splits and the classes, reads the images, and tidies their boxes.
DataSet load_box_set(BoxSet set, const DataRequest& request);

}  // namespace dusknet

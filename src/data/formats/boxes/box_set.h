#pragma once

// A detector's data set as its files state it. Each format with boxes fills one in, and
// load_box_set() does the rest, so that the same boxes give the same samples in any format.

#include "data/formats/format.h"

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
};

struct AnnotatedImage {
    std::string path;
    std::string labels{};  // the file that its objects come from; empty if none was found
    std::vector<Annotation> objects{};
    Shape stated_size{};  // by the labels; of no pixels if they do not say
};

struct BoxSplit {
    std::string source{};  // for people: its file or folder
    std::vector<AnnotatedImage> images{};
};

struct BoxSet {
    std::string_view format;  // its name, for people
    bool in_pixels = false;   // or else edges are fractions of the image

    BoxSplit train{};  // may be left empty if only `valid` is wanted
    BoxSplit valid{};  // empty if the set has none, and then a tenth of `train` is held out

    /// It is only a list or folder of images, so validation by itself takes them all.
    bool is_plain = false;

    ClassNames names{};  // the data's own, if it has any
    Index classes = 0;   // as many as the data says that it has, or 0

    /// As in Darknet, names that are not the model's do not keep the numbers from counting.
    bool numbers_suffice = false;
};

/// Settles the splits and the classes, reads the images, and tidies their boxes.
DataSet load_box_set(BoxSet set, const DataRequest& request);

}  // namespace dusknet

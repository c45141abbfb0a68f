#pragma once

// A detector's data set as its files state it. Each format with boxes fills one in, and
// load_box_set() does the rest, so that the same boxes give the same samples in any format.

#include "base/fail.h"
#include "base/lists.h"
#include "data/formats/format.h"
#include "image/silhouette.h"
#include "tasks/detect/training/formats/keypoint_set.h"

namespace dusknet {

struct LabelledPoint {
    Vertex place{0, 0};
    bool is_given = false;
    std::string name{};  // if its format does not list the points in one order
};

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
    bool has_outline = false;      // other than its upright box, even if that has not been read

    // In the units of its box. It covers all of the polygons, and the pixels.
    std::vector<Polygon> polygons{};
    Silhouette pixels{};
    std::vector<LabelledPoint> keypoints{};
    double area = 0;  // if that is stated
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
    bool has_keypoints = false;                 // even if they have not been read
    std::vector<std::string> keypoint_names{};  // if its file has its own list of them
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

    KeypointSet keypoints{};
};

/// A set lacks the outlines or the keypoints that were asked for.
struct OnlyBoxes : Error {
    using Error::Error;
};

/// What make(object) gives for each. Its errors get the object's file and line.
template <class Make>
auto from_each_object(const AnnotatedImage& image, const Make& make) {
    return transformed(image.objects, [&](const Annotation& object) {
        try {
            return make(object);
        } catch (const Error& error) {
            fail("{}{}: {}", image.labels, object.line > 0 ? fmt::format(":{}", object.line) : "",
                 error.what());
        }
    });
}

/// Makes one image of those that have the same path, with each of their objects once.
void merge_repeated_images(BoxSplit& split);

/// Settles the splits and the classes, reads the images, and tidies their boxes.
DataSet load_box_set(BoxSet set, const DataRequest& request);

}  // namespace dusknet

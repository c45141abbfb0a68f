#pragma once

#include "data/formats/format.h"

namespace dusknet {

struct LabelledImage {
    std::string path;
    Index label = 0;  // its class, if it has one
};

/// The images of one split, and what Samples::source is to say of them.
struct ImageList {
    std::string source;
    std::vector<LabelledImage> images;
};

/// Decodes each image once, to find the bad ones before any work is done. Those are named and
/// skipped, unless they are over 1%. The others stay in memory for as long as the budget lasts, and
/// beyond that are decoded whenever they are read, with the same result.
DataSet load_images(const ImageList& train, const ImageList& valid, const DataRequest& request);

}  // namespace dusknet

#pragma once

#include <functional>

#include "base/array.h"
#include "base/error.h"
#include "data/samples.h"
#include "spec/class_names.h"
#include "spec/encoding.h"

namespace dusknet {

struct DataSet {
    std::unique_ptr<Samples> train{};
    std::unique_ptr<Samples> valid{};  // null if there is none
    ClassNames names{};                // those that were given, or else the data's own
    Encoding encoding{};               // by which the samples were made
    Index classes = 0;                 // with any that have a name but no sample; 0 for values
    LevelRanges levels{};              // of its deep training images, if the spec had none
};

/// A path is in none of the formats. The message ends with a list of them.
struct NoDataSet : Error {
    using Error::Error;
};

/// A data set that is in memory.
struct ArraySet {
    struct Split {
        Array x;
        std::optional<Array> y;  // an autoencoder needs none
    };

    Split main;  // for training; or if there is nothing else, for validation
    std::optional<Split> valid;
};

struct DataOptions {
    ClassNames names{};
    Warn warn = ignore_warning;
    /// Hears how many image files are about to be read, which may take a while.
    std::function<void(Index)> reading_images = [](Index /*count*/) {
    };
    /// Whether a set with no part for validation gives all of its samples, or a tenth.
    bool validates_all = false;
    /// Whether deep training images settle the `levels` that the spec lacks. Weights that were
    /// trained without any must go on without.
    bool finds_levels = true;
    /// The model's, if it has been trained. Without one, the training samples settle it.
    Encoding encoding{};
    /// If there are any, the samples are taken out of them, and the path only names them.
    std::shared_ptr<ArraySet> arrays{};
};

}  // namespace dusknet

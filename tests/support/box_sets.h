#pragma once

// Small data sets for detectors, written in each format of labels.

#include "data/data_set.h"
#include "support/scratch.h"

namespace dusknet {

/// In pixels from 0.
struct TestObject {
    std::string name;
    Index left;
    Index top;
    Index right;
    Index bottom;
};

/// A scratch folder for photos of 60 by 40 pixels and their labels.
struct BoxSetTest : testing::Test {
    Scratch scratch;
    DataSpec spec;  // it starts with fits_data set
    DataOptions options;
    std::string warnings;

    BoxSetTest();

    /// Returns the file's path.
    std::string photo(const std::string& name) const;

    /// For a network of so many classes, which is not fitted.
    void fix_classes(Index classes);

    DataSet train_on(const std::string& name);
    DataSet validate_on(const std::string& name);
    std::string training_error(const std::string& name);
    std::string validation_error(const std::string& name);
};

std::string as_text_labels(const std::vector<TestObject>& objects,
                           const std::vector<std::string>& names);
std::string as_voc(const std::vector<TestObject>& objects, const std::string& before_objects = "");

/// From the insides of its three lists.
std::string as_coco(const std::string& images, const std::string& categories,
                    const std::string& annotations);

/// As "a: cat 0 0 30 20; dog 6 4 12 8 difficult\nb:\n", in pixels.
std::string describe_boxes(const Samples& samples, const ClassNames& names);

}  // namespace dusknet

#pragma once

// The data.yaml of Ultralytics and Roboflow, which names folders of images with text labels.

#include "base/yaml.h"
#include "spec/class_names.h"
#include "tasks/detect/training/formats/keypoint_set.h"

namespace dusknet {

struct DataYaml {
    std::string path;
    std::string root{};  // its key `path`

    // Each is a scalar that names a folder, an image or a list of images.
    std::vector<YamlNode> train{};
    std::vector<YamlNode> valid{};
    std::vector<YamlNode> test{};

    ClassNames names{};
    Index classes = 0;  // `nc`, or 0
    KeypointSet keypoints{};
    Index in_keypoint = 0;  // how many numbers each has, by `kpt_shape`
};

/// Reads only this file. Its `download` script is never run.
DataYaml read_data_yaml(const std::string& path);

}  // namespace dusknet

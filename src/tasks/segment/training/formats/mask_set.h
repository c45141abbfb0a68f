#pragma once

#include "data/formats/format.h"
#include "tasks/segment/training/formats/mask_file.h"

namespace dusknet {

/// From a folder of photos and of their masks, as image files. Gives nothing if it has no masks.
std::optional<DataSet> load_mask_images(const DataRequest& request);

/// From any detector's set whose objects have polygons. What those do not cover is class 0.
DataSet load_polygon_masks(const DataRequest& request);

/// The masks in and below a folder, by their photos.
std::map<std::string, std::string> find_masks(const std::string& root, const Warn& warn);

std::vector<MaskFile> read_mask_files(const std::vector<std::string>& paths);

}  // namespace dusknet

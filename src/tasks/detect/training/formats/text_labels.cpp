#include "tasks/detect/training/formats/text_labels.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The path with the last folder that is called `name` changed to "labels", or nothing.
std::string in_labels_folder(const std::string& path, std::string_view name) {
    const size_t at = fmt::format("/{}", path).rfind(fmt::format("/{}/", name));
    return at == std::string::npos ? "" : std::string(path).replace(at, name.size(), "labels");
}

std::string folder_or_here(const std::string& path) {
    return folder_of(path).empty() ? "." : folder_of(path);
}

std::set<std::string> stems_of_images_in(const std::set<std::string>& folders) {
    std::set<std::string> stems;
    for (const std::string& folder : folders) {
        for (const std::string& name :
             is_folder(folder) ? list_names(folder) : std::vector<std::string>{}) {
            if (!name.ends_with(".txt")) {
                stems.insert(stem_of(name));
            }
        }
    }
    return stems;
}

}  // namespace

std::optional<std::string> find_box_labels(const std::string& image) {
    for (const char* extension : {".txt", ".TXT"}) {
        const std::string beside = with_extension(image, extension);
        const std::string in_full = tidy_path(absolute_path(beside));
        for (const std::string& path :
             {in_labels_folder(beside, "JPEGImages"), beside, in_labels_folder(beside, "images"),
              in_labels_folder(beside, "raw"), in_labels_folder(in_full, "images")}) {
            if (is_file(path)) {
                return path;
            }
        }
    }
    return std::nullopt;
}

std::string place_for_box_labels(const std::string& image) {
    return find_box_labels(image).value_or(with_extension(image, ".txt"));
}

Index count_with_text_labels(const std::vector<std::string>& images) {
    return std::ranges::count_if(
        images, [](const std::string& image) { return find_box_labels(image).has_value(); });
}

void report_labels_without_images(const BoxSet& set, const Warn& warn) {
    std::map<std::string, std::set<std::string>> image_folders;  // by the folder of their labels
    for (const BoxSplit* split : {&set.train, &set.valid}) {
        for (const AnnotatedImage& image : split->images) {
            if (image.labels.ends_with(".txt")) {
                image_folders[folder_or_here(image.labels)].insert(folder_or_here(image.path));
            }
        }
    }
    std::vector<std::string> orphans;
    for (const auto& [label_folder, folders] : image_folders) {
        const std::set<std::string> stems = stems_of_images_in(folders);
        for (const std::string& name : list_names(label_folder)) {
            const std::string path = join_path(label_folder, name);
            if (name.ends_with(".txt") && !stems.contains(stem_of(name)) && holds_boxes(path)) {
                orphans.push_back(path);
            }
        }
    }
    if (!orphans.empty()) {
        warn(fmt::format("found no image for {} of labels, such as {}",
                         count_of(std::ssize(orphans), "file"), orphans[0]));
    }
}

BoxSplit read_text_labels(const std::string& source, const std::vector<std::string>& images,
                          const RowLengths& keypoint_lengths, Index in_point) {
    BoxSplit split{source};
    for (const std::string& path : images) {
        split.images.push_back({path, find_box_labels(path).value_or("")});
    }
    if (!images.empty() && std::ranges::all_of(split.images, [](const AnnotatedImage& image) {
            return image.labels.empty();
        })) {
        if (!is_file(images[0])) {
            fail("{} lists {}, which is not there, from the working folder or from the list's",
                 source, images[0]);
        }
        fail(
            "no image in {} has labels: {} needs {}.txt beside it, or in a folder \"labels\" "
            "beside its \"images\". A folder may instead hold the labels of Pascal VOC, COCO, "
            "LabelMe or CVAT",
            source, images[0], stem_of(images[0]));
    }
    read_label_rows(split, keypoint_lengths, in_point);
    return split;
}

}  // namespace dusknet

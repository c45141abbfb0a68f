#include "predict/label_folder.h"

#include <filesystem>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// A set that has txt labels is read by those alone, so they would hide its VOC or COCO ones.
void require_no_other_labels(const std::string& folder) {
    std::vector<std::string> places{folder};
    const std::string own_name = lower_case(std::filesystem::canonical(folder).filename().string());
    if (own_name == "jpegimages" || own_name == "images" || own_name == "labels") {
        places.insert(places.end(), {folder + "/../Annotations", folder + "/../annotations"});
    }
    for (const std::string& place : places) {
        for (const std::string& name :
             is_folder(place) ? list_names(place) : std::vector<std::string>{}) {
            if (name.ends_with(".xml") || name.ends_with(".coco.json") ||
                (place != folder && name.ends_with(".json"))) {
                fail(
                    "labels in {} would be read in place of {}; choose a folder outside that data "
                    "set",
                    folder, join_path(place, name));
            }
        }
    }
}

}  // namespace

std::string darknet_labels(const std::vector<Detection>& detections) {
    std::string text;
    std::set<std::array<float, 4>> written;
    for (const auto& [number, probability, box] : detections) {
        if (written.insert({box.x, box.y, box.width, box.height}).second) {
            text += fmt::format("{} {:.4f} {:.4f} {:.4f} {:.4f}\n", number, box.x, box.y, box.width,
                                box.height);
        }
    }
    return text;
}

LabelFolder::LabelFolder(std::string folder, const ClassNames& names, Index classes)
    : folder_(std::move(folder)) {
    prepare_output_folder(folder_);
    require_no_other_labels(folder_);
    const std::string path = join_path(folder_, "classes.txt");
    if (!is_file(path)) {
        write_class_names(names, classes, path);
        return;
    }
    const std::vector<std::string> listed = read_names(path);
    for (Index i = 0; i < classes; ++i) {
        if (i >= std::ssize(listed) || listed[i] != names.of(i)) {
            fail(
                "{} does not have {} as class {}, so the labels would be misread; choose another "
                "folder",
                path, excerpt(names.of(i)), i);
        }
    }
}

void LabelFolder::require_distinct_names(const std::vector<std::string>& images) {
    std::map<std::string, std::string> owners{{"classes", "the list of classes"}};
    for (const std::string& image : images) {
        const std::string& owner = owners.emplace(stem_of(image), image).first->second;
        if (owner != image) {
            fail(
                "{} and {} would both have the file {}.txt; rename one, or label them into "
                "different folders",
                owner, image, stem_of(image));
        }
    }
}

void LabelFolder::save(const std::string& image, std::vector<Detection> detections) {
    const std::string path = join_path(folder_, stem_of(image) + ".txt");
    if (is_file(path)) {
        ++left_;
        return;
    }
    for (Detection& detection : detections) {
        detection.box = shared_area(detection.box, {0.5F, 0.5F, 1, 1});
    }
    std::erase_if(detections, [](const Detection& found) {
        return std::min(found.box.width, found.box.height) < 1e-4F;  // would be written as 0
    });
    write_file(path, darknet_labels(detections));
    ++saved_;
}

void LabelFolder::save_with_image(const std::string& name, const ImageView& image,
                                  const std::vector<Detection>& detections) {
    const std::string path = join_path(folder_, name + ".jpg");
    if (!is_file(path)) {
        save_image(image, path);
    }
    save(path, detections);
}

std::string LabelFolder::summary() const {
    const std::string text = fmt::format("Saved {} in {}", count_of(saved_, "label file"), folder_);
    return left_ > 0 ? fmt::format("{}, and left the {} already there", text, left_) : text;
}

}  // namespace dusknet

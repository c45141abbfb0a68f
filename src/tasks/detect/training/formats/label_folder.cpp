#include "tasks/detect/training/formats/label_folder.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/set_files.h"
#include "tasks/detect/detect.h"
#include "tasks/detect/training/formats/mixed_labels.h"

namespace dusknet {
namespace {

void require_distinct_stems(const std::vector<std::string>& images) {
    std::map<std::string, std::string> owners{{"classes", "the list of classes"}};
    for (const std::string& image : images) {
        const std::string stem =
            file_names_ignore_case() ? caseless_name(stem_of(image)) : stem_of(image);
        const std::string& owner = owners.emplace(stem, image).first->second;
        if (owner != image) {
            fail(
                "{} and {} would both have the file {}.txt; rename one, or label them into "
                "different folders",
                owner, image, stem_of(image));
        }
    }
}

/// The names that labels in the folder are read with. If it has labels, those may lie above it.
ClassNames names_that_apply_in(const std::string& folder) {
    const auto is_text_file = [](const std::string& name) {
        return name.ends_with(".txt");
    };
    return std::ranges::any_of(list_names(folder), is_text_file)
               ? find_names_in({folder, folder + "/..", folder + "/../.."})
               : find_names_in({folder});
}

}  // namespace

std::string darknet_labels(const std::vector<Detection>& detections,
                           const std::optional<Shape>& image) {
    std::string text;
    std::set<std::array<float, 4>> written;
    for (const auto& [number, probability, box, figure, cell, track] : detections) {
        const std::vector<double> row =
            figure && image ? figure->label_row(box, *image)
                            : std::vector<double>{box.x, box.y, box.width, box.height};
        if (written.insert({box.x, box.y, box.width, box.height}).second && !row.empty()) {
            text += fmt::format("{} {:.4f}\n", number, fmt::join(row, " "));
        }
    }
    return text;
}

LabelFolder::LabelFolder(std::string folder, const std::vector<std::string>& images,
                         const ClassNames& names, Index classes, const OutputGuard& guard)
    : folder_(std::move(folder)), replaces_(guard.is_forced()) {
    require_distinct_stems(images);
    require_no_labels_of_other_formats(folder_);
    for (const std::string& image : images) {
        require_no_hidden_text_labels(path_for(image));
    }
    prepare_output_folder(folder_);
    const ClassNames listed = names_that_apply_in(folder_);
    if (listed.path.empty()) {
        write_class_names(names, classes, join_path(folder_, "classes.txt"));
        return;
    }
    for (Index i = 0; i < classes; ++i) {
        if (i >= std::ssize(listed.names) ||
            normal_name(listed.names[i]) != normal_name(names.of(i))) {
            fail(
                "{} does not have {} as class {}, so the labels would be misread; choose another "
                "folder",
                listed.path, excerpt(names.of(i)), i);
        }
    }
}

std::string LabelFolder::path_for(const std::string& image) const {
    return join_path(folder_, stem_of(image) + ".txt");
}

void LabelFolder::save(const std::string& image, const Result& result) {
    const std::string path = path_for(image);
    if (is_file(path) && !replaces_) {
        ++left_;
        return;
    }
    std::vector<Detection> detections = result.detections();
    for (Detection& detection : detections) {
        detection.box = shared_area(detection.box, {0.5F, 0.5F, 1, 1});
    }
    std::erase_if(detections, [](const Detection& found) {
        return std::min(found.box.width, found.box.height) < 1e-4F;  // would be written as 0
    });
    write_file(path, darknet_labels(detections, dynamic_cast<const FoundObjects&>(result).image()));
    ++saved_;
}

std::string LabelFolder::summary() const {
    const std::string text = fmt::format("Saved {} in {}", count_of(saved_, "label file"), folder_);
    return left_ > 0 ? fmt::format("{}, and left the {} already there", text, left_) : text;
}

}  // namespace dusknet

#include "tasks/detect/training/formats/mixed_labels.h"

#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet {
namespace {

bool has_text_boxes(const std::string& image) {
    const std::optional<std::string> labels = find_box_labels(image);
    return labels && holds_boxes(*labels);
}

/// The file of labels of each image that is there and has objects to train on.
std::map<std::string, std::string> labels_by_image(const std::vector<AnnotatedImage>& images) {
    std::map<std::string, std::string> labels;
    for (const AnnotatedImage& image : images) {
        if (!std::ranges::all_of(image.objects, &Annotation::difficult) && is_file(image.path)) {
            labels.emplace(tidy_path(image.path), image.labels);
        }
    }
    return labels;
}

}  // namespace

bool text_labels_prevail(const std::vector<std::string>& images, Index least,
                         const std::function<std::vector<AnnotatedImage>()>& read_others,
                         const Warn& warn) {
    const Index with_text = count_with_text_labels(images);
    if (with_text == 0 || with_text == std::ssize(images)) {
        return with_text > 0;
    }
    std::map<std::string, std::string> others;
    try {
        others = labels_by_image(read_others());
    } catch (const Error& error) {
        if (with_text < least) {
            throw;
        }
        warn(fmt::format("took the .txt labels, and left out {}", error.what()));
        return true;
    }
    const auto only_other = std::ranges::find_if(
        others, [](const auto& other) { return !find_box_labels(other.first); });
    const auto only_text = std::ranges::find_if(images, [&](const std::string& image) {
        return !others.contains(tidy_path(image)) && has_text_boxes(image);
    });
    if (only_other == others.end()) {
        return only_text != images.end() || with_text >= least;
    }
    if (only_text != images.end() && with_text >= least) {
        fail(
            "the set has labels of two kinds: {} has them only in {}, and {} only in {}. Convert "
            "them to one kind",
            *only_text, find_box_labels(*only_text).value_or(""), only_other->first,
            only_other->second);
    }
    return false;
}

void leave_out_images_with_text_labels(BoxSet& set, const Warn& warn) {
    std::vector<std::string> left_out;
    for (BoxSplit* split : {&set.train, &set.valid}) {
        std::erase_if(split->images, [&](const AnnotatedImage& image) {
            const bool leaves = image.objects.empty() && has_text_boxes(image.path);
            if (leaves) {
                left_out.push_back(image.path);
            }
            return leaves;
        });
    }
    if (!left_out.empty()) {
        warn(fmt::format("left out {} with only .txt labels, such as {}, as the others have {}",
                         count_of(std::ssize(left_out), "image"), left_out[0], set.format));
    }
}

}  // namespace dusknet

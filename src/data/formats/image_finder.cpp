#include "data/formats/image_finder.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "data/formats/set_files.h"

namespace dusknet {
namespace {

constexpr size_t few_namesakes = 8;

std::string parent_name_of(const std::string& path) {
    return std::string(file_name_of(folder_of(path)));
}

/// How well an image suits the path of its labels. Greater is better.
auto likeness(const std::string& image, const std::string& hint) {
    const std::vector<std::string_view> wanted = split(hint, '/');
    const std::vector<std::string_view> parts = split(image, '/');
    const Index shared =
        std::ranges::count_if(parts, [&](auto part) { return contains(wanted, part); });
    // The folders that hold both may be called anything, even "test".
    const Index agreed =
        std::mismatch(image.begin(), image.end(), hint.begin(), hint.end()).first - image.begin();
    const size_t parting = image.substr(0, agreed).rfind('/') + 1;
    const bool is_in_same_split = split_named_in(folder_of(image.substr(parting))) ==
                                  split_named_in(folder_of(hint.substr(parting)));
    // VOC has masks of the same names as its photos.
    const std::string parent = lower_case(parent_name_of(image));
    const bool is_among_photos = parent.ends_with("images") || parent.starts_with("img");
    return std::tuple(is_in_same_split, shared, is_among_photos, is_named_as_jpeg(image),
                      -std::ssize(parts));
}

}  // namespace

ImageFinder::ImageFinder(const std::vector<std::string>& images) {
    for (const std::string& image : images) {
        by_stem_[stem_of(image)].paths.push_back(image);
        parents_.insert(parent_name_of(image));
    }
    for (auto& [stem, namesakes] : by_stem_) {
        const Index count = std::ssize(namesakes.paths);
        for (Index i = 0; i < count && namesakes.paths.size() > few_namesakes; ++i) {
            for (const std::string_view part : split(namesakes.paths[i], '/')) {
                std::vector<Index>& places = namesakes.by_part[std::string(part)];
                if (places.empty() || places.back() != i) {
                    places.push_back(i);
                }
            }
        }
    }
}

std::vector<std::string> ImageFinder::Namesakes::most_like(const std::string& hint) const {
    std::vector<const std::vector<Index>*> having_part;
    for (const std::string_view part : split(hint, '/')) {
        if (const auto found = by_part.find(part); found != by_part.end()) {
            having_part.push_back(&found->second);
        }
    }
    if (having_part.empty()) {
        return paths;
    }
    std::ranges::stable_sort(having_part, {}, [](const auto* places) { return places->size(); });
    std::vector<Index> chosen = *having_part[0];
    for (const std::vector<Index>* places : having_part) {
        const auto lacks_part = [&](Index i) {
            return !std::ranges::binary_search(*places, i);
        };
        if (chosen.size() > few_namesakes && !std::ranges::all_of(chosen, lacks_part)) {
            std::erase_if(chosen, lacks_part);
        }
    }
    return transformed(chosen, [&](Index i) { return paths[i]; });
}

std::string ImageFinder::find(const std::string& stem, const std::string& hint,
                              const std::string& parent) const {
    const auto found = by_stem_.find(stem);
    if (found == by_stem_.end()) {
        return "";
    }
    const Namesakes& namesakes = found->second;
    const bool needs_parent = !parent.empty() && parents_.contains(parent);
    if (needs_parent && !namesakes.by_part.empty() && !namesakes.by_part.contains(parent)) {
        return "";
    }
    std::vector<std::string> images = namesakes.most_like(hint);
    std::erase_if(images, [&](const std::string& image) {
        return needs_parent && parent_name_of(image) != parent;
    });
    if (images.size() < 2) {
        return images.empty() ? "" : images[0];
    }
    std::ranges::stable_sort(images, std::greater(),
                             [&](const std::string& image) { return likeness(image, hint); });
    if (likeness(images[0], hint) == likeness(images[1], hint)) {
        fail("the labels of {} could belong to {} or to {}; move the other out of the set", stem,
             images[0], images[1]);
    }
    return images[0];
}

std::string ImageFinder::find_named_in(const std::string& labels, std::string written,
                                       const std::string& subset) const {
    std::ranges::replace(written, '\\', '/');
    std::string direct = path_in(folder_of(labels), tidy_path(written));
    if (is_file(direct)) {
        return direct;
    }
    const std::string named_as_labels = path_in(with_extension(labels, ""), subset);
    const std::string found =
        find(stem_of(written), named_as_labels + '/' + written, parent_name_of(written));
    return found.empty() ? direct : found;
}

}  // namespace dusknet

#include "data/formats/boxes/set_files.h"

#include <filesystem>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// `seen` keeps links from leading in a circle.
void add_files_below(const std::string& folder, std::set<std::string>& seen, SetFiles& files) {
    if (!seen.insert(std::filesystem::canonical(folder)).second) {
        return;
    }
    for (const std::string& name : list_names(folder)) {
        const std::string path = std::filesystem::path(folder) / name;
        const std::string extension = lower_case(extension_of(name));
        if (is_folder(path)) {
            add_files_below(path, seen, files);
        } else if (extension == ".xml") {
            files.xml.push_back(path);
        } else if (extension == ".json") {
            files.json.push_back(path);
        } else if (extension != ".txt" && is_file(path) && seems_to_be_image(path)) {
            files.images.push_back(path);
        }
    }
}

std::string parent_name_of(const std::string& path) {
    return std::string(file_name_of(folder_of(path)));
}

/// How well an image suits the path of its labels. Greater is better.
auto likeness(const std::string& image, const std::string& hint) {
    const std::vector<std::string_view> wanted = split(hint, '/');
    const std::vector<std::string_view> parts = split(image, '/');
    const Index shared = std::count_if(parts.begin(), parts.end(), [&](std::string_view part) {
        return std::find(wanted.begin(), wanted.end(), part) != wanted.end();
    });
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

SetFiles::SetFiles(const std::string& folder) {
    std::set<std::string> seen;
    add_files_below(folder, seen, *this);
}

std::string_view file_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::optional<SplitRole> split_named_in(const std::string& path) {
    std::optional<NamedSplit> best;
    for (const std::string_view name : split(path, '/')) {
        const std::optional<NamedSplit> named = as_split(std::string(name));
        if (named && (named->is_plain || !best || !best->is_plain)) {
            best = named;
        }
    }
    return best ? std::optional(best->role) : std::nullopt;
}

bool is_named_as_validation(const std::string& path) {
    const std::filesystem::path whole = std::filesystem::weakly_canonical(path);
    std::optional<NamedSplit> named = is_file(path) ? as_split(whole.stem()) : std::nullopt;
    if (!named) {
        named = as_split((is_file(path) ? whole.parent_path() : whole).filename());
        named = named && named->is_plain ? named : std::nullopt;
    }
    return named && (named->role == SplitRole::validation || named->role == SplitRole::testing);
}

FileSplits split_by_folders(const std::vector<std::string>& files, const std::string& root,
                            const std::function<bool(Index)>& is_labelled, const Warn& warn) {
    using enum SplitRole;
    std::map<std::optional<SplitRole>, std::vector<Index>> by_role;
    std::map<std::string, std::optional<SplitRole>> folders;
    for (Index i = 0; i < std::ssize(files); ++i) {
        const auto [folder, is_new] = folders.try_emplace(folder_of(files[i]));
        if (is_new) {
            folder->second = split_named_in(relative_path(folder->first, root));
        }
        by_role[folder->second].push_back(i);
    }
    if (!by_role.contains(training) ||
        !(by_role.contains(validation) || by_role.contains(testing))) {
        FileSplits all{std::vector<Index>(files.size()), {}};
        std::iota(all.train.begin(), all.train.end(), 0);
        return all;
    }
    FileSplits splits{std::exchange(by_role[training], {}), {}, true};
    for (const SplitRole role : {validation, testing}) {
        std::vector<Index>& chosen = by_role[role];
        if (splits.valid.empty() && std::any_of(chosen.begin(), chosen.end(), is_labelled)) {
            splits.valid = std::exchange(chosen, {});
        }
    }
    for (const auto& [role, others] : by_role) {
        const bool is_spare_test = role == testing && !splits.valid.empty();
        if (!others.empty() && !is_spare_test) {
            warn(fmt::format("left out {} in {}, for want of {}",
                             count_of(std::ssize(others), "image"), common_folder(files, others),
                             role ? "labels" : "a split"));
        }
    }
    return splits;
}

std::string common_folder(const std::vector<std::string>& files, const std::vector<Index>& chosen) {
    std::string folder = chosen.empty() ? "" : folder_of(files[chosen[0]]);
    for (const Index i : chosen) {
        while (folder != folder_of(folder) && !files[i].starts_with(folder + '/')) {
            folder = folder_of(folder);
        }
    }
    return folder;
}

ClassNames find_names_in(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
        for (const char* name : {"obj.names", "classes.names", "classes.txt", "_darknet.labels"}) {
            if (const std::string path = join_path(folder, name); is_file(path)) {
                return {path, read_names(path)};
            }
        }
    }
    return {};
}

void fail_as_several_sets(const std::string& folder, const std::vector<std::string>& sets) {
    std::string choices;
    for (const std::string& path : sets) {
        choices += fmt::format("\n  --data {}", shell_word(path));
    }
    fail("{} holds more than one data set. Choose one:{}", folder, choices);
}

ImageFinder::ImageFinder(const std::vector<std::string>& images) {
    for (const std::string& image : images) {
        by_stem_[stem_of(image)].push_back(image);
        parents_.insert(parent_name_of(image));
    }
}

std::string ImageFinder::find(const std::string& stem, const std::string& hint,
                              const std::string& parent) const {
    const auto found = by_stem_.find(stem);
    std::vector<std::string> images;
    if (found != by_stem_.end()) {
        images = found->second;
    }
    if (!parent.empty() && parents_.contains(parent)) {
        std::erase_if(images,
                      [&](const std::string& image) { return parent_name_of(image) != parent; });
    }
    std::stable_sort(images.begin(), images.end(), [&](const std::string& a, const std::string& b) {
        return likeness(a, hint) > likeness(b, hint);
    });
    if (images.size() > 1 && likeness(images[0], hint) == likeness(images[1], hint)) {
        fail("the labels of {} could belong to {} or to {}; move the other out of the set", stem,
             images[0], images[1]);
    }
    return images.empty() ? "" : images[0];
}

}  // namespace dusknet

// Data sets with a folder of images for each class.

#include <map>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "data/image_samples.h"

namespace dusknet {
namespace {

/// For each class's folder, by its name: the images in and below it.
using ClassFolders = std::map<std::string, std::vector<std::string>>;

ClassFolders find_class_folders(const std::string& parent, const DataOptions& options) {
    ClassFolders folders;
    Index strays = 0;
    for (const std::string& name : list_names(parent)) {
        const std::string path = join_path(parent, name);
        if (is_folder(path)) {
            std::vector<std::string> images = list_files(path);
            std::erase_if(images, std::not_fn(seems_to_be_image));
            if (!images.empty()) {
                folders[name] = std::move(images);
            }
        } else if (is_file(path) && seems_to_be_image(path)) {
            ++strays;
        }
    }
    if (strays > 0) {
        options.warn(fmt::format("ignoring {} directly in {}; images belong in a class's folder",
                                 count_of(strays, "image"), parent));
    }
    return folders;
}

/// The class folders within the first of these that has any. Their case does not matter.
ClassFolders find_part(const DataRequest& request, Keys part_names) {
    const std::vector<std::string> names = list_names(request.path);
    for (const std::string_view part : part_names) {
        for (const std::string& name : names) {
            const std::string path = join_path(request.path, name);
            if (lower_case(name) != part || !is_folder(path)) {
                continue;
            }
            const std::vector<std::string> inside = list_names(path);
            const auto is_subfolder = [&](const std::string& entry) {
                return is_folder(join_path(path, entry));
            };
            if (std::any_of(inside.begin(), inside.end(), is_subfolder)) {
                return find_class_folders(path, request.options);
            }
        }
    }
    return {};
}

/// Moves a tenth of the images out. An image stays on its side when others are added or removed.
ClassFolders hold_out(ClassFolders& folders, const std::string& root) {
    ClassFolders held;
    for (auto& folder : folders) {
        std::erase_if(folder.second, [&](const std::string& path) {
            const bool validates = Random{checksum(relative_path(path, root))}.below(10, 0) == 0;
            if (validates) {
                held[folder.first].push_back(path);
            }
            return validates;
        });
    }
    return held;
}

/// The given names, spelt as the folders are where only their case differs.
std::vector<std::string> as_folders(std::vector<std::string> names,
                                    const std::set<std::string>& folders) {
    std::map<std::string, std::string> by_lower_case;
    for (const std::string& folder : folders) {
        by_lower_case.emplace(lower_case(folder), folder);
    }
    for (std::string& name : names) {
        const auto found = by_lower_case.find(lower_case(name));
        if (!folders.contains(name) && found != by_lower_case.end()) {
            name = found->second;
        }
    }
    return names;
}

/// Such as 7, class_07 or ImageNet's n01440764.
bool is_code(const std::string& name) {
    return name.back() >= '0' && name.back() <= '9';
}

/// The folders' names in the order of the classes. That is the order of the names file, if that
/// lists them; and otherwise by name, with numbers in their own order. Only folders that are named
/// by codes may take other names, by their places.
std::vector<std::string> order_classes(const std::set<std::string>& folders,
                                       const DataRequest& request) {
    const ClassNames& given = request.options.names;
    std::vector<std::string> listed = as_folders(given.names, folders);
    const std::set<std::string> named(listed.begin(), listed.end());
    std::vector<std::string> unnamed;
    std::set_difference(folders.begin(), folders.end(), named.begin(), named.end(),
                        std::back_inserter(unnamed));
    if (unnamed.empty()) {
        return listed;
    }
    const bool renames_all = unnamed.size() == folders.size() && named.size() == folders.size() &&
                             std::all_of(folders.begin(), folders.end(), is_code);
    if (!named.empty() && !renames_all) {
        fail("{} has the class \"{}\", which is not among the names in {}", request.path,
             unnamed.front(), given.path);
    }
    require_classes(request, std::ssize(unnamed));
    const auto place = [](const std::string& name) {
        return parse_integer(name).value_or(no_size_limit);
    };
    std::stable_sort(unnamed.begin(), unnamed.end(),
                     [&](const auto& a, const auto& b) { return place(a) < place(b); });
    return unnamed;
}

std::vector<LabelledImage> label(const ClassFolders& folders,
                                 const std::vector<std::string>& classes) {
    std::vector<LabelledImage> images;
    for (const auto& [name, paths] : folders) {
        const Index number = std::find(classes.begin(), classes.end(), name) - classes.begin();
        for (const std::string& path : paths) {
            images.push_back({path, number});
        }
    }
    return images;
}

std::optional<DataSet> load_folder_set(const DataRequest& request) {
    if (!is_folder(request.path)) {
        return std::nullopt;
    }
    ClassFolders train = find_part(request, {"train", "training"});
    ClassFolders valid = find_part(request, {"valid", "val", "validation", "test", "testing"});
    if (train.empty() && valid.empty()) {
        train = find_class_folders(request.path, request.options);
    }
    if (train.empty() && valid.empty()) {
        return std::nullopt;
    }
    if (valid.empty() && request.options.validates_all) {
        valid = std::exchange(train, {});
    } else if (valid.empty()) {
        valid = hold_out(train, request.path);
        if (!request.for_training) {
            request.options.warn(
                fmt::format("taking only the tenth of {} that train keeps out; "
                            "if it was not trained on, add --all",
                            request.path));
        }
    }

    std::set<std::string> names;
    for (const auto& [name, images] : train) {
        names.insert(name);
    }
    for (const auto& [name, images] : valid) {
        if (names.insert(name).second && request.for_training && !train.empty()) {
            fail("{} has images of \"{}\" to validate with, but none to train on", request.path,
                 name);
        }
    }
    const std::vector<std::string> classes = order_classes(names, request);
    DataSet data = load_images({request.path, label(train, classes)},
                               {request.path, label(valid, classes)}, request);
    data.names.names = classes;
    return data;
}

}  // namespace

DataFormat class_folders_format() {
    return {"a folder that holds a folder of images for each class", load_folder_set};
}

}  // namespace dusknet

// Data sets with a folder of images for each class.

#include <map>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/folder_splits.h"
#include "data/formats/hold_out.h"
#include "data/image_samples.h"

namespace dusknet {
namespace {

/// For each class, by its normal name: the images in and below its folders.
using ClassFolders = std::map<std::string, std::vector<std::string>>;

ClassFolders list_images_by_class(const std::optional<SplitFolder>& split) {
    ClassFolders folders;
    for (const std::string& name : split ? split->classes : std::vector<std::string>{}) {
        const std::vector<std::string> files = list_files(join_path(split->path, name));
        std::copy_if(files.begin(), files.end(), std::back_inserter(folders[normal_name(name)]),
                     seems_to_be_image);
    }
    return folders;
}

/// Moves a tenth of the images out.
ImageList hold_out(ImageList& train, const ImageCopies& copies, const std::string& root) {
    const std::vector<bool> is_held = choose_tenth(
        train, copies, [&](const std::string& path) { return relative_path(path, root); });
    return {describe_held_out(train.source), take_chosen(train.images, is_held)};
}

/// The given names, spelt as the folders are where they name the same classes.
std::vector<std::string> as_folders(std::vector<std::string> names,
                                    const std::set<std::string>& folders) {
    const std::vector<std::string> listed(folders.begin(), folders.end());
    const std::vector<Index> places = find_classes(names, listed);
    for (size_t i = 0; i < names.size(); ++i) {
        if (places[i] >= 0) {
            names[i] = listed[places[i]];
        }
    }
    return names;
}

/// Such as 7, class_07 or ImageNet's n01440764.
bool is_code(const std::string& name) {
    return !name.empty() && name.back() >= '0' && name.back() <= '9';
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
        fail("{} has the class \"{}\", which is not among the names in {}{}", request.path,
             unnamed.front(), given.path,
             request.for_training && !request.spec.targets.fits_data
                 ? ". To learn other classes, add " + spell_flag("fit")
                 : "");
    }
    require_classes(request, std::ssize(unnamed));
    if (!request.for_training && !std::all_of(folders.begin(), folders.end(), is_code)) {
        request.options.warn(
            fmt::format("the model has no names file, so the folders in {} are taken as its "
                        "classes, in name order",
                        request.path));
    }
    std::ranges::stable_sort(unnamed, {}, [](const std::string& name) {
        return parse_integer(name).value_or(no_size_limit);
    });
    return unnamed;
}

std::vector<LabelledImage> label(const ClassFolders& folders,
                                 const std::vector<std::string>& classes) {
    std::map<std::string_view, Index> numbers;
    for (Index number = 0; const std::string& name : classes) {
        numbers.emplace(name, number++);
    }
    std::vector<LabelledImage> images;
    for (const auto& [name, paths] : folders) {
        for (const std::string& path : paths) {
            images.push_back({path, numbers.at(name)});
        }
    }
    return images;
}

std::optional<DataSet> load_folder_set(const DataRequest& request) {
    if (!is_folder(request.path)) {
        return std::nullopt;
    }
    const FolderSplits splits = find_splits(request);
    if (!splits.train && !splits.valid) {
        return std::nullopt;
    }
    const ClassFolders train = list_images_by_class(splits.train);
    const ClassFolders valid = list_images_by_class(splits.valid);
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
    if (request.for_training && train.size() == 1) {
        require_classes(request, 1);  // which refuses, whatever names were given
    }
    const std::vector<std::string> classes = order_classes(names, request);
    ImageList to_train{splits.train ? splits.train->path : "", label(train, classes)};
    ImageList to_validate{splits.valid ? splits.valid->path : "", label(valid, classes)};
    const ImageCopies copies(to_train, to_validate);
    copies.report(to_train, to_validate, request.options.warn);
    if (valid.empty() && request.options.validates_all) {
        to_validate = std::exchange(to_train, {});
    } else if (valid.empty()) {
        to_validate = hold_out(to_train, copies, splits.root);
        warn_of_taking_a_tenth(request);
    }
    DataSet data = load_images(to_train, to_validate, request);
    data.names.names = classes;
    return data;
}

}  // namespace

DataFormat class_folders_format() {
    return {"a folder that holds a folder of images for each class", load_folder_set};
}

}  // namespace dusknet

// Telling masks from photos by their paths, and pairing them.

#include <filesystem>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "data/formats/hold_out.h"
#include "data/formats/image_finder.h"
#include "data/formats/set_files.h"
#include "image/parallel_files.h"
#include "tasks/segment/training/formats/mask_classes.h"
#include "tasks/segment/training/formats/mask_set.h"
#include "tasks/segment/training/mask_labels.h"

namespace dusknet {
namespace {

/// What is left of a folder's name without a word that says that it holds masks, if it has one.
std::optional<std::string> without_mask_word(const std::string& folder) {
    const std::string name = lower_case(folder);
    for (const std::string_view word :
         {"segmentationclass", "annotations", "annot", "ann_dir", "masks", "mask", "labels",
          "label", "groundtruth", "ground_truth", "trimaps"}) {
        const size_t place = name.find(word);
        if (place != std::string::npos && name.find("unlabel") == std::string::npos) {
            const std::string rest = folder.substr(0, place) + folder.substr(place + word.size());
            const size_t first = rest.find_first_not_of("_- ");
            return first == std::string::npos
                       ? ""
                       : rest.substr(first, rest.find_last_not_of("_- ") + 1 - first);
        }
    }
    const bool is_short_form =
        contains(Keys{"gt", "ann", "seg", "segmentation", "segmentations"}, name);
    return is_short_form ? std::optional<std::string>("") : std::nullopt;
}

/// The same for a file's stem, such as x_mask.
std::optional<std::string> without_mask_ending(const std::string& stem) {
    const size_t mark = stem.find_last_of("_-.");
    const bool has_ending = mark != std::string::npos &&
                            (stem.substr(mark) == "_L" ||
                             contains(Keys{"mask", "gt", "label", "lab", "seg", "segmentation"},
                                      lower_case(stem.substr(mark + 1))));
    return has_ending ? std::optional(stem.substr(0, mark)) : std::nullopt;
}

/// If a file's folders say that it is a mask: where its photo would be without those words. The
/// innermost folder that names masks or images decides.
std::optional<std::string> folder_of_photo(const std::string& file, const std::string& root) {
    std::string inner;
    for (std::string folder = relative_path(folder_of(file), root);
         !folder.empty() && folder != "."; folder = folder_of(folder)) {
        const std::string name(file_name_of(folder));
        if (const std::optional<std::string> rest = without_mask_word(name)) {
            return join_path(join_path(root, folder_of(folder)), *rest) + inner;
        }
        if (contains(Keys{"image", "images", "img", "imgs", "jpegimages", "photos"},
                     lower_case(name))) {
            break;
        }
        inner.insert(0, '/' + name);
    }
    return std::nullopt;
}

/// A mask such as 7_mask or mask_7 may be of the photo 7, 7_sat or img_7.
std::string stem_of_photo(const std::string& mask, const ImageFinder& finder) {
    const std::string rest = mask.starts_with("mask_") ? mask.substr(mask.find('_') + 1)
                                                       : without_mask_ending(mask).value_or(mask);
    for (const std::string& stem : {mask, rest, rest + "_sat", rest + "_img", rest + "_image",
                                    "img_" + rest, "image_" + rest}) {
        if (finder.has(stem)) {
            return stem;
        }
    }
    return mask;
}

/// VOC's masks of objects, and the pictures that LabelMe draws for people.
bool is_other_picture(const std::string& file) {
    const std::string folder = lower_case(file_name_of(folder_of(file)));
    return folder.starts_with("segmentationobject") || folder.ends_with("visualization");
}

class MaskPairs {
public:
    std::map<std::string, std::string> masks;  // by their photos

    MaskPairs(const std::string& root, const Warn& warn) {
        std::vector<std::string> photos;
        std::map<std::string, std::string> hints;  // by the masks
        for (const std::string& file : SetFiles(root).images) {
            const std::optional<std::string> folder = folder_of_photo(file, root);
            if (is_other_picture(file)) {
                continue;
            }
            if (folder || without_mask_ending(stem_of(file))) {
                hints[file] =
                    join_path(folder.value_or(folder_of(file)), std::string(file_name_of(file)));
            } else if (!is_our_drawing(file)) {
                photos.push_back(file);
            }
        }
        const ImageFinder finder(photos);
        std::vector<std::string> spare;
        for (const auto& [mask, hint] : hints) {
            const std::string stem = stem_of(mask);
            const std::string photo = finder.find(stem_of_photo(stem, finder), hint);
            photo.empty() ? spare.push_back(mask) : add(photo, mask);
        }
        std::erase_if(photos, [&](const std::string& photo) { return masks.contains(photo); });
        if (!masks.empty() && !spare.empty()) {
            warn(fmt::format("found no photo for {}, such as {}",
                             count_of(std::ssize(spare), "mask"), spare[0]));
        }
        std::erase_if(photos, [&](const std::string& photo) {
            return split_named_in(relative_path(folder_of(photo), root)) == SplitRole::testing;
        });
        if (!masks.empty() && !photos.empty()) {
            warn(fmt::format("left out {} without a mask, such as {}",
                             count_of(std::ssize(photos), "photo"), photos[0]));
        }
        if (masks.empty() && !spare.empty() && !photos.empty()) {
            fail("no mask in {} has the name of a photo: {} needs one such as {}.png", root,
                 photos[0], stem_of(photos[0]));
        }
    }

private:
    void add(const std::string& photo, const std::string& mask) {
        const auto [earlier, is_new] = masks.try_emplace(photo, mask);
        if (!is_new) {
            fail("both {} and {} could be the mask of {}; move one out of the set", earlier->second,
                 mask, photo);
        }
    }
};

/// By VOC's lists if there are any, and otherwise by the folders.
FileSplits split_mask_set(const std::vector<std::string>& photos,
                          const std::vector<std::string>& masks, const DataRequest& request) {
    const std::string lists = join_path(folder_of(folder_of(masks[0])), "ImageSets/Segmentation");
    const auto listed_in = [&](const char* name) {
        const std::string path = join_path(lists, name);
        const std::vector<std::string> lines =
            is_file(path) ? read_names(path) : std::vector<std::string>{};
        const std::set<std::string> stems(lines.begin(), lines.end());
        std::vector<Index> chosen = indices_below(std::ssize(photos));
        std::erase_if(chosen, [&](Index i) { return !stems.contains(stem_of(photos[i])); });
        return chosen;
    };
    FileSplits splits{listed_in("train.txt"), listed_in("val.txt"), true};
    return !splits.train.empty()
               ? splits
               : split_by_folders(
                     photos, request.path, [](Index) { return true; }, request.options.warn);
}

/// From the masks' own up to the set's.
std::vector<std::string> folders_around(const std::string& mask, const std::string& root) {
    std::vector<std::string> folders;
    for (std::string folder = relative_path(folder_of(mask), root); !folder.empty();
         folder = folder_of(folder)) {
        folders.push_back(join_path(root, folder));
    }
    folders.push_back(root);
    return folders;
}

/// `files` are in the order of `photos`, which are sorted.
void attach_masks(Samples& samples, const std::vector<std::string>& photos,
                  std::vector<MaskFile>& files, Index classes) {
    std::vector<Mask> masks;
    for (Index i = 0; i < samples.size(); ++i) {
        MaskFile& file =
            files[std::ranges::lower_bound(photos, samples.file_of(i)) - photos.begin()];
        const Shape photo = samples.image_shape(i);
        const Shape mask = file.values.shape();
        if (mask.width != photo.width || mask.height != photo.height) {
            fail(
                "{} is {}x{} pixels, but its photo {} is {}x{} when upright; a mask must have its "
                "photo's size",
                file.path, mask.width, mask.height, samples.file_of(i), photo.width, photo.height);
        }
        masks.push_back(std::move(file.values));
    }
    samples.targets = std::make_shared<MaskLabels>(std::move(masks), classes);
}

}  // namespace

std::map<std::string, std::string> find_masks(const std::string& root, const Warn& warn) {
    return MaskPairs(root, warn).masks;
}

std::vector<MaskFile> read_mask_files(const std::vector<std::string>& paths) {
    std::vector<MaskFile> files(paths.size());
    require_no_errors(
        try_in_parallel(std::ssize(paths), [&](Index i) { files[i] = MaskFile(paths[i]); }));
    return files;
}

std::optional<DataSet> load_mask_images(const DataRequest& request) {
    if (!is_folder(request.path)) {
        return std::nullopt;
    }
    const MaskPairs pairs(request.path, request.options.warn);
    if (pairs.masks.empty()) {
        return std::nullopt;
    }
    const std::vector<std::string> photos =
        transformed(pairs.masks, [](auto& pair) { return pair.first; });
    const std::vector<std::string> masks =
        transformed(pairs.masks, [](auto& pair) { return pair.second; });
    std::vector<MaskFile> files = read_mask_files(masks);
    const MaskClasses classes = number_mask_classes(
        files, find_mask_legend(folders_around(masks[0], request.path)), request);

    const FileSplits splits = split_mask_set(photos, masks, request);
    const auto list = [&](const std::vector<Index>& chosen) {
        return ImageList{common_folder(photos, chosen),
                         transformed(chosen, [&](Index i) { return LabelledImage{photos[i]}; })};
    };
    DataSet data = load_or_hold_out(list(splits.train), list(splits.valid), request);
    data.names = classes.names;
    data.classes = classes.count;
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr) {
            attach_masks(*samples, photos, files, classes.count);
        }
    }
    return data;
}

}  // namespace dusknet

// Images with text labels, as a Darknet .data file, a list or a folder gives them.

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "data/formats/darknet_data.h"
#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet {
namespace {

BoxSplit read_listed_images(const std::string& list) {
    return list.empty() ? BoxSplit{} : read_text_labels(list, read_path_list(list));
}

void add_difficult_boxes(const DarknetData& data, const Warn& warn, BoxSplit& valid) {
    const std::vector<std::string> listed = read_path_list(data.difficult);
    if (listed.size() != valid.images.size()) {
        fail("{} lists {}, but it needs one for each of the {} in {}", data.difficult,
             count_of(std::ssize(listed), "image"), valid.images.size(), data.valid);
    }
    bool found_any = false;
    for (size_t i = 0; i < listed.size(); ++i) {
        // The listed images need not exist, so the second try from the list's folder is made here,
        // for their labels.
        std::optional<std::string> labels = find_box_labels(listed[i]);
        labels = labels ? labels : find_box_labels(join_path(folder_of(data.difficult), listed[i]));
        if (!labels) {
            continue;
        }
        found_any = true;
        AnnotatedImage& image = valid.images[i];
        image.labels = image.labels.empty() ? *labels : image.labels;
        for (Annotation object : read_box_labels(*labels)) {
            object.difficult = true;
            object.line = 0;  // it is not of the image's own file
            image.objects.push_back(object);
        }
    }
    if (!found_any) {
        warn(fmt::format("no entry of {} has labels, so no object is difficult", data.difficult));
    }
}

/// One for each of the file's `classes`. They may be missing if the model has names.
ClassNames read_names_of(const DarknetData& file, const DataRequest& request) {
    const std::string& path = file.shown_names();
    const bool model_has_names = !request.options.names.names.empty();
    if (path.empty() || (model_has_names && !is_file(path))) {
        return {};
    }
    const Index listed = std::ssize(read_names(path));
    const bool may_differ =
        model_has_names || request.for_training || request.spec.targets.fits_data;
    DataSpec stated = request.spec;
    stated.targets.fits_data = false;
    stated.targets.classes = file.classes.value_or(may_differ ? listed : stated.targets.classes);
    stated.cfg_path = file.classes ? file.path : stated.cfg_path;
    ClassNames names = read_class_names(path, stated, request.options.warn);
    names.names.resize(stated.targets.classes);
    return names;
}

void read_data_file(const DataRequest& request, BoxSet& set) {
    const DarknetData file = read_darknet_data(request.path);
    std::for_each(file.warnings.begin(), file.warnings.end(), request.options.warn);
    const TargetSpec& targets = request.spec.targets;
    const bool both_have_names =
        is_file(file.shown_names()) && !request.options.names.names.empty();
    if (!targets.fits_data && !both_have_names && file.classes &&
        *file.classes != targets.classes) {
        fail_as_other_classes(fmt::format("{} has classes={}", file.path, *file.classes), request);
    }
    if (file.train.empty() && request.for_training) {
        fail("{} names no images to train on; add train=LIST", file.path);
    }
    if (file.train.empty() && file.valid.empty()) {
        fail("{} names no images to validate on; add valid=LIST", file.path);
    }
    set.classes = file.classes.value_or(0);
    set.names = read_names_of(file, request);
    if (request.for_training || file.valid.empty()) {
        set.train = read_listed_images(file.train);
    }
    set.valid = read_listed_images(file.valid);
    if (!file.difficult.empty() && !file.valid.empty()) {
        add_difficult_boxes(file, request.options.warn, set.valid);
    }
}

void read_image_folder(const DataRequest& request, BoxSet& set) {
    const SetFiles files(request.path);
    const std::vector<std::string>& images = files.images;
    if (images.empty()) {
        fail("there are no images in {}", request.path);
    }
    const std::vector<std::string>& unread = files.xml.empty() ? files.json : files.xml;
    if (!unread.empty() && count_with_text_labels(images) == 0) {
        fail(
            "no image in {} has labels: {} is empty, damaged, or not in the format of Pascal VOC, "
            "COCO, LabelMe or CVAT, and {} has no {}.txt",
            request.path, unread[0], images[0], stem_of(images[0]));
    }
    const auto is_labelled = [&](Index i) {
        return find_box_labels(images[i]).has_value();
    };
    const FileSplits splits =
        split_by_folders(images, request.path, is_labelled, request.options.warn);
    const auto read_split = [&](const std::vector<Index>& chosen) {
        const auto paths = transformed(chosen, [&](Index i) { return images[i]; });
        return read_text_labels(common_folder(images, chosen), paths);
    };
    set.train = read_split(splits.train);
    set.valid = read_split(splits.valid);
    set.is_plain = !splits.are_named;
}

/// Looks among the labels, and in each folder from there up to `root`.
ClassNames find_names_near_labels(const BoxSplit& split, const std::string& root) {
    const auto labelled = std::ranges::find_if(
        split.images, [](const AnnotatedImage& image) { return !image.labels.empty(); });
    std::vector<std::string> folders{folder_of(labelled->labels)};
    while (folders.back().starts_with(root) && folders.back().size() > root.size() + 1) {
        folders.push_back(folder_of(folders.back()));
    }
    folders.push_back(root);
    return find_names_in(folders);
}

std::optional<DataSet> load_darknet_boxes(const DataRequest& request) {
    const std::string& path = request.path;
    BoxSet set{.format = "Darknet txt", .numbers_suffice = true};
    if (is_folder(path)) {
        read_image_folder(request, set);
        set.names = find_names_near_labels(set.train, path);
    } else if (is_darknet_data(path)) {
        read_data_file(request, set);
    } else if (is_file(path)) {
        set.train = read_listed_images(path);
        set.is_plain = true;
        set.names = find_names_near_labels(set.train, folder_of(path));
    } else {
        return std::nullopt;
    }
    return load_box_set(std::move(set), request);
}

}  // namespace

DataFormat darknet_boxes_format() {
    return {"a Darknet .data file, or a list or folder of images that have .txt files of boxes",
            load_darknet_boxes};
}

}  // namespace dusknet

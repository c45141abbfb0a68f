#include "tasks/detect/training/formats/labels_per_image.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "data/formats/image_finder.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/mixed_labels.h"

namespace dusknet {
namespace {

/// Gathers a set from the files of labels and the images in a folder.
class PerImageReader {
public:
    PerImageReader(const PerImageFormat& format, const std::string& root, const SetFiles& files,
                   const DataRequest& request)
        : format_(format), root_(root), request_(request), finder_(files.images) {
        pair_up(files);
    }

    /// Whatever their split, and with classes that are not numbered.
    std::vector<AnnotatedImage> every_image() const {
        std::vector<AnnotatedImage> images = images_;
        for (AnnotatedImage& image : images) {
            if (!image.labels.empty()) {
                image.objects = format_.read(image.labels).image.objects;
            }
        }
        return images;
    }

    /// `list` is a file of ImageSets/Main to take by itself, or nothing.
    BoxSet read(const std::string& list) {
        if (!strays_.empty()) {
            request_.options.warn(fmt::format(
                "left out {} with no image of that name and no labels of {}, such as {}",
                count_of(std::ssize(strays_), "file"), format_.name, strays_[0]));
        }
        if (!list.empty()) {
            set_.train = listed_in(list);
        } else if (!divide_by_lists()) {
            divide_by_folders();
        }
        if (!needs_every_class(request_) && !set_.valid.images.empty()) {
            set_.train = {};
        }
        read_objects();
        return std::move(set_);
    }

private:
    /// An image without a file of labels counts if it lies among images that have one.
    void pair_up(const SetFiles& files) {
        std::set<std::string> taken;
        std::set<std::string> folders;
        for (const std::string& labels : files.*format_.files) {
            std::string image = finder_.find(stem_of(labels), labels);
            if (image.empty() && !format_.recognizes(text_to_recognize(labels))) {
                strays_.push_back(labels);
                continue;
            }
            image = image.empty() ? image_named_in(labels) : image;
            images_.push_back({image, labels});
            taken.insert(image);
            folders.insert(folder_of(image));
        }
        for (const std::string& image : files.images) {
            const std::string folder = folder_of(image);
            const bool is_in_split = split_named_in(relative_path(folder, root_)).has_value();
            if (!taken.contains(image) && (folders.contains(folder) || is_in_split)) {
                images_.push_back({image});
            }
        }
    }

    /// For labels that share their name with no image. A missing image is reported later.
    std::string image_named_in(const std::string& labels) const {
        std::string written = format_.read(labels).image.path;
        std::ranges::replace(written, '\\', '/');
        const std::string stem = stem_of(written.empty() ? stem_of(labels) : written);  // a.jpg.xml
        const bool has_own_labels =
            is_file(join_path(folder_of(labels), stem + extension_of(labels)));
        const std::string image = has_own_labels ? "" : finder_.find(stem, labels);
        return image.empty() ? with_extension(labels, ".jpg") : image;
    }

    /// Frames of several videos share their names, and are listed with their folders.
    std::string name_of_entry(std::string line) const {
        std::ranges::replace(line, '\\', '/');
        std::string name(file_name_of(line));
        const std::string stem = finder_.has(name) ? name : stem_of(name);
        if (name == line || !finder_.has(stem)) {
            return name;
        }
        return finder_.find(stem, root_ + '/' + line, std::string(file_name_of(folder_of(line))));
    }

    BoxSplit listed_in(const std::string& list) const {
        std::map<std::string, const AnnotatedImage*> by_name;
        for (const AnnotatedImage& image : images_) {
            by_name.emplace(stem_of(image.labels.empty() ? image.path : image.labels), &image);
            by_name.emplace(file_name_of(image.path), &image);
            by_name.emplace(image.path, &image);
        }
        BoxSplit split{list};
        for (const std::string& line : read_names(list)) {
            const auto found = by_name.find(name_of_entry(line));
            split.images.push_back(
                found != by_name.end()
                    ? *found->second
                    : AnnotatedImage{join_path(root_, "JPEGImages/" + line + ".jpg")});
        }
        return split;
    }

    /// The folder that holds ImageSets, which may lie deeper than the root, as in VOCdevkit.
    std::string find_lists() const {
        std::set<std::string> folders;
        for (const AnnotatedImage& image : images_) {
            folders.insert(folder_of(folder_of(image.labels)));
        }
        std::vector<std::string> sets;
        std::ranges::copy_if(folders, std::back_inserter(sets), [&](const std::string& folder) {
            return !relative_path(folder, root_).starts_with("..") && !folder.empty() &&
                   is_folder(join_path(folder, "ImageSets/Main"));
        });
        if (sets.size() > 1) {
            fail_as_several_sets(root_, sets);
        }
        return join_path(sets.empty() ? root_ : sets[0], "ImageSets/Main");
    }

    /// Returns whether there are lists to go by.
    bool divide_by_lists() {
        const std::string folder = find_lists();
        const auto first_of = [&](Keys names) {
            for (const std::string_view name : names) {
                const std::string list = join_path(folder, fmt::format("{}.txt", name));
                if (is_file(list) && !read_names(list).empty()) {
                    return listed_in(list);
                }
            }
            return BoxSplit{};
        };
        set_.train = first_of({"train"});
        const bool joins_val =
            set_.train.images.empty() && is_file(join_path(folder, "trainval.txt"));
        if (joins_val) {
            set_.train = first_of({"trainval"});
        }
        set_.valid = joins_val ? first_of({"test"}) : first_of({"val", "valid", "test"});
        const auto is_unlabelled = [](const AnnotatedImage& image) {
            return image.labels.empty();
        };
        if (!set_.valid.images.empty() && std::ranges::all_of(set_.valid.images, is_unlabelled)) {
            request_.options.warn(
                fmt::format("left out {}, whose images have no labels", set_.valid.source));
            set_.valid = {};
        }
        return !set_.train.images.empty() || !set_.valid.images.empty();
    }

    void divide_by_folders() {
        const std::vector<std::string> paths = transformed(images_, &AnnotatedImage::path);
        const auto is_labelled = [&](Index i) {
            return !images_[i].labels.empty();
        };
        const FileSplits splits =
            split_by_folders(paths, root_, is_labelled, request_.options.warn);
        const auto take = [&](const std::vector<Index>& chosen) {
            return BoxSplit{splits.are_named ? common_folder(paths, chosen) : root_,
                            transformed(chosen, [&](Index i) { return images_[i]; })};
        };
        set_.train = take(splits.train);
        set_.valid = take(splits.valid);
    }

    /// Classes are in the order of a names file, if there is one, and any others by name.
    void read_objects() {
        std::map<std::string, std::vector<Annotation*>> by_class;
        for (BoxSplit* split : {&set_.train, &set_.valid}) {
            for (AnnotatedImage& image : split->images) {
                if (image.labels.empty()) {
                    continue;
                }
                ImageLabels file = format_.read(image.labels);
                file.image.path = std::move(image.path);
                image = std::move(file.image);
                for (size_t i = 0; i < image.objects.size(); ++i) {
                    by_class[file.names[i]].push_back(&image.objects[i]);
                }
            }
        }
        ClassNumbers classes(find_names_in({root_}).names);
        for (const auto& [name, objects] : by_class) {
            const Index number = classes.of(name);
            for (Annotation* object : objects) {
                object->number = number;
            }
        }
        set_.names.names = classes.names();
    }

    const PerImageFormat& format_;
    std::string root_;
    const DataRequest& request_;
    ImageFinder finder_;
    std::vector<AnnotatedImage> images_;  // all of them, as yet without objects
    std::vector<std::string> strays_;     // files that seem to be something else, or are damaged
    BoxSet set_{.format = format_.name, .in_pixels = true};
};

}  // namespace

std::optional<DataSet> load_labels_per_image(const PerImageFormat& format,
                                             const DataRequest& request) {
    const std::string& path = request.path;
    const bool is_list = is_file(path) && folder_of(full_path(path)).ends_with("/ImageSets/Main");
    if (!is_list && !is_folder(path)) {
        return std::nullopt;
    }
    const std::string root = is_list ? join_path(folder_of(path), "../..") : path;
    const SetFiles files(root);
    const std::vector<std::string>& labels = files.*format.files;
    if (std::ranges::none_of(labels, [&](const std::string& one) {
            return format.recognizes(text_to_recognize(one));
        })) {
        return std::nullopt;
    }
    if (files.images.empty()) {
        fail("{} holds labels but no images; give the folder that holds both", root);
    }
    const auto read_all = [&] {
        return PerImageReader(format, root, files, request).every_image();
    };
    if (!is_list && !request.skips_text_labels &&
        text_labels_prevail(files.images, std::ssize(labels), read_all, request.options.warn)) {
        return std::nullopt;
    }
    return load_box_set(PerImageReader(format, root, files, request).read(is_list ? path : ""),
                        request);
}

}  // namespace dusknet

#include "data/formats/pascal_voc.h"

#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/xml.h"
#include "data/formats/boxes/class_match.h"
#include "data/formats/boxes/set_files.h"
#include "data/formats/boxes/text_labels.h"

namespace dusknet {
namespace {

const XmlElement& required_child(const XmlElement& parent, std::string_view name,
                                 const std::string& path) {
    const XmlElement* child = parent.find(name);
    if (child == nullptr || (child->text.empty() && child->children.empty())) {
        fail("{}:{}: <{}> needs a <{}> that is not empty", path, parent.line, parent.name, name);
    }
    return *child;
}

double read_pixels(const XmlElement& parent, std::string_view name, const std::string& path) {
    const XmlElement& child = required_child(parent, name, path);
    const std::optional<double> value = parse_finite(child.text);
    if (!value || std::abs(*value) > largest_count) {
        fail("{}:{}: {} is {}, but it must be a number of pixels, such as 120 or 120.5", path,
             child.line, name, excerpt(child.text));
    }
    return *value;
}

bool read_difficult(const XmlElement& object, const std::string& path) {
    const std::string word = lower_case(object.text_of("difficult"));
    if (word == "1" || word == "true") {
        return true;
    }
    if (!word.empty() && word != "0" && word != "false" && word != "unspecified") {
        fail("{}:{}: difficult is {}, but it must be 0 or 1", path, object.find("difficult")->line,
             excerpt(word));
    }
    return false;
}

/// VOC counts pixels from 1, and a box includes its last one. Many tools write 0 for the first.
double voc_first_edge(double first, double last) {
    if (last <= first) {
        return last;  // a click without a drag, which has no area
    }
    return first >= 0 ? std::max(first - 1, 0.0) : first - 1;
}

Annotation read_voc_object(const XmlElement& object, const std::string& path) {
    const XmlElement& box = required_child(object, "bndbox", path);
    const double right = read_pixels(box, "xmax", path);
    const double bottom = read_pixels(box, "ymax", path);
    return {.left = voc_first_edge(read_pixels(box, "xmin", path), right),
            .top = voc_first_edge(read_pixels(box, "ymin", path), bottom),
            .right = right,
            .bottom = bottom,
            .line = object.line,
            .difficult = read_difficult(object, path)};
}

bool seems_to_be_voc(const std::string& path) {
    const std::string start = lower_case(read_file(path, 4096));
    return start.find("<annotation>") != std::string::npos ||
           start.find("<annotation ") != std::string::npos;
}

/// Gathers a set from the XML files and images in a folder.
class VocReader {
public:
    VocReader(const std::string& root, const SetFiles& files, const DataRequest& request)
        : root_(root), request_(request), finder_(files.images) {
        pair_up(files);
    }

    /// `list` is a file of ImageSets/Main to take by itself, or nothing.
    BoxSet read(const std::string& list) {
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
    /// An image without an XML file counts if it lies among images that have one.
    void pair_up(const SetFiles& files) {
        std::set<std::string> taken;
        std::set<std::string> folders;
        for (const std::string& labels : files.xml) {
            std::string image = finder_.find(stem_of(labels), labels);
            if (image.empty() && !seems_to_be_voc(labels)) {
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
        const std::string stem = stem_of(read_voc_file(labels).image.path);
        const bool has_own_labels = is_file(join_path(folder_of(labels), stem + ".xml"));
        const std::string image = has_own_labels ? "" : finder_.find(stem, labels);
        return image.empty() ? std::filesystem::path(labels).replace_extension(".jpg").string()
                             : image;
    }

    BoxSplit listed_in(const std::string& list) const {
        std::map<std::string, const AnnotatedImage*> by_name;
        for (const AnnotatedImage& image : images_) {
            by_name.emplace(stem_of(image.labels.empty() ? image.path : image.labels), &image);
            by_name.emplace(file_name_of(image.path), &image);
        }
        BoxSplit split{list};
        for (const std::string& line : read_names(list)) {
            const auto found = by_name.find(std::string(file_name_of(line)));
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
        std::copy_if(folders.begin(), folders.end(), std::back_inserter(sets),
                     [&](const std::string& folder) {
                         return !relative_path(folder, root_).starts_with("..") &&
                                !folder.empty() && is_folder(join_path(folder, "ImageSets/Main"));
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
        if (!set_.valid.images.empty() &&
            std::all_of(set_.valid.images.begin(), set_.valid.images.end(), is_unlabelled)) {
            request_.options.warn(
                fmt::format("left out {}, whose images have no labels", set_.valid.source));
            set_.valid = {};
        }
        return !set_.train.images.empty() || !set_.valid.images.empty();
    }

    void divide_by_folders() {
        std::vector<std::string> paths(images_.size());
        std::transform(images_.begin(), images_.end(), paths.begin(),
                       [](const AnnotatedImage& image) { return image.path; });
        const auto is_labelled = [&](Index i) {
            return !images_[i].labels.empty();
        };
        const FileSplits splits =
            split_by_folders(paths, root_, is_labelled, request_.options.warn);
        const auto take = [&](const std::vector<Index>& chosen) {
            BoxSplit split{splits.are_named ? common_folder(paths, chosen) : root_};
            for (const Index i : chosen) {
                split.images.push_back(images_[i]);
            }
            return split;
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
                VocFile file = read_voc_file(image.labels);
                image.stated_size = file.image.stated_size;
                image.objects = std::move(file.image.objects);
                for (size_t i = 0; i < image.objects.size(); ++i) {
                    by_class[file.names[i]].push_back(&image.objects[i]);
                }
            }
        }
        std::vector<std::string>& names = set_.names.names = find_names_in({root_}).names;
        for (const auto& [name, objects] : by_class) {
            const Index number = std::find(names.begin(), names.end(), name) - names.begin();
            if (number == std::ssize(names)) {
                names.push_back(name);
            }
            for (Annotation* object : objects) {
                object->number = number;
            }
        }
    }

    std::string root_;
    const DataRequest& request_;
    ImageFinder finder_;
    std::vector<AnnotatedImage> images_;  // all of them, as yet without objects
    BoxSet set_{.format = "Pascal VOC", .in_pixels = true};
};

std::optional<DataSet> load_pascal_voc(const DataRequest& request) {
    const std::string& path = request.path;
    const bool is_list =
        is_file(path) &&
        folder_of(std::filesystem::weakly_canonical(path)).ends_with("/ImageSets/Main");
    if (!is_list && !is_folder(path)) {
        return std::nullopt;
    }
    const std::string root = is_list ? join_path(folder_of(path), "../..") : path;
    const SetFiles files(root);
    if (std::none_of(files.xml.begin(), files.xml.end(), seems_to_be_voc) ||
        (!is_list && text_labels_prevail(files.images, std::ssize(files.xml), "Pascal VOC's XML",
                                         request.options.warn))) {
        return std::nullopt;
    }
    if (files.images.empty()) {
        fail("{} holds labels but no images; give the folder that holds both", root);
    }
    return load_box_set(VocReader(root, files, request).read(is_list ? path : ""), request);
}

}  // namespace

VocFile read_voc_file(const std::string& path) {
    VocFile file{{.path = "", .labels = path}, {}};
    if (trim(read_file(path, 4096)).empty()) {
        return file;
    }
    const XmlElement root = read_xml(path);
    if (root.name != "annotation") {
        fail("{}:{}: expected Pascal VOC's <annotation>, but found <{}>", path, root.line,
             excerpt(root.name));
    }
    file.image.path = root.text_of("filename");
    if (const XmlElement* size = root.find("size")) {
        const auto side = [&](std::string_view name) {
            return size->text_of(name).empty()
                       ? 0
                       : std::max<Index>(std::llround(read_pixels(*size, name, path)), 0);
        };
        file.image.stated_size = {0, side("height"), side("width")};
    }
    for (const XmlElement& object : root.children) {
        if (object.name == "object") {
            file.names.push_back(required_child(object, "name", path).text);
            require_class_name(file.names.back(), fmt::format("{}:{}", path, object.line));
            file.image.objects.push_back(read_voc_object(object, path));
        }
    }
    return file;
}

DataFormat pascal_voc_format() {
    return {"a folder of images that have Pascal VOC's XML files", load_pascal_voc, true};
}

}  // namespace dusknet

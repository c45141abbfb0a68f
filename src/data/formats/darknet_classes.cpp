// A classifier's .data file, whose lists of images give each one's class by its path.

#include <set>
#include <unordered_map>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/darknet_data.h"
#include "data/formats/image_copies.h"

namespace dusknet {
namespace {

class LabelMatcher {
public:
    explicit LabelMatcher(const ClassNames& labels) : labels_(labels) {
        for (Index number = 0; const std::string& name : labels.names) {
            const std::string label = normal_name(name);
            if (!numbers_.emplace(label, number++).second) {
                fail("{} has \"{}\" twice, so a path cannot tell which class it means", labels.path,
                     label);
            }
            lengths_.insert(label.size());
        }
    }

    /// By the file's name, or else by the nearest folder that holds a label.
    Index class_of(const std::string& path, const std::string& list) const {
        std::string name = stem_of(path);
        for (std::string folder = folder_of(path); !name.empty(); folder = folder_of(folder)) {
            const std::set<Index> found = longest_labels_in(normal_name(name));
            if (found.size() > 1) {
                fail(
                    "{}: {} could be of class \"{}\" or \"{}\"; rename it so that it holds only "
                    "one",
                    list, path, labels_.of(*found.begin()), labels_.of(*found.rbegin()));
            }
            if (found.size() == 1) {
                return *found.begin();
            }
            name = folder.substr(folder.rfind('/') + 1);
        }
        fail("{}: neither the name of {} nor those of its folders hold a class from {}", list, path,
             labels_.path);
    }

    /// Whether the image lies in a folder that bears the very name of another class.
    bool is_in_folder_of_other(const LabelledImage& image) const {
        const std::string folder = folder_of(image.path);
        const auto named = numbers_.find(normal_name(folder.substr(folder.rfind('/') + 1)));
        return named != numbers_.end() && named->second != image.label;
    }

private:
    std::set<Index> longest_labels_in(const std::string& name) const {
        std::set<Index> found;
        for (auto length = lengths_.rbegin(); length != lengths_.rend() && found.empty();
             ++length) {
            for (size_t at = 0; at + *length <= name.size(); ++at) {
                if (const auto label = numbers_.find(name.substr(at, *length));
                    label != numbers_.end()) {
                    found.insert(label->second);
                }
            }
        }
        return found;
    }

    const ClassNames& labels_;
    std::unordered_map<std::string, Index> numbers_;  // by the labels' normal names
    std::set<size_t> lengths_;
};

/// Darknet reads only as many as there are classes.
ClassNames read_first_names(const std::string& path, const DarknetData& file) {
    ClassNames names{path, read_names(path)};
    const Index classes = file.classes.value_or(std::ssize(names.names));
    if (std::ssize(names.names) < classes) {
        fail("{} has classes={}, but {} has only {} names", file.path, classes, path,
             names.names.size());
    }
    names.names.resize(classes);
    return names;
}

std::optional<DataSet> load_darknet_set(const DataRequest& request) {
    if (!is_file(request.path) || !is_darknet_data(request.path)) {
        return std::nullopt;
    }
    const DarknetData file = read_darknet_data(request.path);
    std::for_each(file.warnings.begin(), file.warnings.end(), request.options.warn);
    if ((request.for_training ? file.train : file.valid).empty()) {
        fail("{} needs {}=FILE, a list of images", file.path,
             request.for_training ? "train" : "valid");
    }
    if (file.shown_names().empty()) {
        fail("{} needs labels=FILE, with the classes' names as the images' paths hold them",
             file.path);
    }
    const ClassNames labels =
        read_first_names(file.labels.empty() ? file.names : file.labels, file);
    require_classes(request, std::ssize(labels.names));

    const LabelMatcher matcher(labels);
    const auto read_list = [&](const std::string& list) {
        std::vector<LabelledImage> images;
        for (const std::string& path :
             list.empty() ? std::vector<std::string>{} : read_path_list(list)) {
            images.push_back({path, matcher.class_of(path, list)});
        }
        const auto is_doubtful = std::bind_front(&LabelMatcher::is_in_folder_of_other, &matcher);
        if (const auto first = std::find_if(images.begin(), images.end(), is_doubtful);
            first != images.end()) {
            request.options.warn(fmt::format(
                "{}: the file's name overrules its folder for {}; {} is taken as \"{}\". To go by "
                "the folders, give their parent as the data set",
                list, count_of(std::count_if(first, images.end(), is_doubtful), "image"),
                first->path, labels.of(first->label)));
        }
        return ImageList{list, std::move(images)};
    };
    const ImageList train = read_list(request.for_training ? file.train : "");
    const ImageList valid = read_list(file.valid);
    ImageCopies(train, valid).report(train, valid, request.options.warn);
    DataSet data = load_images(train, valid, request);
    data.names = read_first_names(file.shown_names(), file);
    return data;
}

}  // namespace

DataFormat darknet_classes_format() {
    return {"a Darknet .data file", load_darknet_set};
}

}  // namespace dusknet

#include "data/formats/boxes/text_labels.h"

#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/boxes/class_match.h"

namespace dusknet {
namespace {

/// One line of a file of labels.
class LabelRow {
public:
    LabelRow(std::string_view text, const std::string& path, Index line)
        : text_(text), path_(path), line_(line) {
        while (!text.empty()) {
            words_.push_back(take_word(text));
        }
    }

    Annotation parse() const {
        const bool is_box = words_.size() == 5 || words_.size() == 6;
        const bool is_polygon = words_.size() > 6 && words_.size() % 2 == 1;
        if (!is_box && !is_polygon) {
            fail(
                "{}:{}: expected five numbers with spaces between them, \"class x y width "
                "height\", "
                "or a class and a polygon's corners, but found \"{}\"",
                path_, line_, excerpt(text_));
        }
        const Index number = class_number();
        Annotation object = is_box ? box() : polygon_bounds();
        object.number = number;
        object.line = line_;
        return object;
    }

private:
    /// Arrays of floats get saved with classes such as 3.0.
    Index class_number() const {
        const double number = parse_finite(words_[0]).value_or(-1);
        if (number < 0 || number >= most_box_classes || number != std::floor(number)) {
            fail("{}:{}: the class is {}, but it must be a whole number from 0 to {}", path_, line_,
                 excerpt(words_[0]), most_box_classes - 1);
        }
        return static_cast<Index>(number);
    }

    /// Tools that round a box which touches the image's edge write values such as 1.0004.
    double fraction(std::string_view name, size_t column) const {
        constexpr double allowance = 0.01;
        const double value = parse_finite(words_[column]).value_or(-1);
        if (value < -allowance || value > 1 + allowance) {
            fail(
                "{}:{}: {} is {}, but it must be a fraction of the image from 0 to 1, such as 0.25",
                path_, line_, name, excerpt(words_[column]));
        }
        return std::clamp(value, 0.0, 1.0);
    }

    Annotation box() const {
        const double x = fraction("x", 1);
        const double y = fraction("y", 2);
        const double width = fraction("width", 3);
        const double height = fraction("height", 4);
        if (words_.size() == 6 && !parse_finite(words_[5])) {
            fail(
                "{}:{}: the sixth column is {}, but only a number, the confidence, may follow a "
                "box",
                path_, line_, excerpt(words_[5]));
        }
        return {.left = x - width / 2,
                .top = y - height / 2,
                .right = x + width / 2,
                .bottom = y + height / 2};
    }

    Annotation polygon_bounds() const {
        Annotation bounds{.left = 1, .top = 1};
        for (size_t column = 1; column < words_.size(); column += 2) {
            const double x = fraction("a corner's x", column);
            const double y = fraction("a corner's y", column + 1);
            bounds.left = std::min(bounds.left, x);
            bounds.top = std::min(bounds.top, y);
            bounds.right = std::max(bounds.right, x);
            bounds.bottom = std::max(bounds.bottom, y);
        }
        return bounds;
    }

    std::string_view text_;
    const std::string& path_;
    Index line_;
    std::vector<std::string_view> words_;
};

/// The path with the last folder that is called `name` changed to "labels", or nothing.
std::string in_labels_folder(const std::string& path, std::string_view name) {
    const size_t at = fmt::format("/{}", path).rfind(fmt::format("/{}/", name));
    return at == std::string::npos ? "" : std::string(path).replace(at, name.size(), "labels");
}

std::string folder_or_here(const std::string& path) {
    return folder_of(path).empty() ? "." : folder_of(path);
}

std::set<std::string> stems_of_images_in(const std::set<std::string>& folders) {
    std::set<std::string> stems;
    for (const std::string& folder : folders) {
        for (const std::string& name :
             is_folder(folder) ? list_names(folder) : std::vector<std::string>{}) {
            if (!name.ends_with(".txt")) {
                stems.insert(stem_of(name));
            }
        }
    }
    return stems;
}

/// As lists and names, which lie among labels, do not.
bool holds_boxes(const std::string& path) {
    try {
        return !read_box_labels(path).empty();
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

std::vector<Annotation> read_box_labels(const std::string& path) {
    std::vector<Annotation> objects;
    for_each_line(path, "file of labels", [&](std::string_view line, Index number) {
        if (!line.empty()) {
            objects.push_back(LabelRow(line, path, number).parse());
        }
    });
    return objects;
}

std::optional<std::string> find_box_labels(const std::string& image) {
    const std::string beside = std::filesystem::path(image).replace_extension(".txt");
    const std::string in_full = std::filesystem::absolute(beside).lexically_normal();
    for (const std::string& path :
         {in_labels_folder(beside, "JPEGImages"), beside, in_labels_folder(beside, "images"),
          in_labels_folder(beside, "raw"), in_labels_folder(in_full, "images")}) {
        if (is_file(path)) {
            return path;
        }
    }
    return std::nullopt;
}

std::string place_for_box_labels(const std::string& image) {
    return find_box_labels(image).value_or(std::filesystem::path(image).replace_extension(".txt"));
}

Index count_with_text_labels(const std::vector<std::string>& images) {
    return std::count_if(images.begin(), images.end(), [](const std::string& image) {
        return find_box_labels(image).has_value();
    });
}

bool text_labels_prevail(const std::vector<std::string>& images, Index least,
                         std::string_view format, const Warn& warn) {
    const Index labelled = count_with_text_labels(images);
    const bool prevail = labelled > 0 && labelled >= least;
    if (labelled > 0 && labelled < std::ssize(images)) {
        warn(fmt::format("the set has {}, and .txt labels for {} of its {}; only {} taken", format,
                         labelled, count_of(std::ssize(images), "image"),
                         prevail ? "the .txt files are" : fmt::format("{} is", format)));
    }
    return prevail;
}

void report_labels_without_images(const BoxSet& set, const Warn& warn) {
    std::map<std::string, std::set<std::string>> image_folders;  // by the folder of their labels
    for (const BoxSplit* split : {&set.train, &set.valid}) {
        for (const AnnotatedImage& image : split->images) {
            if (image.labels.ends_with(".txt")) {
                image_folders[folder_or_here(image.labels)].insert(folder_or_here(image.path));
            }
        }
    }
    std::vector<std::string> orphans;
    for (const auto& [label_folder, folders] : image_folders) {
        const std::set<std::string> stems = stems_of_images_in(folders);
        for (const std::string& name : list_names(label_folder)) {
            const std::string path = join_path(label_folder, name);
            if (name.ends_with(".txt") && !stems.contains(stem_of(name)) && holds_boxes(path)) {
                orphans.push_back(path);
            }
        }
    }
    if (!orphans.empty()) {
        warn(fmt::format("found no image for {} of labels, such as {}",
                         count_of(std::ssize(orphans), "file"), orphans[0]));
    }
}

BoxSplit read_text_labels(const std::string& source, const std::vector<std::string>& images) {
    if (!images.empty() && count_with_text_labels(images) == 0) {
        if (!is_file(images[0])) {
            fail("{} lists {}, which is not there, from the working folder or from the list's",
                 source, images[0]);
        }
        fail(
            "no image in {} has labels: {} needs {}.txt beside it, or in a folder \"labels\" "
            "beside its \"images\". A folder may hold Pascal VOC's XML or COCO's JSON instead",
            source, images[0], stem_of(images[0]));
    }
    BoxSplit split{source};
    for (const std::string& path : images) {
        AnnotatedImage& image = split.images.emplace_back(AnnotatedImage{path});
        if (const std::optional<std::string> labels = find_box_labels(path)) {
            image.labels = *labels;
            image.objects = read_box_labels(*labels);
        }
    }
    return split;
}

}  // namespace dusknet

#include "data/formats/darknet_boxes.h"

#include <array>
#include <filesystem>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/darknet_data.h"
#include "data/image_samples.h"

namespace dusknet {
namespace {

/// Tools that round a box which touches the image's edge write values such as 1.000001.
constexpr double rounding_allowance = 0.001;

/// `place` is "file:line".
LabelledBox parse_label(std::string_view line, Index classes, const std::string& place) {
    std::string_view unread = line;
    std::array<std::string_view, 5> words;
    for (std::string_view& word : words) {
        word = take_word(unread);
    }
    if (words.back().empty() || !take_word(unread).empty()) {
        fail(
            "{}: expected five numbers with spaces between them, \"class x y width height\", but "
            "found \"{}\"",
            place, excerpt(line));
    }
    // Arrays of floats get saved with classes such as 3.0.
    const double number = parse_finite(words[0]).value_or(-1);
    if (number < 0 || number >= static_cast<double>(classes) || number != std::floor(number)) {
        fail("{}: the class is {}, but the network's classes are the numbers 0 to {}", place,
             excerpt(words[0]), classes - 1);
    }
    const auto fraction = [&](std::string_view name, std::string_view word) {
        const double value = parse_finite(word).value_or(-1);
        if (value < -rounding_allowance || value > 1 + rounding_allowance) {
            fail("{}: {} is {}, but it must be a fraction of the image from 0 to 1, such as 0.25",
                 place, name, excerpt(word));
        }
        return static_cast<float>(value);
    };
    return {static_cast<Index>(number),
            {fraction("x", words[1]), fraction("y", words[2]), fraction("width", words[3]),
             fraction("height", words[4])}};
}

/// The path with the last folder that is called `name` changed to "labels", or nothing.
std::string in_labels_folder(const std::string& path, std::string_view name) {
    const size_t at = fmt::format("/{}", path).rfind(fmt::format("/{}/", name));
    return at == std::string::npos ? "" : std::string(path).replace(at, name.size(), "labels");
}

/// An image with no file of labels has no objects.
std::vector<LabelledImage> with_labels(const std::vector<std::string>& paths,
                                       const std::string& source, const DataRequest& request) {
    std::vector<LabelledImage> images;
    std::vector<std::string> unlabelled;
    for (const std::string& path : paths) {
        images.push_back({path});
        if (const std::optional<std::string> labels = find_box_labels(path)) {
            images.back().boxes = read_box_labels(*labels, request.spec.targets.classes);
        } else {
            unlabelled.push_back(path);
        }
    }
    if (unlabelled.size() == images.size()) {
        const std::string& first = unlabelled[0];
        if (!is_file(first)) {
            fail("{} lists {}, which is not there, from the working folder or from the list's",
                 source, first);
        }
        fail(
            "no image in {} has labels: {} needs {}.txt beside it, or in a folder \"labels\" "
            "beside its \"images\"",
            source, first, stem_of(first));
    }
    if (std::all_of(images.begin(), images.end(),
                    [](const LabelledImage& image) { return image.boxes.empty(); })) {
        fail("the label files of {} are all empty, so there are no objects to find", source);
    }
    if (!unlabelled.empty()) {
        request.options.warn(fmt::format(
            "found no labels for {}, such as {}; an image without labels has no objects",
            count_of(std::ssize(unlabelled), "image"), unlabelled[0]));
    }
    return images;
}

void add_difficult_boxes(const DarknetData& data, const DataRequest& request,
                         std::vector<LabelledImage>& images) {
    const std::vector<std::string> listed = read_path_list(data.difficult);
    if (listed.size() != images.size()) {
        fail("{} lists {}, but it needs one for each of the {} in {}", data.difficult,
             count_of(std::ssize(listed), "image"), images.size(), data.valid);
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
        for (const LabelledBox& label : read_box_labels(*labels, request.spec.targets.classes)) {
            images[i].boxes.push_back({label.number, label.box, true});
        }
    }
    if (!found_any) {
        request.options.warn(
            fmt::format("no entry of {} has labels, so no object is difficult", data.difficult));
    }
}

DataSet load_data_file(const DataRequest& request) {
    const DarknetData file = read_darknet_data(request.path);
    std::for_each(file.warnings.begin(), file.warnings.end(), request.options.warn);
    file.check_classes(request.spec.targets.classes, request.spec.cfg_path);
    if (file.valid.empty()) {
        fail("{} names no images to validate on; add valid=LIST", request.path);
    }
    std::vector<LabelledImage> images =
        with_labels(read_path_list(file.valid), file.valid, request);
    if (!file.difficult.empty()) {
        add_difficult_boxes(file, request, images);
    }
    ClassNames names;
    if (request.options.names.names.empty() && !file.shown_names().empty()) {
        names = read_class_names(file.shown_names(), request.spec, request.options.warn);
    }
    DataSet data = load_images({}, {file.valid, images}, request);
    data.names = std::move(names);
    return data;
}

std::optional<DataSet> load_darknet_boxes(const DataRequest& request) {
    const std::string& path = request.path;
    if (is_darknet_data(path)) {
        return load_data_file(request);
    }
    if (!is_folder(path) && !is_file(path)) {
        return std::nullopt;
    }
    const std::vector<std::string> paths =
        is_folder(path) ? list_images(path) : read_path_list(path);
    return load_images({}, {path, with_labels(paths, path, request)}, request);
}

}  // namespace

DataFormat darknet_boxes_format() {
    return {"a Darknet .data file, or a list or folder of images that have .txt files of boxes",
            load_darknet_boxes, true};
}

std::vector<LabelledBox> read_box_labels(const std::string& path, Index classes) {
    std::vector<LabelledBox> labels;
    for_each_line(path, "file of labels", [&](std::string_view line, Index number) {
        if (!line.empty()) {
            labels.push_back(parse_label(line, classes, fmt::format("{}:{}", path, number)));
        }
    });
    return labels;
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

}  // namespace dusknet

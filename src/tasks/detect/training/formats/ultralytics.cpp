#include "tasks/detect/training/formats/ultralytics.h"

#include <fmt/ranges.h>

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

/// The value of the first of these keys, or else of another that plainly names the split, as CVAT's
/// "Train" and "Validation" do.
const YamlNode* find_yaml_split(const YamlNode& file, Keys keys, SplitRole role) {
    for (const std::string_view key : keys) {
        if (const YamlNode* value = file.find(key)) {
            return value;
        }
    }
    for (const YamlNode& item : file.items) {
        const std::optional<NamedSplit> named = as_split(item.key);
        if (named && named->is_plain && named->role == role && file.find(item.key) != nullptr) {
            return &item;
        }
    }
    return role == SplitRole::training ? file.find("default") : nullptr;  // CVAT's unnamed subset
}

/// The one path or several that a split has.
std::vector<YamlNode> read_yaml_paths(const YamlNode* value, const std::string& path) {
    if (value == nullptr) {
        return {};
    }
    std::vector<YamlNode> entries =
        value->kind == YamlNode::Kind::sequence ? value->items : std::vector{*value};
    for (const YamlNode& entry : entries) {
        if (entry.text.empty()) {
            fail("{}:{}: {} must be a folder, an image, a list of images, or a sequence of those",
                 path, entry.line, value->key);
        }
    }
    return entries;
}

/// `shape` has the number of points and the numbers for each. The other keys are checked only if
/// keypoints are learned.
void read_yaml_keypoints(const YamlNode& keys, const YamlNode& shape, DataYaml& file) {
    const std::string& path = file.path;
    const auto item = [&](size_t i) {
        return shape.items.size() == 2 ? parse_integer(shape.items[i].text).value_or(0) : 0;
    };
    if (item(0) < 1 || item(0) > largest_count || item(1) < 2 || item(1) > 3) {
        fail("{}:{}: kpt_shape must be the number of keypoints and then 2 or 3, such as [17, 3]",
             path, shape.line);
    }
    const auto items = [&](std::string_view key) {
        const YamlNode* list = keys.find(key);
        const bool is_by_class =
            list != nullptr && list->kind == YamlNode::Kind::mapping && !list->items.empty();
        return list == nullptr ? std::vector<YamlNode>{}
                               : (is_by_class ? list->items[0] : *list).items;
    };
    file.in_keypoint = item(1);
    file.keypoints = {item(0),
                      transformed(items("kpt_names"), &YamlNode::text),
                      transformed(items("flip_idx"),
                                  [](auto& one) { return parse_integer(one.text).value_or(-1); }),
                      {transformed(items("kpt_oks_sigmas"),
                                   [](auto& one) { return parse_finite(one.text).value_or(0); })}};
}

/// From a sequence, or a mapping from numbers.
std::vector<std::string> read_yaml_names(const YamlNode& listed, const std::string& path) {
    if (listed.kind == YamlNode::Kind::scalar) {
        fail("{}:{}: names is {}, but it must be a list, such as [cat, dog]", path, listed.line,
             excerpt(listed.text));
    }
    std::vector<std::string> names(listed.items.size());
    for (Index i = 0; i < std::ssize(names); ++i) {
        const YamlNode& item = listed.items[i];
        const Index number =
            listed.kind == YamlNode::Kind::mapping ? parse_integer(item.key).value_or(-1) : i;
        if (number < 0 || number >= std::ssize(names) || !names[number].empty()) {
            fail("{}:{}: a name has the number {}, but they need each of 0 to {} once", path,
                 item.line, excerpt(item.key), names.size() - 1);
        }
        names[number] = as_class_name(item.text, fmt::format("{}:{}", path, item.line));
    }
    return names;
}

/// Where a written path may lead, likeliest first. Sets get moved and unpacked elsewhere, so its
/// first folders are dropped one by one, as Roboflow's "../" must be.
std::vector<std::string> places_to_try(const DataYaml& file, std::string written) {
    std::string root = file.root;
    std::replace(root.begin(), root.end(), '\\', '/');
    std::replace(written.begin(), written.end(), '\\', '/');
    const std::string folder = folder_of(file.path);
    const std::string whole = tidy_path(path_in(root, written));
    std::vector<std::string> places;
    const auto add = [&](const std::string& place) {
        if (!contains(places, tidy_path(place))) {
            places.push_back(tidy_path(place));
        }
    };
    // A neighbouring set may have a train/images too, so Roboflow's own comes first.
    if (root.empty() && written.starts_with("../")) {
        add(path_in(folder, written.substr(3)));
    }
    add(path_in(folder, whole));
    for (std::string rest = without_root(whole); !rest.empty();) {
        // Of "train/images", the last name alone could be every split at once.
        if (rest.size() >= written.size() || split_named_in(rest) == split_named_in(written)) {
            add(path_in(folder, rest));
        }
        rest.erase(0, std::min(rest.find('/'), rest.size() - 1) + 1);
    }
    add(whole);
    return places;
}

/// The images in a folder or a list, or else the one that is there.
std::vector<std::string> images_at(const std::string& place, const DataYaml& file) {
    if (is_folder(place)) {
        return SetFiles(place).images;
    }
    if (!has_extension(place, {".txt"}) && seems_to_be_image(place)) {
        return {place};
    }
    std::vector<std::string> images = read_path_list(place);
    for (std::string& image : images) {
        image = find_from(file.path, image);  // the list may lie deeper in the set
    }
    return images;
}

BoxSplit read_yaml_split(const DataYaml& file, const std::vector<YamlNode>& entries) {
    std::vector<std::string> sources;
    std::vector<std::string> images;
    for (const YamlNode& entry : entries) {
        const std::vector<std::string> places = places_to_try(file, entry.text);
        const auto found = std::ranges::find_if(places, is_file_or_folder);
        if (found == places.end()) {
            fail("{}:{}: cannot find {}. These were tried:\n  {}", file.path, entry.line,
                 entry.text, fmt::join(places, "\n  "));
        }
        const std::vector<std::string> more = images_at(*found, file);
        if (more.empty()) {
            fail("{}:{}: there are no images in {}", file.path, entry.line, *found);
        }
        images.insert(images.end(), more.begin(), more.end());
        sources.push_back(*found);
    }
    const std::string source = sources.size() > 3 ? fmt::format("{}:{}", file.path, entries[0].line)
                                                  : fmt::format("{}", fmt::join(sources, " and "));
    const Index length =
        4 + file.keypoints.count * file.in_keypoint;  // a confidence or a track's id may follow
    return read_text_labels(source, images,
                            file.in_keypoint > 0 ? RowLengths{length, length + 1} : RowLengths{},
                            file.in_keypoint);
}

/// Whether a split that nothing depends on is there, and has labels.
bool has_labelled_images(const DataYaml& file, const std::vector<YamlNode>& entries) {
    return std::any_of(entries.begin(), entries.end(), [&](const YamlNode& entry) {
        return std::ranges::any_of(places_to_try(file, entry.text), [&](const std::string& place) {
            return is_file_or_folder(place) && count_with_text_labels(images_at(place, file)) > 0;
        });
    });
}

bool is_named_as_yaml(const std::string& path) {
    return is_file(path) && has_extension(path, {".yaml", ".yml"});
}

/// Other YAML files, such as a run's settings, lie about too.
bool names_splits_and_classes(const std::string& path) {
    const std::string text = text_to_recognize(path);
    const auto has = [&](std::string_view key) {
        return text.find(key) != std::string::npos;
    };
    return (has("train:") || has("val:")) && (has("names:") || has("nc:"));
}

/// The one in the folder, or in the only folder within it. Empty if there is none.
std::string find_data_yaml(const std::string& folder, bool may_descend = true) {
    std::vector<std::string> found;
    std::vector<std::string> folders;
    for (const std::string& name : list_names(folder)) {
        std::string path = join_path(folder, name);
        if (is_named_as_yaml(path) && stem_of(name) == "data") {
            return path;
        }
        if (is_named_as_yaml(path) && names_splits_and_classes(path)) {
            found.push_back(path);
        } else if (is_folder(path) && name != "__MACOSX") {
            folders.push_back(path);
        }
    }
    if (found.size() > 1) {
        fail_as_several_sets(folder, found);
    }
    if (found.empty() && folders.size() == 1 && may_descend) {
        return find_data_yaml(folders[0], false);
    }
    return found.empty() ? "" : found[0];
}

std::optional<DataSet> load_ultralytics(const DataRequest& request) {
    const std::string path = is_folder(request.path) ? find_data_yaml(request.path) : request.path;
    if (!is_named_as_yaml(path)) {
        return std::nullopt;
    }
    DataYaml file = read_data_yaml(path);
    if (file.valid.empty() && has_labelled_images(file, file.test)) {
        file.valid = file.test;
    }
    BoxSet set{.format = "Ultralytics YAML",
               .names = file.names,
               .classes = file.classes,
               .keypoints = file.keypoints};
    if (request.for_training || file.valid.empty()) {
        if (file.train.empty()) {
            fail("{} names no images to train on; add \"train: FOLDER\"", path);
        }
        set.train = read_yaml_split(file, file.train);
    }
    set.valid = read_yaml_split(file, file.valid);
    return load_box_set(std::move(set), request);
}

}  // namespace

DataYaml read_data_yaml(const std::string& path) {
    const YamlNode keys = read_yaml(path);
    const auto paths = [&](Keys names, SplitRole role) {
        return read_yaml_paths(find_yaml_split(keys, names, role), path);
    };
    DataYaml file{.path = path,
                  .train = paths({"train"}, SplitRole::training),
                  .valid = paths({"val", "valid", "validation"}, SplitRole::validation),
                  .test = paths({"test"}, SplitRole::testing)};
    if (file.train.empty() && file.valid.empty() && file.test.empty()) {
        fail(
            "{} names no images; it needs lines such as \"train: images/train\" and \"val: "
            "images/val\"",
            path);
    }
    if (const YamlNode* pose = keys.find("kpt_shape")) {
        read_yaml_keypoints(keys, *pose, file);
    }
    if (const YamlNode* root = keys.find("path")) {
        file.root = root->text;
    }
    if (const YamlNode* names = keys.find("names")) {
        file.names = {path, read_yaml_names(*names, path)};
    }
    if (const YamlNode* count = keys.find("nc")) {
        file.classes = parse_integer(count->text).value_or(0);
        const Index named = std::ssize(file.names.names);
        if (named > 0 && named != file.classes) {
            fail("{}:{}: nc is {}, but names has {}", path, count->line, excerpt(count->text),
                 named);
        }
        if (file.classes < 1 || file.classes > most_box_classes) {
            fail("{}:{}: nc is {}, but it must be a whole number from 1 to {}", path, count->line,
                 excerpt(count->text), most_box_classes);
        }
    }
    return file;
}

DataFormat ultralytics_format() {
    return {"an Ultralytics or Roboflow data.yaml, or its folder", load_ultralytics};
}

}  // namespace dusknet

#include "tasks/detect/training/formats/coco.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/image_finder.h"
#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/mixed_labels.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

/// In degrees. CVAT gives it among an annotation's attributes.
double read_coco_rotation(const Json& record) {
    return record.has("attributes")
               ? parse_finite(word_or_nothing(record.field("attributes"), "rotation")).value_or(0)
               : 0;
}

/// Takes a file's records in any order. Its errors leave naming the file to the caller.
class CocoParser {
public:
    CocoParser(const std::string& path, ObjectParts parts) : path_(path), parts_(parts) {}

    void add(const std::string& list, const Json& record) {
        const Index place = counts_[list]++;
        try {
            if (list == "images") {
                add_image(record);
            } else if (list == "categories") {
                add_category(record);
            } else if (list == "annotations") {
                add_annotation(record);
            }
        } catch (const Error& error) {
            fail("{}[{}]: {}", list, place, error.what());
        }
    }

    CocoFile finish() {
        if (file_.images.empty()) {
            fail(
                "it lists no \"images\"; COCO's labels have those, \"categories\" and "
                "\"annotations\"");
        }
        for (size_t i = 0; i < annotations_.size(); ++i) {
            const auto look_up = [&](const Places& places, std::string_view key,
                                     const std::string& id) {
                const auto found = places.find(id);
                if (found == places.end()) {
                    fail("annotations[{}]: {} is {}, but the file lists no such id", i, key,
                         excerpt(id));
                }
                return found->second;
            };
            Annotation& object = annotations_[i].object;
            object.number = look_up(categories_, "category_id", annotations_[i].category);
            file_.categories[object.number].is_used = true;
            file_.images[look_up(images_, "image_id", annotations_[i].image)].objects.push_back(
                std::move(object));
        }
        return std::move(file_);
    }

private:
    using Places = std::unordered_map<std::string, Index>;  // by id

    struct LooseAnnotation {
        std::string image;
        std::string category;
        Annotation object;
    };

    static std::string add_id(const Json& record, Places& places) {
        std::string id = record.field("id").as_word();
        if (!places.emplace(id, std::ssize(places)).second) {
            fail("the id {} comes twice, but each needs its own", excerpt(id));
        }
        return id;
    }

    void add_image(const Json& record) {
        add_id(record, images_);
        const auto side = [&](std::string_view key) {
            return parse_side(word_or_nothing(record, key), key);
        };
        const std::string name = record.field("file_name").as_string();
        file_.images.push_back({name, path_, {}, {0, side("height"), side("width")}});
    }

    void add_category(const Json& record) {
        const std::string name = as_class_name(record.field("name").as_word(), "name");
        file_.categories.push_back({add_id(record, categories_), name,
                                    normal_name(word_or_nothing(record, "supercategory"))});
        if (parts_ == ObjectParts::keypoints && record.has("keypoints")) {
            KeypointSet own = read_coco_keypoint_set(record);
            if (own.names.size() > file_.keypoints.names.size()) {
                file_.keypoints = std::move(own);
            }
        }
    }

    void add_annotation(const Json& record) {
        std::vector<double> box;
        for (const Json& value : record.field("bbox").items()) {
            box.push_back(parse_pixels(value.as_word(), "a value of bbox"));
        }
        if (box.empty()) {
            box.resize(4);  // skipped later, as it has no area
        }
        if (box.size() != 4) {
            fail("bbox has {}, but it needs left, top, width and height",
                 count_of(std::ssize(box), "number"));
        }
        const std::string crowd = word_or_nothing(record, "iscrowd");
        Annotation object = box_around_turned(
            box_from_corners({box[0], box[1]}, {box[0] + box[2], box[1] + box[3]}),
            read_coco_rotation(record));
        object.difficult = object.is_crowd = crowd == "1" || crowd == "true";
        const bool wants_outline = parts_ == ObjectParts::outlines;
        if ((wants_outline || !has_seen_outline_) && record.has("segmentation")) {
            const Json outline = record.field("segmentation");
            has_seen_outline_ =
                outline.is_list() ? !outline.items().empty() : outline.has("counts");
            object.has_outline = object.has_outline || has_seen_outline_;
            if (wants_outline) {
                read_coco_outline(outline, object);
            }
        }
        if (record.has("keypoints")) {
            file_.has_keypoints = true;
            if (parts_ == ObjectParts::keypoints) {
                read_coco_keypoints(record, object);
            }
        }
        annotations_.push_back(
            {record.field("image_id").as_word(), record.field("category_id").as_word(), object});
    }

    const std::string& path_;
    ObjectParts parts_;
    bool has_seen_outline_ = false;
    CocoFile file_;
    Places images_;
    Places categories_;
    std::vector<LooseAnnotation> annotations_;
    std::map<std::string, Index> counts_;  // of the records in each list so far
};

/// A file's categories by their ids, without any that is unused and only the parent of others, as
/// Roboflow adds one.
std::vector<CocoCategory> without_parents(std::vector<CocoCategory> categories) {
    std::set<std::string> parents;
    for (const CocoCategory& category : categories) {
        parents.insert(category.parent);
    }
    std::erase_if(categories, [&](const CocoCategory& category) {
        return !category.is_used && category.parent != category.name &&
               (parents.contains(category.name) || names_no_object(category.name));
    });
    std::ranges::stable_sort(categories, {}, [](const auto& one) { return parse_integer(one.id); });
    return categories;
}

/// Each file may have its own ids, so a class goes by its name.
std::vector<std::string> name_coco_classes(const std::vector<CocoFile>& files) {
    ClassNumbers classes;
    for (const CocoFile& file : files) {
        for (const CocoCategory& category : without_parents(file.categories)) {
            classes.of(category.name);
        }
    }
    return classes.names();
}

/// Finds each image, and numbers its objects by `names`.
BoxSplit as_box_split(CocoFile file, const std::vector<std::string>& names,
                      const ImageFinder& finder) {
    const std::vector<std::string> own = transformed(file.categories, &CocoCategory::name);
    const std::vector<Index> numbers = find_classes(own, names);
    const std::string labels = file.images[0].labels;
    for (AnnotatedImage& image : file.images) {
        image.path = finder.find_named_in(labels, image.path);
        for (Annotation& object : image.objects) {
            object.number = numbers[object.number];
        }
    }
    BoxSplit split{labels, std::move(file.images), file.has_keypoints, file.keypoints.names};
    merge_repeated_images(split);
    return split;
}

bool is_whole_json(const std::string& path) {
    try {
        Json::parse(read_text(path, "JSON file"));
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// A file that is empty or damaged counts if it is named as labels are, so that it is reported.
bool seems_to_be_coco(const std::string& path, const ImageFinder& finder) {
    const std::string name = lower_case(stem_of(path));
    const bool is_of_one_image = finder.has(stem_of(path));
    const bool is_named_as_labels =
        !is_of_one_image &&
        (as_split(name) || std::ranges::any_of(Keys{"annot", "coco", "instances"}, [&](auto word) {
             return name.find(word) != std::string::npos;
         }));
    Index keys = 0;
    for (const Index limit : {Index{1} << 16, no_size_limit}) {
        const std::string text = text_to_recognize(path, limit);
        keys = std::ranges::count_if(Keys{"images", "annotations", "categories"},
                                     [&](std::string_view key) { return has_json_key(text, key); });
        if (keys >= (is_named_as_labels ? 1 : 2)) {
            return true;
        }
    }
    return (is_named_as_labels || (keys > 0 && !is_of_one_image)) && !is_whole_json(path);
}

/// The files that have boxes. COCO itself keeps captions and keypoints beside its instances.
std::vector<std::string> find_coco_files(std::vector<std::string> paths, const ImageFinder& finder,
                                         ObjectParts parts) {
    for (const char* start :
         {parts == ObjectParts::keypoints ? "person_keypoints" : "instances", "instances"}) {
        const auto is_preferred = [&](const std::string& path) {
            return file_name_of(path).starts_with(start);
        };
        if (std::any_of(paths.begin(), paths.end(), is_preferred)) {
            std::erase_if(paths, std::not_fn(is_preferred));
        }
    }
    std::erase_if(paths, [&](const std::string& path) { return !seems_to_be_coco(path, finder); });
    return paths;
}

struct CocoSplits {
    std::string train{};
    std::string valid{};
    bool valid_is_test = false;  // and so may have no labels
};

CocoSplits choose_coco_splits(const std::vector<std::string>& paths, const std::string& root,
                              const Warn& warn) {
    std::map<std::optional<SplitRole>, std::vector<std::string>> by_role;
    for (const std::string& path : paths) {
        by_role[split_named_in(relative_path(path, root))].push_back(path);
    }
    const auto only = [&](std::optional<SplitRole> role) {
        if (by_role[role].size() > 1) {
            fail_as_several_sets(root, by_role[role]);
        }
        return by_role[role].empty() ? "" : by_role[role][0];
    };
    CocoSplits splits{only(SplitRole::training), only(SplitRole::validation)};
    if (splits.train.empty()) {
        splits.train = only(std::nullopt);
    } else {
        for (const std::string& path : by_role[std::nullopt]) {
            warn(fmt::format("left out {}, whose name is that of no split", path));
        }
    }
    if (splits.valid.empty()) {
        splits.valid = only(SplitRole::testing);
        splits.valid_is_test = true;
    }
    return splits;
}

BoxSet read_coco_set(const CocoSplits& splits, const ImageFinder& finder,
                     const DataRequest& request) {
    std::vector<CocoFile> files;
    if (!splits.valid.empty()) {
        files.push_back(read_coco_file(splits.valid, request.parts));
        if (splits.valid_is_test && !splits.train.empty() &&
            std::ranges::none_of(files[0].categories, &CocoCategory::is_used)) {
            request.options.warn(
                fmt::format("left out {}, which has no annotations", splits.valid));
            files.clear();
        }
    }
    const bool has_valid = !files.empty();
    const bool has_train = !splits.train.empty() && (needs_every_class(request) || !has_valid);
    if (has_train) {
        files.insert(files.begin(), read_coco_file(splits.train, request.parts));
    }
    BoxSet set{.format = "COCO JSON", .in_pixels = true};
    set.names.names = name_coco_classes(files);
    set.keypoints = files.empty() ? KeypointSet{} : files.front().keypoints;
    if (has_train) {
        set.train = as_box_split(std::move(files.front()), set.names.names, finder);
    }
    if (has_valid) {
        set.valid = as_box_split(std::move(files.back()), set.names.names, finder);
    }
    return set;
}

std::vector<AnnotatedImage> read_coco_images(const std::vector<std::string>& paths,
                                             const ImageFinder& finder) {
    std::vector<AnnotatedImage> images;
    for (const std::string& path : paths) {
        std::ranges::move(as_box_split(read_coco_file(path), {}, finder).images,
                          std::back_inserter(images));
    }
    return images;
}

std::optional<DataSet> load_coco(const DataRequest& request) {
    const std::string& path = request.path;
    if (is_file(path) && has_extension(path, {".json"})) {
        const SetFiles files(set_around(path));
        return load_box_set(read_coco_set({path}, ImageFinder(files.images), request), request);
    }
    if (!is_folder(path)) {
        return std::nullopt;
    }
    const SetFiles files(path);
    if (files.json.empty()) {
        return std::nullopt;
    }
    const ImageFinder finder(files.images);
    const std::vector<std::string> labels = find_coco_files(files.json, finder, request.parts);
    // A JSON file usually covers the whole set.
    if (labels.empty() ||
        (!request.skips_text_labels &&
         text_labels_prevail(
             files.images, std::ssize(files.images) / 2,
             [&] { return read_coco_images(labels, finder); }, request.options.warn))) {
        return std::nullopt;
    }
    const CocoSplits splits = choose_coco_splits(labels, path, request.options.warn);
    if (splits.train.empty() && splits.valid.empty()) {
        return std::nullopt;
    }
    return load_box_set(read_coco_set(splits, finder, request), request);
}

}  // namespace

CocoFile read_coco_file(const std::string& path, ObjectParts parts) {
    const std::string text = read_text(path, "JSON file");
    try {
        CocoParser parser(path, parts);
        Json::for_each_record(text, std::bind_front(&CocoParser::add, &parser));
        return parser.finish();
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

DataFormat coco_format() {
    return {"a COCO JSON file, or a folder that holds those and their images", load_coco};
}

}  // namespace dusknet

#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/labels_per_image.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

std::vector<Vertex> read_labelme_points(const Json& shape) {
    std::vector<Vertex> points;
    for (const Json& point : shape.field("points").items()) {
        const std::vector<Json> pair = point.items();
        if (pair.size() != 2) {
            fail("a point has {}, but it needs x and y", count_of(std::ssize(pair), "number"));
        }
        points.push_back({parse_pixels(pair[0].as_word(), "a point's x"),
                          parse_pixels(pair[1].as_word(), "a point's y")});
    }
    return points;
}

/// A line has no outline, and nor has a mask, whose pixels are not read.
Annotation object_of_labelme_shape(std::string_view type, const std::vector<Vertex>& points) {
    if (type == "circle" && points.size() == 2) {  // its centre, and a point on its rim
        const double radius = std::hypot(points[1].x - points[0].x, points[1].y - points[0].y);
        return box_around_ellipse(points[0], {radius, radius});
    }
    Annotation box = box_around(points);
    if (type == "mask") {  // its first and last pixel
        ++box.right;
        ++box.bottom;
    } else if (type == "rectangle") {
        box.surrounds_shape = false;
        box.polygons = {corners_of(box)};
    } else if (!type.starts_with("line")) {
        return outlined_by(points);
    }
    return box;
}

/// Gathers a file's shapes into objects. Its errors leave naming the file to the caller.
class LabelmeObjects {
public:
    explicit LabelmeObjects(ImageLabels& file) : file_(file), objects_(file.image.objects) {}

    void add(const Json& shape) {
        const std::string name = as_class_name(shape.field("label").as_word(), "label");
        const std::string type = word_or_nothing(shape, "shape_type");
        const std::string group = word_or_nothing(shape, "group_id");
        if (names_no_object(name)) {
            return;
        }
        const std::vector<Vertex> points = read_labelme_points(shape);
        if (type == "point" || type == "points") {
            const bool is_one = points.size() == 1;
            is_one ? points_.push_back({group, {points[0], true, name}})
                   : void(++file_.image.points);
            return;
        }
        Annotation object = object_of_labelme_shape(type, points);
        object.difficult = word_or_nothing(shape, "difficult") == "true";
        // An object that something hides in part is drawn as several outlines of one group.
        if (!group.empty() && (type.empty() || type == "polygon" || type == "mask")) {
            const auto [place, is_new] = outlines_.try_emplace({name, group}, objects_.size());
            if (!is_new) {
                add_part(object, objects_[place->second]);
                return;
            }
        }
        objects_.push_back(std::move(object));
        groups_.push_back(group);
        file_.names.push_back(name);
    }

    /// A point is a keypoint of the object in its group, or else of the only one around it.
    void attach_points() {
        for (const auto& [group, point] : points_) {
            std::vector<Index> owners = indices_below(std::ssize(objects_));
            std::erase_if(owners, [&, &group = group, place = point.place](Index i) {
                const Annotation& box = objects_[i];
                const bool holds = place.x >= box.left && place.x <= box.right &&
                                   place.y >= box.top && place.y <= box.bottom;
                return !group.empty() && contains(groups_, group) ? groups_[i] != group : !holds;
            });
            if (owners.size() == 1 || (!group.empty() && contains(groups_, group))) {
                objects_[owners[0]].keypoints.push_back(point);
            } else {
                ++file_.image.points;
            }
        }
    }

private:
    ImageLabels& file_;
    std::vector<Annotation>& objects_;
    std::vector<std::string> groups_;                                 // of each of those
    std::map<std::pair<std::string, std::string>, size_t> outlines_;  // by class and group
    std::vector<std::pair<std::string, LabelledPoint>> points_;       // with their groups
};

bool seems_to_be_labelme(std::string_view text) {
    return has_json_key(text, "shapes") &&
           (has_json_key(text, "imagepath") || has_json_key(text, "points"));
}

std::optional<DataSet> load_labelme(const DataRequest& request) {
    return load_labels_per_image(
        {"LabelMe JSON", &SetFiles::json, seems_to_be_labelme, read_labelme_file}, request);
}

}  // namespace

ImageLabels read_labelme_file(const std::string& path) {
    ImageLabels file{{.path = "", .labels = path}};
    const std::string text = read_text(path, "JSON file");
    if (trim(text).empty()) {
        return file;
    }
    std::string place = path;
    try {
        const Json root = Json::parse(text);
        file.image.path = word_or_nothing(root, "imagePath");
        file.image.stated_size = {0,
                                  parse_side(word_or_nothing(root, "imageHeight"), "imageHeight"),
                                  parse_side(word_or_nothing(root, "imageWidth"), "imageWidth")};
        LabelmeObjects objects(file);
        const std::vector<Json> shapes = root.field("shapes").items();
        for (size_t i = 0; i < shapes.size(); ++i) {
            place = fmt::format("{}: shapes[{}]", path, i);
            objects.add(shapes[i]);
        }
        objects.attach_points();
    } catch (const Error& error) {
        fail("{}: {}", place, error.what());
    }
    return file;
}

DataFormat labelme_format() {
    return {"a folder of images that have LabelMe's JSON files", load_labelme};
}

}  // namespace dusknet

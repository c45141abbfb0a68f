#include <cmath>
#include <map>
#include <numbers>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/labels_per_image.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

std::vector<LabelPoint> read_labelme_points(const Json& shape) {
    std::vector<LabelPoint> points;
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

/// Polygons, lines, turned boxes and the like all give the box around their points.
Annotation box_of_labelme_shape(std::string_view type, const std::vector<LabelPoint>& points) {
    if (type == "circle" && points.size() == 2) {  // its centre, and a point on its rim
        const double radius = std::hypot(points[1].x - points[0].x, points[1].y - points[0].y);
        return box_around_ellipse(points[0], {radius, radius});
    }
    Annotation box = box_around(points);
    if (type == "mask") {  // its first and last pixel
        ++box.right;
        ++box.bottom;
    }
    box.surrounds_shape = type != "rectangle";
    return box;
}

/// Empty for a line, and for a mask, whose pixels are not read.
std::vector<Polygon> outline_of_labelme_shape(std::string_view type,
                                              std::vector<LabelPoint> points) {
    if (type == "circle" && points.size() == 2) {
        constexpr int corners = 64;
        const LabelPoint centre = points[0];
        const double radius = std::hypot(points[1].x - centre.x, points[1].y - centre.y);
        points.clear();
        for (int i = 0; i < corners; ++i) {
            const double angle = 2 * std::numbers::pi * i / corners;
            points.push_back(
                {centre.x + radius * std::cos(angle), centre.y + radius * std::sin(angle)});
        }
    } else if (type == "rectangle" && points.size() == 2) {
        points = {points[0], {points[1].x, points[0].y}, points[1], {points[0].x, points[1].y}};
    } else if (type == "mask" || type.starts_with("line")) {
        return {};
    }
    return {polygon_of(points)};
}

/// Places among an image's objects, by class and group_id.
using ShapeGroups = std::map<std::pair<std::string, std::string>, size_t>;

/// Its errors leave naming the file to the caller.
void add_labelme_shape(const Json& shape, ImageLabels& file, ShapeGroups& groups) {
    const std::string name = as_class_name(shape.field("label").as_word(), "label");
    const std::string type = word_or_nothing(shape, "shape_type");
    if (type == "point" || type == "points") {
        ++file.image.points;
        return;
    }
    if (names_no_object(name)) {
        return;
    }
    const std::vector<LabelPoint> points = read_labelme_points(shape);
    Annotation box = box_of_labelme_shape(type, points);
    box.polygons = outline_of_labelme_shape(type, points);
    box.difficult = word_or_nothing(shape, "difficult") == "true";
    std::vector<Annotation>& objects = file.image.objects;
    // An object that something hides in part is drawn as several outlines of one group.
    const std::string group = word_or_nothing(shape, "group_id");
    if (!group.empty() && (type.empty() || type == "polygon" || type == "mask")) {
        const auto [place, is_new] = groups.try_emplace({name, group}, objects.size());
        if (!is_new) {
            Annotation& whole = objects[place->second];
            whole.left = std::min(whole.left, box.left);
            whole.top = std::min(whole.top, box.top);
            whole.right = std::max(whole.right, box.right);
            whole.bottom = std::max(whole.bottom, box.bottom);
            if (box.polygons.empty() || whole.polygons.empty()) {
                whole.polygons.clear();
            } else {
                whole.polygons.push_back(box.polygons[0]);
            }
            return;
        }
    }
    objects.push_back(box);
    file.names.push_back(name);
}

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
        ShapeGroups groups;
        const std::vector<Json> shapes = root.field("shapes").items();
        for (size_t i = 0; i < shapes.size(); ++i) {
            place = fmt::format("{}: shapes[{}]", path, i);
            add_labelme_shape(shapes[i], file, groups);
        }
    } catch (const Error& error) {
        fail("{}: {}", place, error.what());
    }
    return file;
}

DataFormat labelme_format() {
    return {"a folder of images that have LabelMe's JSON files", load_labelme};
}

}  // namespace dusknet

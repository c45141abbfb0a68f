#include "tasks/detect/training/formats/cvat.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/xml.h"
#include "data/formats/image_finder.h"
#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/mixed_labels.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

/// CVAT saves a video's frames as frame_000000.png and so on.
constexpr std::string_view cvat_frame_prefix = "frame_";

class CvatParser {
public:
    CvatParser(const std::string& path, ClassNumbers& classes) : path_(path), classes_(classes) {}

    std::vector<CvatImage> read() {
        const XmlElement root = read_xml(path_);
        if (root.name != "annotations") {
            fail("{}: expected CVAT's <annotations>, but found <{}>", place_of(root),
                 excerpt(root.name));
        }
        for (const XmlElement& child : root.children) {
            if (child.name == "meta") {
                add_classes(child);
            } else if (child.name == "image") {
                add_image(child);
            } else if (child.name == "track") {
                add_track(child);
            }
        }
        return std::move(images_);
    }

private:
    std::string place_of(const XmlElement& element, std::string_view key = "") const {
        return fmt::format("{}:{}{}{}", path_, element.line, key.empty() ? "" : ": ", key);
    }

    /// A task, a job or a project lists them. Tags and points have no boxes, and so are no classes.
    void add_classes(const XmlElement& element) {
        const std::string type = element.text_of("type");
        if (element.name != "label") {
            for (const XmlElement& child : element.children) {
                add_classes(child);
            }
        } else if (type != "tag" && type != "points" && element.text_of("parent").empty()) {
            classes_.of(as_class_name(element.text_of("name"), place_of(element)));
        }
    }

    void add_image(const XmlElement& element) {
        const auto side = [&](std::string_view key) {
            return parse_side(element.attribute(key), place_of(element, key));
        };
        AnnotatedImage image{
            element.attribute("name"), path_, {}, {0, side("height"), side("width")}};
        if (image.path.empty()) {
            fail("{}: <image> needs a name", place_of(element));
        }
        // An object that something hides in part is drawn as several outlines of one group.
        std::map<std::pair<std::string, std::string>, size_t> groups;  // by label and number
        std::map<std::string, size_t> poses;                           // by number
        for (const XmlElement& shape : element.children) {
            add_shape(shape, shape.attribute("label"), image);
            const std::pair group{shape.attribute("label"), shape.attribute("group_id")};
            if (contains(Keys{"box", "skeleton"}, shape.name) && parse_integer(group.second) > 0) {
                join_box_and_skeleton(
                    poses.try_emplace(group.second, image.objects.size() - 1).first->second,
                    image.objects);
            } else if (contains(Keys{"polygon", "mask"}, shape.name) &&
                       parse_integer(group.second) > 0) {
                if (const auto [place, is_new] =
                        groups.try_emplace(group, image.objects.size() - 1);
                    !is_new) {
                    add_part(image.objects.back(), image.objects[place->second]);
                    image.objects.pop_back();
                }
            }
        }
        images_.push_back({std::move(image), element.attribute("subset")});
    }

    /// If the last object and an earlier one are a box and a skeleton, the box takes the keypoints.
    static void join_box_and_skeleton(size_t earlier, std::vector<Annotation>& objects) {
        Annotation& first = objects[earlier];
        Annotation& last = objects.back();
        if (first.keypoints.empty() != last.keypoints.empty()) {
            if (last.keypoints.empty()) {
                std::swap(first, last);
            }
            first.keypoints = std::move(last.keypoints);
            objects.pop_back();
        }
    }

    /// An export has a track's shape for every frame, and not only for its keyframes.
    void add_track(const XmlElement& track) {
        const std::string subset = track.attribute("subset");
        for (const XmlElement& shape : track.children) {
            const Index frame = parse_integer(shape.attribute("frame")).value_or(-1);
            if (frame < 0 && shape.name != "attribute") {
                fail("{}: frame is \"{}\", but it must be a whole number from 0", place_of(shape),
                     excerpt(shape.attribute("frame")));
            }
            if (frame < 0 || shape.attribute("outside") == "1") {
                continue;
            }
            const auto [place, is_new] = frames_.try_emplace({subset, frame}, images_.size());
            if (is_new) {
                const std::string name = fmt::format("{}{:06}.png", cvat_frame_prefix, frame);
                images_.push_back({{name, path_}, subset, true});
            }
            add_shape(shape, track.attribute("label"), images_[place->second].image);
        }
    }

    void add_shape(const XmlElement& shape, const std::string& label, AnnotatedImage& image) {
        if (shape.name == "points") {
            ++image.points;
        } else if (shape.name != "tag") {
            Annotation& object = image.objects.emplace_back(box_of(shape));
            object.number = classes_.of(as_class_name(label, place_of(shape)));
            object.line = shape.line;
        }
    }

    Vertex point_at(const XmlElement& shape, std::string_view x, std::string_view y) const {
        return {parse_pixels(shape.attribute(x), place_of(shape, x)),
                parse_pixels(shape.attribute(y), place_of(shape, y))};
    }

    /// They are written as "x,y;x,y".
    void add_points(const XmlElement& shape, std::vector<Vertex>& points) const {
        const std::string text = shape.attribute("points");
        const std::string place = place_of(shape, "a point's coordinate");
        for (const std::string_view point : split(text, ';')) {
            const std::vector<std::string_view> pair = split(point, ',');
            if (pair.size() != 2) {
                fail("{}: a point is \"{}\", but it must be x,y", place_of(shape), excerpt(point));
            }
            points.push_back({parse_pixels(pair[0], place), parse_pixels(pair[1], place)});
        }
    }

    double rotation_of(const XmlElement& shape) const {
        const std::string word = shape.attribute("rotation");
        const std::optional<double> degrees = word.empty() ? 0 : parse_finite(word);
        if (!degrees) {
            fail("{}: rotation is {}, but it must be a number of degrees, such as 12.5",
                 place_of(shape), excerpt(word));
        }
        return *degrees;
    }

    Annotation box_of(const XmlElement& shape) const {
        if (shape.name == "box") {
            const Vertex first = point_at(shape, "xtl", "ytl");
            return box_around_turned(box_from_corners(first, point_at(shape, "xbr", "ybr")),
                                     rotation_of(shape));
        }
        if (shape.name == "ellipse") {
            const Vertex centre = point_at(shape, "cx", "cy");
            return box_around_ellipse(centre, point_at(shape, "rx", "ry"), rotation_of(shape));
        }
        if (shape.name == "skeleton") {
            return skeleton_of(shape);
        }
        const std::vector<Vertex> points = outline_of(shape);
        Annotation object = shape.name == "polygon" ? outlined_by(points) : box_around(points);
        if (shape.name == "mask" && !shape.attribute("rle").empty()) {
            object.has_outline = true;
            object.pixels = pixels_of(shape, object);
        }
        return object;
    }

    Annotation skeleton_of(const XmlElement& shape) const {
        std::vector<Vertex> points;
        std::vector<LabelledPoint> keypoints;
        for (const XmlElement& joint : shape.children) {
            const bool is_given = joint.name == "points" && joint.attribute("outside") != "1";
            if (is_given) {
                add_points(joint, points);
            }
            if (joint.name == "points" && !joint.attribute("label").empty()) {
                keypoints.push_back(
                    {is_given ? points.back() : Vertex{0, 0}, is_given, joint.attribute("label")});
            }
        }
        Annotation object = box_around(points);
        // Points in a level or upright line would have no box.
        const double least = std::max(object.right - object.left, object.bottom - object.top) / 10;
        for (const auto& [low, high] :
             {std::tie(object.left, object.right), std::tie(object.top, object.bottom)}) {
            const double margin = std::max(least - (high - low), 0.0) / 2;
            low -= margin;
            high += margin;
        }
        object.keypoints = std::move(keypoints);
        return object;
    }

    /// The runs go along the rows of the box, and take turns between background and object.
    Silhouette pixels_of(const XmlElement& shape, const Annotation& box) const {
        constexpr double longest_side = 100'000;
        const Index left = std::llround(box.left);
        const Index width = std::llround(box.right) - left;
        const Index area = width * std::llround(box.bottom - box.top);
        const std::string text = shape.attribute("rle");
        Silhouette pixels;
        Index place = 0;
        for (bool is_object = false; const std::string_view word : split(text, ',')) {
            const Index count = parse_integer(word).value_or(-1);
            if (count < 0 || count > area - place ||
                std::max(box.right, box.bottom) > longest_side) {
                fail("{}: the counts do not fit the mask's size", place_of(shape, "rle"));
            }
            const Index end = place + count;
            for (; is_object && place < end; place = round_up(place + 1, width)) {
                const Index row = place / width;
                pixels.add(std::llround(box.top) + row,
                           {left + place % width, left + std::min(end - row * width, width)});
            }
            place = end;
            is_object = !is_object;
        }
        return pixels;
    }

    std::vector<Vertex> outline_of(const XmlElement& shape) const {
        std::vector<Vertex> points;
        if (shape.name == "polygon" || shape.name == "polyline") {
            add_points(shape, points);
        } else if (shape.name == "mask") {
            const Vertex first = point_at(shape, "left", "top");
            const Vertex size = point_at(shape, "width", "height");
            points = {first, {first.x + size.x, first.y + size.y}};
        } else if (shape.name == "cuboid") {
            for (const std::string corner :
                 {"tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"}) {
                points.push_back(point_at(shape, 'x' + corner, 'y' + corner));
            }
        } else {
            fail(
                "{}: <{}> is no shape. They are box, polygon, polyline, ellipse, mask, cuboid, "
                "skeleton and points",
                place_of(shape), excerpt(shape.name));
        }
        return points;
    }

    const std::string& path_;
    ClassNumbers& classes_;
    std::vector<CvatImage> images_;
    std::map<std::pair<std::string, Index>, size_t> frames_;  // by subset and number
};

/// Gathers a set from one export or several.
class CvatReader {
public:
    CvatReader(const std::vector<std::string>& exports, const std::string& root,
               const SetFiles& files)
        : root_(root) {
        const ImageFinder finder(files.images);
        for (const std::string& labels : exports) {
            for (CvatImage& one : read_cvat_file(labels, classes_)) {
                one.image.path = finder.find_named_in(labels, one.image.path, one.subset);
                images_.push_back(std::move(one));
            }
        }
        add_empty_frames(files.images);
    }

    std::vector<AnnotatedImage> every_image() const {
        return transformed(images_, &CvatImage::image);
    }

    /// Subsets tell the splits, or else the names of the files of labels, or of folders.
    BoxSet divide(const std::string& source, const Warn& warn) const {
        using enum SplitRole;
        std::map<SplitRole, BoxSplit> by_role;
        for (const CvatImage& one : images_) {
            std::optional<SplitRole> role = split_named_in(one.subset);
            role = role ? role : split_named_in(relative_path(one.image.labels, root_));
            role = role ? role : split_named_in(relative_path(folder_of(one.image.path), root_));
            by_role[role.value_or(training)].images.push_back(one.image);
        }
        BoxSet set{.format = "CVAT XML", .in_pixels = true, .names = {"", classes_.names()}};
        for (auto& [role, split] : by_role) {
            split.source = source;
            merge_repeated_images(split);
            const bool has_objects = std::ranges::any_of(
                split.images, [](const AnnotatedImage& image) { return !image.objects.empty(); });
            if (set.train.images.empty()) {
                set.train = std::move(split);
            } else if (!has_objects) {
                warn(fmt::format("left out {} such as {}, for want of labels",
                                 count_of(std::ssize(split.images), "image"),
                                 split.images[0].path));
            } else if (set.valid.images.empty()) {
                set.valid = std::move(split);
            }
        }
        return set;
    }

private:
    /// No track mentions a frame in which nothing is to be seen.
    void add_empty_frames(const std::vector<std::string>& all_images) {
        std::set<std::string> taken;
        std::map<std::string, CvatImage> empty_frame_in;  // by folder
        for (const CvatImage& one : images_) {
            taken.insert(one.image.path);
            if (one.is_frame) {
                empty_frame_in.try_emplace(folder_of(one.image.path),
                                           CvatImage{{"", one.image.labels}, one.subset});
            }
        }
        for (const std::string& path : all_images) {
            const auto found = empty_frame_in.find(folder_of(path));
            if (found != empty_frame_in.end() && !taken.contains(path) &&
                file_name_of(path).starts_with(cvat_frame_prefix)) {
                images_.emplace_back(found->second).image.path = path;
            }
        }
    }

    std::string root_;
    ClassNumbers classes_;
    std::vector<CvatImage> images_;
};

/// A file that is empty or damaged counts if it has CVAT's name, so that it is reported.
bool seems_to_be_cvat(const std::string& path) {
    return lower_case(stem_of(path)) == "annotations" ||
           has_xml_element(text_to_recognize(path), "annotations");
}

std::optional<DataSet> load_cvat(const DataRequest& request) {
    const std::string& path = request.path;
    const bool is_export = is_file(path) && has_extension(path, {".xml"});
    if (!is_export && !is_folder(path)) {
        return std::nullopt;
    }
    const std::string root = is_export ? set_around(path) : path;
    const SetFiles files(root);
    std::vector<std::string> exports{path};
    if (!is_export) {
        exports = files.xml;
        std::erase_if(exports, std::not_fn(seems_to_be_cvat));
        const auto read_all = [&] {
            return CvatReader(exports, root, files).every_image();
        };
        if (exports.empty() || (!request.skips_text_labels &&
                                text_labels_prevail(files.images, std::ssize(files.images) / 2,
                                                    read_all, request.options.warn))) {
            return std::nullopt;
        }
    }
    if (files.images.empty()) {
        fail("{} holds labels but no images; export them from CVAT with \"Save images\"", root);
    }
    const std::string source = exports.size() == 1 ? exports[0] : root;
    return load_box_set(CvatReader(exports, root, files).divide(source, request.options.warn),
                        request);
}

}  // namespace

std::vector<CvatImage> read_cvat_file(const std::string& path, ClassNumbers& classes) {
    std::vector<CvatImage> images = CvatParser(path, classes).read();
    if (images.empty()) {
        fail("{} has no <image> and no <track>, so it labels nothing", path);
    }
    return images;
}

DataFormat cvat_format() {
    return {"CVAT's annotations.xml, or its folder", load_cvat};
}

}  // namespace dusknet

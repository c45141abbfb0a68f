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
        for (const XmlElement& shape : element.children) {
            add_shape(shape, shape.attribute("label"), image);
        }
        images_.push_back({std::move(image), element.attribute("subset")});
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

    LabelPoint point_at(const XmlElement& shape, std::string_view x, std::string_view y) const {
        return {parse_pixels(shape.attribute(x), place_of(shape, x)),
                parse_pixels(shape.attribute(y), place_of(shape, y))};
    }

    /// They are written as "x,y;x,y".
    void add_points(const XmlElement& shape, std::vector<LabelPoint>& points) const {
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
            const LabelPoint first = point_at(shape, "xtl", "ytl");
            return box_around_turned(box_from_corners(first, point_at(shape, "xbr", "ybr")),
                                     rotation_of(shape));
        }
        if (shape.name == "ellipse") {
            const LabelPoint centre = point_at(shape, "cx", "cy");
            return box_around_ellipse(centre, point_at(shape, "rx", "ry"), rotation_of(shape));
        }
        return box_around(outline_of(shape));
    }

    std::vector<LabelPoint> outline_of(const XmlElement& shape) const {
        std::vector<LabelPoint> points;
        if (shape.name == "polygon" || shape.name == "polyline") {
            add_points(shape, points);
        } else if (shape.name == "mask") {
            const LabelPoint first = point_at(shape, "left", "top");
            const LabelPoint size = point_at(shape, "width", "height");
            points = {first, {first.x + size.x, first.y + size.y}};
        } else if (shape.name == "cuboid") {
            for (const std::string corner :
                 {"tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"}) {
                points.push_back(point_at(shape, 'x' + corner, 'y' + corner));
            }
        } else if (shape.name == "skeleton") {
            for (const XmlElement& joint : shape.children) {
                if (joint.name == "points" && joint.attribute("outside") != "1") {
                    add_points(joint, points);
                }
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
        if (exports.empty() || text_labels_prevail(files.images, std::ssize(files.images) / 2,
                                                   read_all, request.options.warn)) {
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

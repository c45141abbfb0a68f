#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/xml.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/labels_per_image.h"
#include "tasks/detect/training/formats/shapes.h"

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
    return parse_pixels(child.text, fmt::format("{}:{}: {}", path, child.line, name));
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
    if (last == first) {
        return last;  // a click without a drag, which has no area
    }
    return first >= 0 ? std::max(first - 1, 0.0) : first - 1;
}

/// In degrees. CVAT gives it among an object's attributes.
double read_voc_rotation(const XmlElement& object) {
    if (const XmlElement* attributes = object.find("attributes")) {
        for (const XmlElement& attribute : attributes->children) {
            if (attribute.text_of("name") == "rotation") {
                return parse_finite(attribute.text_of("value")).value_or(0);
            }
        }
    }
    return 0;
}

Annotation read_voc_object(const XmlElement& object, const std::string& path) {
    const XmlElement& corners = required_child(object, "bndbox", path);
    const auto corner = [&](std::string_view x, std::string_view y) {
        return Vertex{read_pixels(corners, x, path), read_pixels(corners, y, path)};
    };
    const Vertex last = corner("xmax", "ymax");
    Annotation box = box_from_corners(corner("xmin", "ymin"), last);
    box.left = voc_first_edge(box.left, box.right);
    box.top = voc_first_edge(box.top, box.bottom);
    box = box_around_turned(box, read_voc_rotation(object));
    box.line = object.line;
    box.difficult = read_difficult(object, path);
    return box;
}

bool seems_to_be_voc(std::string_view text) {
    return has_xml_element(text, "annotation");
}

std::optional<DataSet> load_pascal_voc(const DataRequest& request) {
    return load_labels_per_image({"Pascal VOC", &SetFiles::xml, seems_to_be_voc, read_voc_file},
                                 request);
}

}  // namespace

ImageLabels read_voc_file(const std::string& path) {
    ImageLabels file{{.path = "", .labels = path}};
    if (trim(read_text(path, "XML file")).empty()) {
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
            return parse_side(size->text_of(name),
                              fmt::format("{}:{}: {}", path, size->line, name));
        };
        file.image.stated_size = {0, side("height"), side("width")};
    }
    for (const XmlElement& object : root.children) {
        if (object.name == "object") {
            file.names.push_back(as_class_name(required_child(object, "name", path).text,
                                               fmt::format("{}:{}", path, object.line)));
            file.image.objects.push_back(read_voc_object(object, path));
        }
    }
    return file;
}

DataFormat pascal_voc_format() {
    return {"a folder of images that have Pascal VOC's XML files", load_pascal_voc};
}

}  // namespace dusknet

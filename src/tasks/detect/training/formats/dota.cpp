// DOTA's labels: a text file for each image in labelTxt/, with a row of four corners for each
// object.

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/detect/training/formats/labels_per_image.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

/// The name may have spaces. A 1 or a 2 after it says that the object is difficult.
void add_dota_row(std::string_view row, Index line, ImageLabels& file) {
    const std::string place = fmt::format("{}:{}", file.image.labels, line);
    Polygon corners(4);
    for (Vertex& corner : corners) {
        corner.x = parse_pixels(take_word(row), place + ": a corner's x");
        corner.y = parse_pixels(take_word(row), place + ": a corner's y");
    }
    Annotation object = outlined_by(corners);
    object.line = line;
    row = trim(row);
    const size_t space = row.find_last_of(" \t");
    if (const auto flag =
            space != std::string::npos ? parse_integer(row.substr(space + 1)) : std::nullopt) {
        object.difficult = *flag > 0;
        row = row.substr(0, space);
    }
    file.names.push_back(as_class_name(row, place));
    file.image.objects.push_back(std::move(object));
}

/// It spares looking through every other set.
bool has_dota_folder(const std::string& folder, Index depth) {
    return is_folder(folder) &&
           std::ranges::any_of(list_names(folder), [&](const std::string& name) {
               return is_dota_folder(name) || (depth > 0 && as_split(name) &&
                                               has_dota_folder(join_path(folder, name), depth - 1));
           });
}

std::optional<DataSet> load_dota(const DataRequest& request) {
    const auto is_any_text = [](std::string_view /*text*/) {
        return true;
    };
    return has_dota_folder(request.path, 1)
               ? load_labels_per_image({"DOTA", &SetFiles::dota, is_any_text, read_dota_file},
                                       request)
               : std::nullopt;
}

}  // namespace

ImageLabels read_dota_file(const std::string& path) {
    ImageLabels file{{.path = "", .labels = path}};
    for_each_line(path, "file of labels", [&](std::string_view row, Index line) {
        const bool is_heading = row.starts_with("imagesource") || row.starts_with("gsd") ||
                                row.starts_with("acquisition");
        if (!row.empty() && !is_heading) {
            add_dota_row(row, line, file);
        }
    });
    return file;
}

DataFormat dota_format() {
    return {"a folder of images that have DOTA's rows in labelTxt/", load_dota};
}

}  // namespace dusknet

#include "support/box_sets.h"

#include <fmt/format.h>

#include <cmath>

#include "base/files.h"
#include "layers/outputs/head_keys.h"
#include "support/image_files.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/training/task_training.h"

namespace dusknet {

BoxSetTest::BoxSetTest() {
    spec.input = {{3, 8, 8}, Resize::stretch};
    spec.targets = box_targets({}, 80);
    spec.targets.fits_data = true;
    spec.cfg_path = "net.cfg";
    options.warn = [this](const std::string& message) {
        warnings += message + '\n';
    };
}

std::string BoxSetTest::photo(const std::string& name) const {
    static const std::string bytes = jpeg_bytes(noise_image({3, 40, 60}));
    return scratch.write(name, bytes + name);  // so that it is no copy of another
}

void BoxSetTest::fix_classes(Index classes) {
    spec.targets.classes = classes;
    spec.targets.fits_data = false;
}

DataSet BoxSetTest::train_on(const std::string& name) {
    return load_data_set(scratch.path(name), spec, options);
}

DataSet BoxSetTest::validate_on(const std::string& name) {
    return load_validation_set(scratch.path(name), spec, options);
}

std::string BoxSetTest::training_error(const std::string& name) {
    return error_of([&] { train_on(name); });
}

std::string BoxSetTest::validation_error(const std::string& name) {
    return error_of([&] { validate_on(name); });
}

std::string as_text_labels(const std::vector<TestObject>& objects,
                           const std::vector<std::string>& names) {
    std::string text;
    for (const auto& [name, left, top, right, bottom] : objects) {
        text += fmt::format("{} {:f} {:f} {:f} {:f}\n",
                            std::find(names.begin(), names.end(), name) - names.begin(),
                            (left + right) / 120.0, (top + bottom) / 80.0, (right - left) / 60.0,
                            (bottom - top) / 40.0);
    }
    return text;
}

std::string as_voc(const std::vector<TestObject>& objects, const std::string& before_objects) {
    std::string text = "<annotation>" + before_objects + '\n';
    for (const auto& [name, left, top, right, bottom] : objects) {
        text += fmt::format(
            "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</"
            "ymax></bndbox></object>\n",
            name, left + 1, top + 1, right, bottom);
    }
    return text + "</annotation>\n";
}

std::string as_coco(const std::string& images, const std::string& categories,
                    const std::string& annotations) {
    return fmt::format(R"({{"annotations": [{}], "images": [{}], "categories": [{}]}})",
                       annotations, images, categories);
}

std::string describe_boxes(const Samples& samples, const ClassNames& names) {
    const auto tidy = [](float pixels) {
        return std::round(pixels * 1000.0) / 1000 + 0.0;  // adding 0 turns -0 into 0
    };
    std::string text;
    for (Index i = 0; i < samples.size(); ++i) {
        text += stem_of(samples.file_of(i)) + ':';
        for (const LabelledBox& object : boxes_of(samples, i)) {
            const auto [left, top, width, height] = in_pixels(object.box, samples.image_shape(i));
            text += fmt::format("{} {} {} {} {} {}{}{}", text.ends_with(':') ? "" : ";",
                                names.of(object.number), tidy(left), tidy(top), tidy(left + width),
                                tidy(top + height), object.difficult ? " difficult" : "",
                                object.is_crowd ? " crowd" : "");
        }
        text += '\n';
    }
    return text;
}

}  // namespace dusknet

#include "data/formats/boxes/box_set.h"

#include <map>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/boxes/class_match.h"
#include "data/formats/boxes/set_files.h"
#include "data/formats/boxes/text_labels.h"
#include "data/formats/boxes/tidy_boxes.h"
#include "data/formats/hold_out.h"
#include "data/image_samples.h"

namespace dusknet {
namespace {

/// Counts something odd, and remembers where it was first seen.
struct Oddity {
    Index count = 0;
    std::string first_file;

    void add(Index more, const std::string& file) {
        if (count == 0) {
            first_file = file;
        }
        count += more;
    }
};

struct Oddities {
    Oddity unlabelled;
    Oddity empty;
    Oddity resized;
    Oddity without_area;

    void report(const Warn& warn) const {
        const auto tell = [&](const Oddity& oddity, std::string_view message,
                              const std::string& count) {
            if (oddity.count > 0) {
                warn(fmt::format(fmt::runtime(message), count, oddity.first_file));
            }
        };
        tell(unlabelled,
             "found no labels for {}, such as {}; an image without labels has no objects",
             count_of(unlabelled.count, "image"));
        tell(empty, "the labels give no objects for {}, such as {}",
             count_of(empty.count, "image"));
        tell(resized,
             "the labels state another size for {}, such as {}; the boxes are scaled to fit",
             count_of(resized.count, "image"));
        tell(without_area, "skipped {} without width or height in the image, first in {}",
             without_area.count == 1 ? "1 box" : fmt::format("{} boxes", without_area.count));
    }
};

void require_objects(const BoxSplit& split) {
    std::string first_labels;
    for (const AnnotatedImage& image : split.images) {
        if (!image.objects.empty()) {
            return;
        }
        first_labels = first_labels.empty() ? image.labels : first_labels;
    }
    if (!first_labels.empty()) {
        fail("the labels of {}, such as {}, are all empty, so there are no objects to find",
             split.source, first_labels);
    }
    if (!split.images.empty()) {
        fail("no image in {} has labels: {} needs a file of them with the same stem", split.source,
             split.images[0].path);
    }
}

/// Some converters leave Darknet's fractions where pixels belong.
void require_pixels(const BoxSplit& split) {
    constexpr double furthest_fraction = 2;  // a centre plus a size
    std::string labels;
    for (const AnnotatedImage& image : split.images) {
        for (const Annotation& object : image.objects) {
            if (std::max(object.right, object.bottom) > furthest_fraction) {
                return;
            }
            labels = object.right > 0 ? image.labels : labels;
        }
    }
    if (!labels.empty()) {
        fail("the boxes in {} seem to be fractions of the image, but its format takes pixels",
             labels);
    }
}

void report_names_alike(const std::vector<std::string>& names, const Warn& warn) {
    std::map<std::string, std::string> by_lower_case;
    for (const std::string& name : names) {
        const std::string& first = by_lower_case.try_emplace(lower_case(name), name).first->second;
        if (first != name) {
            warn(fmt::format(
                "\"{}\" and \"{}\" are taken as two classes; if they are one, spell them alike",
                first, name));
        }
    }
}

/// Images go by their names alone, since each format puts them in other folders.
void sort_by_name(std::vector<AnnotatedImage>& images) {
    std::stable_sort(images.begin(), images.end(), [](const auto& a, const auto& b) {
        return std::pair(file_name_of(a.path), std::string_view(a.path)) <
               std::pair(file_name_of(b.path), std::string_view(b.path));
    });
}

/// For a set that has no split to validate with.
void make_validation_split(BoxSet& set, const DataRequest& request) {
    const bool takes_all = set.is_plain || is_named_as_validation(request.path);
    if (request.options.validates_all || (takes_all && !request.for_training)) {
        set.valid = std::exchange(set.train, {});
        return;
    }
    set.valid.source = describe_held_out(set.train.source);
    for (AnnotatedImage& image : std::exchange(set.train.images, {})) {
        BoxSplit& split = is_held_out(stem_of(image.path)) ? set.valid : set.train;
        split.images.push_back(std::move(image));
    }
    warn_of_taking_a_tenth(request);
}

ImageList list_for_loading(const BoxSplit& split) {
    ImageList list{split.source, {}};
    for (const AnnotatedImage& image : split.images) {
        list.images.push_back({image.path});
    }
    return list;
}

/// This comes last, because only decoding tells an image's upright size.
void attach_boxes(Samples& samples, const BoxSplit& split, const BoxTidier& tidier, Oddities& odd) {
    std::vector<std::vector<LabelledBox>> boxes;
    for (const AnnotatedImage& image : split.images) {
        const Index sample = std::ssize(boxes);
        if (sample == samples.size() || samples.file_of(sample) != image.path) {
            continue;  // it could not be read
        }
        TidyBoxes tidy = tidier.tidy(image, samples.image_shape(sample));
        (image.labels.empty() ? odd.unlabelled : odd.empty)
            .add(image.objects.empty() ? 1 : 0, image.path);
        odd.resized.add(tidy.were_scaled ? 1 : 0, image.path);
        odd.without_area.add(tidy.without_area, image.labels);
        boxes.push_back(std::move(tidy.boxes));
    }
    samples.targets = Targets(std::move(boxes));
}

bool has_any_box(const Samples* samples) {
    for (Index i = 0; samples != nullptr && i < samples->size(); ++i) {
        if (!samples->targets.boxes_of(i).empty()) {
            return true;
        }
    }
    return false;
}

}  // namespace

DataSet load_box_set(BoxSet set, const DataRequest& request) {
    for (BoxSplit* split : {&set.train, &set.valid}) {
        require_objects(*split);
        if (set.in_pixels) {
            require_pixels(*split);
        }
        sort_by_name(split->images);
        split->source += fmt::format(" ({})", set.format);
    }
    report_labels_without_images(set, request.options.warn);
    report_names_alike(set.names.names, request.options.warn);
    const ClassMatch classes = match_classes(set, request);
    if (set.valid.images.empty()) {
        make_validation_split(set, request);
    }
    DataSet data = load_images(list_for_loading(set.train), list_for_loading(set.valid), request);
    data.names = classes.names;
    data.classes = classes.count;

    Oddities odd;
    if (data.train) {
        attach_boxes(*data.train, set.train, {classes.numbers, set.in_pixels, true}, odd);
    }
    if (data.valid) {
        attach_boxes(*data.valid, set.valid, {classes.numbers, set.in_pixels, false}, odd);
    }
    odd.report(request.options.warn);
    const Samples* wanted = request.for_training ? data.train.get() : data.valid.get();
    if (wanted != nullptr && !has_any_box(wanted)) {
        fail("there is no box with a width and a height in {}", wanted->source);
    }
    if (request.for_training && data.valid && !has_any_box(data.valid.get())) {
        request.options.warn(fmt::format("left out {}, which has no objects", data.valid->source));
        data.valid.reset();
    }
    return data;
}

}  // namespace dusknet

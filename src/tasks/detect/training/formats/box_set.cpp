#include "tasks/detect/training/formats/box_set.h"

#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/formats/hold_out.h"
#include "data/formats/set_files.h"
#include "data/image_samples.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/mixed_labels.h"
#include "tasks/detect/training/formats/text_labels.h"
#include "tasks/detect/training/formats/tidy_boxes.h"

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
    Oddity points;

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
        tell(points, "skipped {}, first in {}, since a point has no box",
             count_of(points.count, "point"));
    }
};

/// It would teach that its objects are background.
bool is_unlabelled_drawing(const AnnotatedImage& image) {
    return image.labels.empty() && is_our_drawing(image.path);
}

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
        const std::string& first =
            by_lower_case.try_emplace(caseless_name(name), name).first->second;
        if (first != name) {
            warn(fmt::format(
                "\"{}\" and \"{}\" are taken as two classes; if they are one, spell them alike",
                first, name));
        }
    }
}

/// Images go by their names alone, since each format puts them in other folders.
void sort_by_name(std::vector<AnnotatedImage>& images) {
    std::ranges::stable_sort(images, {}, [](const AnnotatedImage& image) {
        return std::pair(file_name_of(image.path), std::string_view(image.path));
    });
}

ImageList list_for_loading(const BoxSplit& split) {
    ImageList list{split.source, {}};
    for (const AnnotatedImage& image : split.images) {
        list.images.push_back({image.path});
    }
    return list;
}

/// For a set that has no split to validate with.
void make_validation_split(BoxSet& set, const DataRequest& request) {
    if (validates_whole_set(request)) {
        set.valid = std::exchange(set.train, {});
        return;
    }
    const std::vector<bool> held = choose_tenth_by_stem(list_for_loading(set.train));
    if (set.is_plain && !request.for_training && !contains(held, true)) {
        request.options.warn(fmt::format(
            "taking every image of {}, as it has too few to keep a tenth out of training",
            request.path));
        set.valid = std::exchange(set.train, {});
        return;
    }
    set.valid = {describe_held_out(set.train.source), take_chosen(set.train.images, held)};
    warn_of_taking_a_tenth(request);
}

template <class Test>
bool any_object_of(const BoxSplit& split, const Test& test) {
    return std::ranges::any_of(split.images, [&](const AnnotatedImage& image) {
        return std::ranges::any_of(image.objects, test);
    });
}

void require_parts(const BoxSplit& split, ObjectParts parts) {
    const bool wants_points = parts == ObjectParts::keypoints;
    const auto has_them = [&](const Annotation& object) {
        return wants_points ? std::ranges::any_of(object.keypoints, &LabelledPoint::is_given)
                            : object.has_outline || !object.polygons.empty();
    };
    if (parts != ObjectParts::boxes && !split.images.empty() && !any_object_of(split, has_them)) {
        throw OnlyBoxes(fmt::format("the labels of {} give no object {}", split.source,
                                    wants_points ? "any keypoints" : "an outline or a turned box"));
    }
}

std::vector<BoxLabels::Unused> find_unused_parts(const BoxSplit& split) {
    const auto is_traced = [](const Annotation& object) {
        return object.has_outline &&
               (object.polygons.size() != 1 || object.polygons[0].size() != 4);
    };
    std::vector<BoxLabels::Unused> unused;
    if (any_object_of(split, is_traced)) {
        unused.push_back({"outlines", "masks"});
    } else if (any_object_of(split, &Annotation::has_outline)) {
        unused.push_back({"turned boxes", "rotated"});
    }
    if (split.has_keypoints ||
        any_object_of(split, [](auto& one) { return !one.keypoints.empty(); })) {
        unused.push_back({"keypoints", "keypoints"});
    }
    return unused;
}

/// This comes last, because only decoding tells an image's upright size.
void attach_boxes(Samples& samples, const BoxSplit& split, const BoxTidier& tidier,
                  const KeypointSet& keypoints, Oddities& odd) {
    std::vector<AnnotatedImage> annotated;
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
        odd.points.add(image.points, image.labels);
        boxes.push_back(std::move(tidy.boxes));
        if (tidier.keeps_objects) {
            annotated.push_back(
                {"", image.labels, std::move(tidy.objects), samples.image_shape(sample)});
        }
    }
    const auto labels = std::make_shared<BoxLabels>(std::move(boxes));
    labels->annotated = std::move(annotated);
    labels->keypoints = keypoints;
    if (!tidier.keeps_objects) {
        labels->unused = find_unused_parts(split);
    }
    samples.targets = labels;
}

bool has_any_box(const Samples* samples) {
    for (Index i = 0; samples != nullptr && i < samples->size(); ++i) {
        if (!boxes_of(*samples, i).empty()) {
            return true;
        }
    }
    return false;
}

}  // namespace

void merge_repeated_images(BoxSplit& split) {
    std::unordered_map<std::string, size_t> places;
    std::set<size_t> repeated;
    for (AnnotatedImage& image : std::exchange(split.images, {})) {
        const auto [place, is_new] = places.try_emplace(image.path, split.images.size());
        if (is_new) {
            split.images.push_back(std::move(image));
            continue;
        }
        AnnotatedImage& first = split.images[place->second];
        if (first.stated_size.pixels() == 0) {
            first.stated_size = image.stated_size;
        } else if (image.stated_size.pixels() > 0 && image.stated_size != first.stated_size) {
            fail("{} lists {} twice, as {} by {} and as {} by {}; give it one size", image.labels,
                 image.path, first.stated_size.width, first.stated_size.height,
                 image.stated_size.width, image.stated_size.height);
        }
        first.objects.insert(first.objects.end(), image.objects.begin(), image.objects.end());
        repeated.insert(place->second);
    }
    for (const size_t place : repeated) {
        std::set<std::tuple<Index, double, double, double, double>> seen;
        std::erase_if(split.images[place].objects, [&](const Annotation& one) {
            return !seen.emplace(one.number, one.left, one.top, one.right, one.bottom).second;
        });
    }
}

DataSet load_box_set(BoxSet set, const DataRequest& request) {
    if (set.in_pixels) {
        leave_out_images_with_text_labels(set, request.options.warn);
    }
    for (BoxSplit* split : {&set.train, &set.valid}) {
        std::erase_if(split->images, is_unlabelled_drawing);
        require_objects(*split);
        if (set.in_pixels) {
            require_pixels(*split);
        }
        sort_by_name(split->images);
        split->source += fmt::format(" ({})", set.format);
        require_parts(*split, request.parts);
    }
    if (request.parts == ObjectParts::keypoints) {
        settle_keypoints(set, request);
    }
    report_labels_without_images(set, request.options.warn);
    report_names_alike(set.names.names, request.options.warn);
    const ClassMatch classes = match_classes(set, request);
    const bool was_split = !set.valid.images.empty();
    if (!was_split) {
        make_validation_split(set, request);
    }
    const ImageList train = list_for_loading(set.train);
    const ImageList valid = list_for_loading(set.valid);
    if (was_split && !train.images.empty()) {
        ImageCopies(train, valid).report(train, valid, request.options.warn);
    }
    DataSet data = load_images(train, valid, request);
    data.names = classes.names;
    data.classes = classes.count;

    Oddities odd;
    const bool keeps_objects = request.parts != ObjectParts::boxes;
    if (data.train) {
        attach_boxes(*data.train, set.train, {classes.numbers, set.in_pixels, true, keeps_objects},
                     set.keypoints, odd);
    }
    if (data.valid) {
        attach_boxes(*data.valid, set.valid, {classes.numbers, set.in_pixels, false, keeps_objects},
                     set.keypoints, odd);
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

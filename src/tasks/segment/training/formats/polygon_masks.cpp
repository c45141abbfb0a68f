#include "base/fail.h"
#include "image/parallel_files.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/detect/training/training.h"
#include "tasks/segment/training/formats/mask_set.h"
#include "tasks/segment/training/mask_labels.h"

namespace dusknet {
namespace {

/// Gives each pixel its object's class plus one, or else 0. Smaller objects lie over larger ones.
Mask fill_outlines(const AnnotatedImage& image) {
    const Shape& shape = image.stated_size;
    const std::vector<Silhouette> objects =
        from_each_object(image, [&](const Annotation& one) { return silhouette_of(one, shape); });
    const std::vector<Index> areas = transformed(objects, &Silhouette::area);
    std::vector<Index> order = indices_below(std::ssize(objects));
    std::ranges::stable_sort(order, std::greater(), [&](Index i) { return areas[i]; });
    std::vector<std::uint8_t> pixels(shape.pixels());
    for (const Index i : order) {
        for (const auto [y, begin, end] : objects[i].runs()) {
            std::fill_n(&pixels[y * shape.width + begin], end - begin, image.objects[i].number + 1);
        }
    }
    return Mask::of_bytes(shape.width, pixels);
}

void fill_masks(Samples& samples, Index classes, const std::optional<Index>& ignored) {
    std::vector<Mask> masks(samples.size());
    require_no_errors(try_in_parallel(samples.size(), [&](Index i) {
        masks[i] = fill_outlines(labels_of(samples).annotated[i]).changed([&](Index number) {
            return number == ignored ? Mask::ignored : number;
        });
    }));
    samples.targets = std::make_shared<MaskLabels>(std::move(masks), classes);
}

}  // namespace

/// The objects are read as for a detector that has all of the classes but the background.
DataSet load_polygon_masks(const DataRequest& request) {
    DataSpec spec = request.spec;
    --spec.targets.classes;
    DataOptions options = request.options;
    std::vector<std::string>& given = options.names.names;
    const std::string background = given.empty() ? "background" : given[0];
    given.erase(given.begin(), given.begin() + (given.empty() ? 0 : 1));
    DataSet data = load_objects({.path = request.path,
                                 .spec = spec,
                                 .options = options,
                                 .for_training = request.for_training,
                                 .parts = ObjectParts::outlines});
    if (++data.classes > Mask::ignored) {
        fail("{} has {} classes with the background, but a segmenter may have only 255",
             request.path, data.classes);
    }
    std::vector<std::string>& names = data.names.names;
    for (Index number = std::ssize(names); number < data.classes - 1; ++number) {
        names.push_back(std::to_string(number));
    }
    names.insert(names.begin(), background);
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr) {
            fill_masks(*samples, data.classes, spec.ignored);
        }
    }
    return data;
}

}  // namespace dusknet

#include "base/fail.h"
#include "compute/cpu/threads.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/training.h"
#include "tasks/segment/training/formats/mask_set.h"
#include "tasks/segment/training/mask_labels.h"

namespace dusknet {
namespace {

void fill_masks(Samples& samples, Index classes, const std::optional<Index>& ignored) {
    const auto& outlined = samples.targets->as<BoxLabels>()->outlined;
    std::vector<Mask> masks(samples.size());
    cpu::parallel_rows(samples.size(), samples.image_shape(0).pixels(), [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            masks[i] =
                fill_outlines(outlined[i], samples.image_shape(i)).changed([&](Index number) {
                    return number == ignored ? Mask::ignored : number;
                });
        }
    });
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
                                 .wants_outlines = true});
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

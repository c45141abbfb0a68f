#include "tasks/detect/training/box_labels.h"

#include <fmt/format.h>

#include "base/files.h"
#include "data/scene.h"
#include "image/resize.h"
#include "spec/box_targets.h"
#include "tasks/detect/box_painter.h"

namespace dusknet {
namespace {

/// Adds a sample's objects as they lie in the input. They are cut to the part of it that shows the
/// sample, and dropped if less than a pixel is left.
void add_visible_boxes(const std::vector<LabelledBox>& objects, const Transform& transform,
                       const Box& shown, const Shape& input, std::vector<LabelledBox>& boxes) {
    for (const LabelledBox& object : objects) {
        const Box box = shared_area(transform(object.box), shown);
        const auto [left, top, width, height] = in_pixels(box, input);
        if (!object.difficult && width >= 1 && height >= 1) {
            boxes.push_back({object.number, box});
        }
    }
}

}  // namespace

/// A batch has room for all the objects that a mosaic or a mixup can bring together.
TargetSpec BoxLabels::form_for(const DataSpec& spec) const {
    TargetSpec form = spec.targets;
    form.most_boxes = 0;
    for (const std::vector<LabelledBox>& objects : boxes_) {
        form.most_boxes = std::max(form.most_boxes, std::ssize(objects));
    }
    form.most_boxes *=
        (spec.augmentation.scene().mosaic ? 4 : 1) * (spec.augmentation.mixup ? Index{2} : 1);
    return form;
}

void BoxLabels::read(Index sample, const TargetSpec& /*form*/, float* target) const {
    BoxTargets::store(boxes_[sample], target);
}

std::vector<Index> BoxLabels::count_by_class(Index classes) const {
    std::vector<Index> counts(classes);
    for (const std::vector<LabelledBox>& objects : boxes_) {
        for (const LabelledBox& object : objects) {
            counts[object.number] += object.difficult ? 0 : 1;
        }
    }
    return counts;
}

std::string BoxLabels::digest() const {
    std::string text;
    for (const std::vector<LabelledBox>& objects : boxes_) {
        for (const LabelledBox& object : objects) {
            text +=
                fmt::format("{} {}\n", object.number,
                            checksum({reinterpret_cast<const char*>(&object.box), sizeof(Box)}));
        }
    }
    return text;
}

/// The difficult objects are left out.
void BoxLabels::read_fitted(const Samples& samples, Index sample, const DataSpec& spec,
                            float* target) const {
    const InputSpec& input = spec.input;
    std::vector<LabelledBox> boxes;
    add_visible_boxes(boxes_of(samples, sample),
                      fitting_transform(samples.image_shape(sample), input.shape, input.framing()),
                      whole_image, input.shape, boxes);
    BoxTargets::store(boxes, target);
}

/// A mosaic or a mixup brings in other samples of the set.
void BoxLabels::read_augmented(const Samples& samples, Index sample, const DataSpec& spec,
                               Random random, float* input, float* target) const {
    std::vector<LabelledBox> boxes;
    const auto paint = [&](Index shown, Random own, float* pixels) {
        const Shape& shape = spec.input.shape;
        for (const ScenePart& part : paint_scene(samples, shown, spec, own, pixels)) {
            add_visible_boxes(boxes_of(samples, part.sample), part.transform,
                              part.area.box_in(shape), shape, boxes);
        }
    };
    paint(sample, random, input);
    if (spec.augmentation.mixup && tosses_heads(random, SceneDraw::mixup)) {
        const Random of_mixup = stream_for(random, SceneDraw::mixup);
        thread_local std::vector<float> other;
        other.resize(spec.input.shape.size());
        paint(of_mixup.below(samples.size(), 1), of_mixup.stream(2), other.data());
        std::transform(other.begin(), other.end(), input, input,
                       [](float a, float b) { return (a + b) / 2; });
    }
    spec.input.normalization.apply(spec.input.shape, input);
    BoxTargets::store(boxes, target);
}

void BoxLabels::draw(const float* target, const TargetSpec& /*form*/, const ClassNames& names,
                     Canvas& canvas) const {
    const std::vector<LabelledBox> objects = BoxTargets{target}.list();
    BoxPainter painter(canvas);
    for (const LabelledBox& object : objects) {
        painter.outline(object.box, colour_of(object.number));
    }
    for (const LabelledBox& object : objects) {
        painter.label_if_room(object.box, drawable_name(names, object.number),
                              colour_of(object.number));
    }
}

}  // namespace dusknet

#include "tasks/detect/training/box_labels.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "data/scene.h"
#include "image/parallel_files.h"
#include "image/resize.h"
#include "spec/box_targets.h"
#include "tasks/detect/box_painter.h"

namespace dusknet {

/// Those of one input.
struct BoxLabels::ShownObjects {
    Index figure_floats;
    std::vector<LabelledBox> boxes{};
    std::vector<float> figures{};

    void store(float* target) const {
        BoxTargets::store(boxes, target);
        std::copy_n(figures.data(), std::ssize(boxes) * figure_floats,
                    target + BoxTargets::floats(std::ssize(boxes)));
    }
};

/// Adds a sample's objects as they lie in the input. They are cut to the part of it that shows the
/// sample, and dropped if less than a pixel is left.
void BoxLabels::add_shown(Index sample, const ImageOnInput& placed, ShownObjects& shown) const {
    for (size_t i = 0; i < boxes_[sample].size(); ++i) {
        const LabelledBox& object = boxes_[sample][i];
        Box box = shared_area(placed.transform(object.box), placed.shown);
        const auto [left, top, width, height] = in_pixels(box, placed.input);
        const Index first = std::ssize(shown.boxes) * shown.figure_floats;
        shown.figures.resize(first + shown.figure_floats);
        if (!object.difficult && width >= 1 && height >= 1 &&
            (!coder_ || coder_->store(*figures_[sample][i], placed, box, &shown.figures[first]))) {
            shown.boxes.push_back({object.number, box});
        }
    }
}

std::shared_ptr<BoxLabels> BoxLabels::with_figures(std::shared_ptr<const FigureCoder> coder) const {
    auto labels = std::make_shared<BoxLabels>(boxes_);
    labels->keypoints = keypoints;
    labels->figures_.resize(annotated.size());
    labels->annotated = transformed(annotated, [](const AnnotatedImage& image) {
        return AnnotatedImage{.path = "", .stated_size = image.stated_size};
    });
    require_no_errors(try_in_parallel(std::ssize(annotated), [&](Index i) {
        labels->figures_[i] = from_each_object(annotated[i], [&](const Annotation& object) {
            return coder->figure_of(object, annotated[i].stated_size);
        });
    }));
    labels->coder_ = std::move(coder);
    return labels;
}

/// A batch has room for all the objects that a mosaic or a mixup can bring together.
TargetSpec BoxLabels::form_for(const DataSpec& spec) const {
    TargetSpec form = spec.targets;
    form.most_boxes = 0;
    for (const std::vector<LabelledBox>& objects : boxes_) {
        form.most_boxes = std::max<Index>(form.most_boxes, std::ssize(objects));
    }
    form.most_boxes *=
        (spec.augmentation.scene().mosaic ? 4 : 1) * (spec.augmentation.mixup ? Index{2} : 1);
    return form;
}

void BoxLabels::read(Index sample, const TargetSpec& form, float* target) const {
    ShownObjects shown{form.figure_floats};
    if (coder_) {
        const Shape& image = annotated[sample].stated_size;
        add_shown(sample, {image, image}, shown);
    } else {
        shown.boxes = boxes_[sample];
    }
    shown.store(target);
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
    const Shape image = samples.image_shape(sample);
    ShownObjects shown{spec.targets.figure_floats};
    add_shown(sample, {image, input.shape, fitting_transform(image, input.shape, input.framing())},
              shown);
    shown.store(target);
}

/// A mosaic or a mixup brings in other samples of the set.
void BoxLabels::read_augmented(const Samples& samples, Index sample, const DataSpec& spec,
                               Random random, float* input, float* target) const {
    ShownObjects shown{spec.targets.figure_floats};
    const bool can_mirror = !coder_ || coder_->can_mirror();
    const auto paint = [&](Index first, Random own, float* pixels) {
        const Shape& shape = spec.input.shape;
        for (const ScenePart& part : paint_scene(samples, first, spec, own, pixels, can_mirror)) {
            add_shown(
                part.sample,
                {samples.image_shape(part.sample), shape, part.transform, part.area.box_in(shape)},
                shown);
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
    shown.store(target);
}

void BoxLabels::draw(const float* target, const TargetSpec& form, const ClassNames& names,
                     Canvas& canvas) const {
    const std::vector<LabelledBox> objects = BoxTargets{target}.list();
    BoxPainter painter(canvas);
    for (Index i = 0; const LabelledBox& object : objects) {
        const float* figure = BoxTargets{target}.figure(i++, form.figure_floats);
        painter.paint(object.box,
                      coder_ ? coder_->stored(figure, object.box, canvas.shape()) : nullptr,
                      colour_of(object.number));
    }
    for (const LabelledBox& object : objects) {
        painter.label(object.box, names.of(object.number), colour_of(object.number));
    }
}

}  // namespace dusknet

#include "tasks/detect/training/box_labels.h"

#include <fmt/format.h>

#include "base/files.h"
#include "spec/box_targets.h"
#include "tasks/detect/box_painter.h"

namespace dusknet {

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

void BoxLabels::draw(const float* target, const ClassNames& names, Canvas& canvas) const {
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

#include "data/targets.h"

#include "base/fail.h"
#include "data/box_targets.h"
#include "data/input_array.h"

namespace dusknet {
namespace {

std::vector<Index> read_classes(const Array& labels) {
    if (labels.row_size() != 1) {
        fail(
            "{} holds integers, which are read as one class for each sample, but it is {}; save "
            "classes as a list, or one-hot rows and other targets as float32",
            labels.path(), labels.shape_text());
    }
    constexpr float most_classes = 1 << 24;  // as many as a float counts exactly
    std::vector<Index> classes(labels.rows());
    for (Index sample = 0; sample < labels.rows(); ++sample) {
        float label = 0;
        labels.read(sample, 1, &label);
        if (label < 0 || label >= most_classes) {
            fail("{}: sample {} (counting from 0) has class {}, but classes count up from 0",
                 labels.path(), sample, label);
        }
        classes[sample] = static_cast<Index>(label);
    }
    return classes;
}

void check_tokens(const Array& labels, const DataSpec& spec) {
    const TargetSpec& targets = spec.targets;
    if (labels.row_size() != targets.predictions()) {
        fail(
            "{} is {}, but {} predicts a class for each of {} pixels or steps, so it must be Nx{}. "
            "For one class in all, put [avgpool], or [token] with index=-1, before the last layers",
            labels.path(), labels.shape_text(), spec.cfg_path, targets.predictions(),
            targets.predictions());
    }
    std::vector<float> row(labels.row_size());
    for (Index sample = 0; sample < labels.rows(); ++sample) {
        labels.read(sample * std::ssize(row), std::ssize(row), row.data());
        const auto [least, most] = std::ranges::minmax(row);
        if (least < 0 || most >= static_cast<float>(targets.classes)) {
            fail(
                "{}: sample {} (counting from 0) has class {}, but those of {} are 0 to {}. --fit "
                "cannot size a class for each pixel or step, so change the last layer",
                labels.path(), sample, least < 0 ? least : most, spec.cfg_path,
                targets.classes - 1);
        }
    }
}

void check_values(const Array& values, const DataSpec& spec) {
    const Shape& outputs = spec.targets.shape;
    const std::vector<Index>& lengths = values.shape();
    const bool misshapen = lengths.size() == 4 && outputs.pixels() > 1 &&
                           Shape{lengths[1], lengths[2], lengths[3]} != outputs;
    if (values.row_size() != outputs.size() || misshapen) {
        fail(
            "{} holds floats, which are read as the wanted outputs, but it is {} and {} gives "
            "Nx{}{}",
            values.path(), values.shape_text(), spec.cfg_path, outputs.text(),
            values.row_size() == 1 ? "; if they are classes, save them as integers" : "");
    }
    values.check_finite();
}

}  // namespace

Targets::Targets(std::vector<Index> classes) : classes_(std::move(classes)) {
    for (const Index number : classes_) {
        class_count_ = std::max(class_count_, number + 1);
    }
}

Targets::Targets(Array array, const DataSpec& spec) {
    if (array.is_integer() && spec.targets.is_per_pixel) {
        check_tokens(array, spec);
        tokens_ = {std::make_shared<Array>(std::move(array)), 0, spec.targets.predictions()};
    } else if (array.is_integer()) {
        *this = Targets(read_classes(array));
    } else {
        check_values(array, spec);
        are_channels_last_ = holds_sequences_by_step(array, spec.targets.shape, spec.input);
        values_ = std::move(array);
    }
}

Targets::Targets(const std::vector<float>& values, double unit, const std::string& source,
                 const DataSpec& spec)
    : unit_(unit) {
    std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    check_values(values_.emplace(source, std::move(bytes), 0, float32_type,
                                 std::vector<Index>{std::ssize(values)}),
                 spec);
}

Index Targets::id_of(Index sample, Index prediction) const {
    if (!has_tokens()) {
        return classes_[sample];
    }
    float id = 0;
    tokens_.ids->read(tokens_.first + sample * tokens_.stride + prediction, 1, &id);
    return static_cast<Index>(id);
}

void Targets::read(Index sample, const TargetSpec& spec, float* target) const {
    switch (spec.kind) {
        case TargetKind::dense:
            if (are_channels_last_) {
                values_->read(sample * spec.shape.size(), spec.shape.size(), target);
            } else if (values_) {
                read_planar(*values_, sample, spec.shape, target);
            } else {
                std::fill_n(target, spec.shape.size(), 0.0F);
                for (Index i = 0; i < spec.predictions(); ++i) {
                    target[spec.position_of(i, id_of(sample, i))] = 1;
                }
            }
            break;
        case TargetKind::class_id:
            for (Index i = 0; i < spec.predictions(); ++i) {
                target[i] = static_cast<float>(id_of(sample, i));
            }
            break;
        case TargetKind::boxes:
            BoxTargets::store(boxes_[sample], target);
            break;
    }
}

}  // namespace dusknet

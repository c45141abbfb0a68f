#include "data/targets.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "data/input_array.h"
#include "image/canvas.h"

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
                "{}: sample {} (counting from 0) has class {}, but those of {} are 0 to {}. "
                "Fitting cannot size a class for each pixel or step, so change the last layer",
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

TargetSpec Targets::form_for(const DataSpec& spec) const {
    TargetSpec form = spec.targets;
    form.kind = TargetKind::dense;
    return form;
}

TargetSpec IdTargets::form_for(const DataSpec& spec) const {
    return spec.augmentation.softens_targets() ? Targets::form_for(spec) : spec.targets;
}

void IdTargets::read(Index sample, const TargetSpec& form, float* target) const {
    std::fill_n(target, form.floats(), 0.0F);
    for (Index i = 0; i < form.predictions(); ++i) {
        if (form.kind == TargetKind::dense) {
            target[form.position_of(i, id_of(sample, i))] = 1;
        } else {
            target[i] = static_cast<float>(id_of(sample, i));
        }
    }
}

ClassLabels::ClassLabels(std::vector<Index> labels)
    : labels_(std::move(labels)), classes_(labels_.empty() ? 0 : std::ranges::max(labels_) + 1) {}

std::vector<Index> ClassLabels::count_by_class(Index classes) const {
    std::vector<Index> counts(classes);
    for (const Index label : labels_) {
        ++counts[label];
    }
    return counts;
}

std::string ClassLabels::caption(Index sample, const ClassNames& names) const {
    return names.of(labels_[sample]);
}

std::string ClassLabels::digest() const {
    std::string text;
    for (const Index label : labels_) {
        text += std::to_string(label) + '\n';
    }
    return text;
}

Index TokenRuns::id_of(Index sample, Index prediction) const {
    float id = 0;
    ids_->read(first_ + sample * stride_ + prediction, 1, &id);
    return static_cast<Index>(id);
}

std::string TokenRuns::digest() const {
    const size_t bytes = Array::bytes_for(ids_->type(), ids_->shape());
    return std::to_string(checksum({reinterpret_cast<const char*>(ids_->row_bytes(0)), bytes}));
}

ValueTargets::ValueTargets(Array values, const DataSpec& spec) : values_(std::move(values)) {
    check_values(values_, spec);
    are_channels_last_ = holds_sequences_by_step(values_, spec.targets.shape, spec.input);
}

ValueTargets::ValueTargets(const std::vector<float>& values, double unit, const std::string& source,
                           const DataSpec& spec)
    : unit(unit),
      values_(
          source,
          std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)),
          0, float32_type, {std::ssize(values)}) {
    check_values(values_, spec);
}

void ValueTargets::read(Index sample, const TargetSpec& form, float* target) const {
    if (are_channels_last_) {
        values_.read(sample * form.shape.size(), form.shape.size(), target);
    } else {
        read_planar(values_, sample, form.shape, target);
    }
}

std::shared_ptr<const Targets> targets_from(Array array, const DataSpec& spec) {
    if (!array.is_integer()) {
        return std::make_shared<ValueTargets>(std::move(array), spec);
    }
    if (!spec.targets.is_per_pixel) {
        return std::make_shared<ClassLabels>(read_classes(array));
    }
    check_tokens(array, spec);
    return std::make_shared<TokenRuns>(std::make_shared<Array>(std::move(array)), 0,
                                       spec.targets.predictions());
}

}  // namespace dusknet

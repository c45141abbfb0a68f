#include "tasks/segment/training/mask_labels.h"

#include <cmath>

#include "base/checksum.h"
#include "base/files.h"
#include "data/scene.h"
#include "image/resize.h"
#include "tasks/segment/segmentation.h"

namespace dusknet {
namespace {

/// Writes the cells whose middles lie in the `shown` part of the input. Those beyond the image are
/// ignored.
void move_mask(const Mask& mask, const Transform& transform, const Box& shown, const Shape& grid,
               float* target) {
    const Shape shape = mask.shape();
    const Transform sources = transform.pixel_sources(shape, grid);
    const auto cell_from = [](float fraction, Index cells) {
        return std::clamp<Index>(std::lround(fraction * static_cast<float>(cells)), 0, cells);
    };
    const Range rows{cell_from(shown.top(), grid.height), cell_from(shown.bottom(), grid.height)};
    const Range columns{cell_from(shown.left(), grid.width), cell_from(shown.right(), grid.width)};
    Index row_of_run = -1;
    Mask::Run run{};
    for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = columns.begin; x < columns.end; ++x) {
            const Point place = sources(Point{static_cast<float>(x), static_cast<float>(y)});
            const auto row = static_cast<Index>(std::floor(place.y + 0.5F));
            const auto column = static_cast<Index>(std::floor(place.x + 0.5F));
            const bool is_within = PixelArea::all_of(shape).contains(row, column);
            if (is_within &&
                (row != row_of_run || column < run.columns.begin || column >= run.columns.end)) {
                run = mask.run_at(row, column);
                row_of_run = row;
            }
            target[y * grid.width + x] = static_cast<float>(is_within ? run.value : Mask::ignored);
        }
    }
}

}  // namespace

void MaskLabels::read(Index sample, const TargetSpec& form, float* target) const {
    move_mask(masks_[sample], {}, whole_image, form.shape, target);
}

void MaskLabels::read_fitted(const Samples& /*samples*/, Index sample, const DataSpec& spec,
                             float* target) const {
    const Mask& mask = masks_[sample];
    move_mask(mask, fitting_transform(mask.shape(), spec.input.shape, spec.input.framing()),
              whole_image, spec.targets.shape, target);
}

void MaskLabels::read_augmented(const Samples& samples, Index sample, const DataSpec& spec,
                                Random random, float* input, float* target) const {
    std::fill_n(target, spec.targets.floats(), Mask::ignored);
    for (const ScenePart& part : paint_scene(samples, sample, spec, random, input)) {
        move_mask(masks_[part.sample], part.transform, part.area.box_in(spec.input.shape),
                  spec.targets.shape, target);
    }
    spec.input.normalization.apply(spec.input.shape, input);
}

std::vector<Index> MaskLabels::count_by_class(Index classes) const {
    std::vector<Index> counts(classes);
    for (const Mask& mask : masks_) {
        std::ranges::transform(counts, mask.areas(classes), counts.begin(), std::plus());
    }
    return counts;
}

std::string MaskLabels::digest() const {
    std::string text;
    for (const Mask& mask : masks_) {
        std::vector<Index> runs;
        mask.for_each_run([&](Index /*y*/, const Mask::Run& run) {
            runs.push_back(run.columns.end << 8 | run.value);
        });
        text += std::to_string(
            checksum({reinterpret_cast<const char*>(runs.data()), runs.size() * sizeof(Index)}));
    }
    return text;
}

void MaskLabels::draw(const float* target, const TargetSpec& form, const ClassNames& names,
                      Canvas& canvas) const {
    const std::vector<std::uint8_t> cells(target, target + form.floats());
    Segmentation(Mask::of_bytes(form.shape.width, cells), form.classes, std::nullopt)
        .draw(canvas, names);
}

}  // namespace dusknet

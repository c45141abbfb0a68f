#include "tasks/segment/segmentation.h"

#include <fmt/format.h>

#include "base/text.h"
#include "tasks/classify/classify.h"

namespace dusknet {
namespace {

bool is_background(const ClassNames& names, Index number) {
    return number == 0 && lower_case(names.of(0)).find("background") != std::string::npos;
}

}  // namespace

Segmentation::Segmentation(Mask mask, Index classes, std::optional<Index> top)
    : mask_(std::move(mask)), top_(top.value_or(classes)) {
    const auto pixels = static_cast<double>(mask_.shape().pixels());
    for (const Index area : mask_.areas(classes)) {
        shares_.push_back(static_cast<double>(area) / pixels);
    }
}

std::vector<Detection> Segmentation::detections() const {
    std::vector<Detection> found;
    for (Index i = 0; i < std::ssize(shares_); ++i) {
        if (shares_[i] > 0) {
            found.push_back({i, static_cast<float>(shares_[i]), {}});
        }
    }
    return RankedClasses(std::move(found), top_).detections();
}

std::vector<std::string> Segmentation::lines(const Legend& legend) const {
    return transformed(detections(), [&](const Detection& one) {
        return fmt::format("{:6.2f}%  {}", 100 * one.probability, legend.names.of(one.number));
    });
}

void Segmentation::add_to(Json& object, const Legend& legend) const {
    Json areas = Json::object({});
    for (Index i = 0; i < std::ssize(shares_); ++i) {
        areas.set(valid_utf8(legend.names.of(i)), shares_[i]);
    }
    object.set("areas", areas);
}

void Segmentation::draw(Canvas& canvas, const ClassNames& names) const {
    paint_mask(mask_, names, canvas);
    std::vector<Index> classes = transformed(detections(), &Detection::number);
    std::ranges::sort(classes);  // so that the key stands still in a video
    paint_mask_key(classes, names, canvas);
}

void paint_mask(const Mask& mask, const ClassNames& names, Canvas& canvas) {
    const Shape own = mask.shape();
    const Shape& shown = canvas.shape();
    const bool skips_first = is_background(names, 0);
    std::vector<Colour> colours = transformed(indices_below(Mask::ignored), colour_of);
    colours.push_back({0, 0, 0});
    mask.for_each_run([&](Index y, const Mask::Run& run) {
        const Range columns{run.columns.begin * shown.width / own.width,
                            run.columns.end * shown.width / own.width};
        const Index end = (y + 1) * shown.height / own.height;
        for (Index row = y * shown.height / own.height; row < end; ++row) {
            if (run.value > 0 || !skips_first) {
                canvas.tint(row, columns, colours[run.value]);
            }
        }
    });
}

void paint_mask_key(const std::vector<Index>& classes, const ClassNames& names, Canvas& canvas) {
    const Index height = canvas.text_height();
    Index top = 0;
    for (const Index number : classes) {
        if (!is_background(names, number) && top + height <= canvas.shape().height / 2) {
            canvas.tag(names.of(number), top, 0, height, colour_of(number));
            top += height;
        }
    }
}

}  // namespace dusknet

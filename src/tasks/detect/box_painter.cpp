#include "tasks/detect/box_painter.h"

#include <cmath>

namespace dusknet {
namespace {

constexpr Index label_margin = 2;

}  // namespace

BoxPainter::BoxPainter(Canvas& canvas) : canvas_(canvas), shape_(canvas.shape()) {
    constexpr Index pixels_for_each_step = 600;
    scale_ = 1 + std::max(shape_.height, shape_.width) / pixels_for_each_step;
}

void BoxPainter::outline(const Box& box, Colour colour, Stroke stroke) {
    const auto [rows, columns] = pixels_of(box);
    const Index thickness = stroke.thickness * scale_;
    const auto for_each_dash = [&](Range side, const auto& draw) {
        const Index dash = stroke.is_dashed ? 6 * scale_ : side.size();
        for (Index begin = side.begin; begin < side.end; begin += dash + 4 * scale_) {
            draw(Range{begin, std::min(begin + dash, side.end)});
        }
    };
    for_each_dash(columns, [&, rows = rows](Range dash) {
        canvas_.fill({rows.begin, rows.begin + thickness}, dash, colour);
        canvas_.fill({rows.end - thickness, rows.end}, dash, colour);
    });
    for_each_dash(rows, [&, columns = columns](Range dash) {
        canvas_.fill(dash, {columns.begin, columns.begin + thickness}, colour);
        canvas_.fill(dash, {columns.end - thickness, columns.end}, colour);
    });
}

void BoxPainter::paint(const Box& box, const SharedFigure& figure, Colour colour) {
    if (figure) {
        figure->draw(canvas_, colour, 2 * static_cast<double>(scale_));
    }
    if (!figure || !figure->replaces_box()) {
        outline(box, colour);
    }
}

void BoxPainter::label(const Box& box, const std::string& text, Colour colour) {
    const PixelArea highest = area_above(box, text);
    const Index bottom = pixels_of(box).rows.end;
    PixelArea area = highest;
    while (area.rows.end <= bottom && hides_a_label(area)) {
        area.rows = {area.rows.begin + scale_, area.rows.end + scale_};
    }
    write_label(area.rows.end <= bottom ? area : highest, text, colour);
}

void BoxPainter::label_if_room(const Box& box, const std::string& text, Colour colour) {
    const PixelArea area = area_above(box, text);
    const auto [rows, columns] = pixels_of(box);
    const bool dwarfs_box =
        area.columns.size() > 2 * columns.size() || area.rows.size() > rows.size();
    if (!dwarfs_box && std::ssize(labels_) < most_legible_labels && !hides_a_label(area)) {
        write_label(area, text, colour);
    }
}

PixelArea BoxPainter::pixels_of(const Box& box) const {
    const auto place = [](float fraction, Index length) {
        return std::lround(std::clamp(fraction, 0.0F, 1.0F) * static_cast<float>(length));
    };
    return {{place(box.top(), shape_.height), place(box.bottom(), shape_.height)},
            {place(box.left(), shape_.width), place(box.right(), shape_.width)}};
}

PixelArea BoxPainter::area_above(const Box& box, const std::string& text) const {
    const auto [rows, columns] = pixels_of(box);
    const Index width = (Canvas::text_width(text) + 2 * label_margin) * scale_;
    const Index height = Canvas::line_height * scale_;
    const Index left = std::max<Index>(std::min(columns.begin, shape_.width - width), 0);
    const Index top = std::max<Index>(rows.begin - height, 0);
    return {{top, top + height}, {left, left + width}};
}

bool BoxPainter::hides_a_label(const PixelArea& area) const {
    return std::ssize(labels_) <= most_legible_labels &&
           std::ranges::any_of(labels_, [&](const PixelArea& label) { return area.meets(label); });
}

void BoxPainter::write_label(const PixelArea& area, const std::string& text, Colour colour) {
    labels_.push_back(area);
    canvas_.fill(area.rows, area.columns, colour);
    canvas_.write(text, area.rows.begin + label_margin * scale_,
                  area.columns.begin + label_margin * scale_, scale_);
}

}  // namespace dusknet

#include "tasks/detect/box_painter.h"

#include <cmath>

namespace dusknet {

BoxPainter::BoxPainter(Canvas& canvas) : canvas_(canvas), shape_(canvas.shape()) {
    constexpr Index pixels_for_each_step = 900;
    scale_ = 1 + std::max(shape_.height, shape_.width) / pixels_for_each_step;
}

void BoxPainter::outline(const Box& box, Colour colour, Stroke stroke) {
    const auto [rows, columns] = pixels_of(box);
    const Index thickness = stroke.thickness * scale_;
    tops_.push_back({{rows.begin, rows.begin + rows.size() / 4}, columns});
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

void BoxPainter::label(const Box& box, const std::string& name, Colour colour,
                       const std::string& detail) {
    if (std::ssize(labels_) == most_legible_labels) {
        return;
    }
    const PixelArea area = pixels_of(box);
    const Index usual = canvas_.text_height();
    const Index least = std::max<Index>(2 * usual / 3, 11);
    const std::string whole = detail.empty() ? name : name + " " + detail;
    const std::array<std::pair<std::string, Index>, 3> forms{
        {{whole, usual}, {whole, least}, {name, least}}};
    for (const auto& form : forms) {
        const auto& [text, height] = form;
        const Index width = Canvas::tag_width(text, height);
        const bool is_last = &form == &forms.back();
        const bool dwarfs_box = 4 * width > (is_last ? 12 : 5) * area.columns.size();
        if (dwarfs_box && (!is_last || std::ssize(tops_) >= boxes_in_crowd)) {
            continue;
        }
        if (const std::optional<PixelArea> place = place_for_label(area, height, width)) {
            labels_.push_back(*place);
            canvas_.tag(text, place->rows.begin, place->columns.begin, height, colour);
            return;
        }
    }
}

PixelArea BoxPainter::pixels_of(const Box& box) const {
    const auto place = [](float fraction, Index length) {
        return std::lround(std::clamp(fraction, 0.0F, 1.0F) * static_cast<float>(length));
    };
    return {{place(box.top(), shape_.height), place(box.bottom(), shape_.height)},
            {place(box.left(), shape_.width), place(box.right(), shape_.width)}};
}

/// Above the box, within its foot, or below it.
std::optional<PixelArea> BoxPainter::place_for_label(const PixelArea& box, Index height,
                                                     Index width) const {
    const Index left = std::max<Index>(std::min(box.columns.begin, shape_.width - width), 0);
    std::optional<PixelArea> free;
    for (const Index wanted : {box.rows.begin - height, box.rows.end - height, box.rows.end}) {
        const Index top = std::max<Index>(std::min(wanted, shape_.height - height), 0);
        const PixelArea place{{top, top + height}, {left, left + width}};
        const auto is_hidden = [&](const PixelArea& other) {
            return place.meets(other);
        };
        if (std::ranges::any_of(labels_, is_hidden)) {
            continue;
        }
        if (std::ranges::none_of(tops_, is_hidden)) {
            return place;
        }
        free = free.value_or(place);
    }
    return free;
}

}  // namespace dusknet

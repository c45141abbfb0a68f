#include "image/canvas.h"

#include <cmath>

#include "image/lettering.h"
#include "image/resize.h"

namespace dusknet {

Index Canvas::text_width(const std::string& text, Index height) {
    return lettering_of(text, height)->width;
}

std::string Canvas::shortened_to(Index width, std::string text, Index height) {
    if (text_width(text, height) <= width) {
        return text;
    }
    const auto ends_within_letter = [&](size_t length) {
        return (text[length] & 0xc0) == 0x80;
    };
    size_t length = std::min<size_t>(text.size() - 1, 4 * width / std::max<Index>(height / 4, 1));
    while (length > 0 && (ends_within_letter(length) ||
                          text_width(text.substr(0, length) + "..", height) > width)) {
        --length;
    }
    return text.erase(length) + "..";
}

Colour colour_of(Index number) {
    constexpr double golden_angle = 2.39996;
    constexpr double third_of_a_turn = 2.09440;
    const auto level = [&](int channel) {
        return static_cast<std::uint8_t>(
            170 +
            85 * std::cos(golden_angle * static_cast<double>(number) - third_of_a_turn * channel));
    };
    return {level(0), level(1), level(2)};
}

Canvas::Canvas(Index height, Index width, Colour background)
    : shape_{3, height, width}, pixels_(shape_.size()) {
    fill({0, height}, {0, width}, background);
}

Canvas Canvas::resized(const ImageView& image, Index height, Index width) {
    const Shape shape{3, height, width};
    std::vector<float> levels(shape.size());
    fit_image(image, shape, Resize::stretch, levels.data(), ResizeFilter::antialiased);
    return Canvas(ImageView::interleaved(shape, to_pixels(levels).data()));
}

Shape Canvas::shape_with_side(Index side, const Shape& image) {
    const Index own = std::max(image.height, image.width);
    return {3, divide_up(image.height * side, own), divide_up(image.width * side, own)};
}

Canvas Canvas::with_side(Index side, const ImageView& image) {
    const Shape shape = shape_with_side(side, image.shape);
    return shape == image.shape && !image.is_deep ? Canvas(image)
                                                  : resized(image, shape.height, shape.width);
}

Canvas Canvas::side_by_side(const Canvas& left, const Canvas& right) {
    const Index offset = left.shape_.width + 4;
    Canvas both(std::max(left.shape_.height, right.shape_.height), offset + right.shape_.width,
                {255, 255, 255});
    both.paste(left, 0, 0);
    both.paste(right, 0, offset);
    return both;
}

void Canvas::fill(Range rows, Range columns, Colour colour) {
    for (Index y = std::max<Index>(rows.begin, 0); y < std::min(rows.end, shape_.height); ++y) {
        for (Index x = std::max<Index>(columns.begin, 0); x < std::min(columns.end, shape_.width);
             ++x) {
            std::copy(colour.begin(), colour.end(), &pixels_[offset_of(shape_, {0, y, x})]);
        }
    }
}

void Canvas::line(Vertex from, Vertex to, double thickness, Colour colour) {
    const double radius = thickness / 2;
    const auto near = [&](double a, double b, Index side) {
        const auto within = [&](double place) {
            return static_cast<Index>(std::clamp(place, 0.0, static_cast<double>(side)));
        };
        return Range{within(std::min(a, b) - radius), within(std::max(a, b) + radius + 1)};
    };
    const Range rows = near(from.y, to.y, shape_.height);
    for (Index y = rows.begin; y < rows.end; ++y) {
        const double middle = static_cast<double>(y) + 0.5;
        const auto x_at = [&](double level, double if_flat) {
            const double share = to.y == from.y ? if_flat : (level - from.y) / (to.y - from.y);
            return std::lerp(from.x, to.x, std::clamp(share, 0.0, 1.0));
        };
        const Range columns =
            near(x_at(middle - radius, 0), x_at(middle + radius, 1), shape_.width);
        for (Index x = columns.begin; x < columns.end; ++x) {
            if (squared_distance_to_line({static_cast<double>(x) + 0.5, middle}, from, to) <=
                radius * radius) {
                fill({y, y + 1}, {x, x + 1}, colour);
            }
        }
    }
}

void Canvas::tint(Index y, Range columns, Colour colour) {
    std::uint8_t* level = pixels_.data() + offset_of(shape_, {0, y, columns.begin});
    for (Index x = columns.begin; x < columns.end; ++x) {
        for (const std::uint8_t wanted : colour) {
            *level = static_cast<std::uint8_t>((*level + wanted) / 2);
            ++level;
        }
    }
}

void Canvas::dim(float factor) {
    for (std::uint8_t& level : pixels_) {
        level = static_cast<std::uint8_t>(factor * static_cast<float>(level));
    }
}

void Canvas::paste(const Canvas& other, Index top, Index left) {
    for (Index y = 0; y < other.shape_.height; ++y) {
        for (Index x = 0; x < other.shape_.width; ++x) {
            const std::uint8_t* pixel = &other.pixels_[offset_of(other.shape_, {0, y, x})];
            fill({top + y, top + y + 1}, {left + x, left + x + 1}, {pixel[0], pixel[1], pixel[2]});
        }
    }
}

Index Canvas::text_height() const {
    return std::max<Index>(std::max(shape_.height, shape_.width) / 48, 13);
}

void Canvas::write(const std::string& text, Index top, Index left, Index height, Colour colour) {
    const std::shared_ptr<const Lettering> line = lettering_of(text, height);
    for (Index y = std::max<Index>(-top, 0); y < std::min(height, shape_.height - top); ++y) {
        for (Index x = std::max<Index>(-left, 0); x < std::min(line->width, shape_.width - left);
             ++x) {
            const int ink = line->ink[y * line->width + x];
            std::uint8_t* level = &pixels_[offset_of(shape_, {0, top + y, left + x})];
            for (const std::uint8_t wanted : colour) {
                *level = static_cast<std::uint8_t>(*level + (wanted - *level) * ink / 255);
                ++level;
            }
        }
    }
}

void Canvas::tag(const std::string& text, Index top, Index left, Index height, Colour colour) {
    fill({top, top + height}, {left, left + tag_width(text, height)}, colour);
    write(text, top, left + height / 5, height);
}

}  // namespace dusknet

#include "image/canvas.h"

#include <stb_easy_font.h>

#include <cmath>

#include "image/resize.h"

namespace dusknet {

Index Canvas::text_width(std::string text) {
    return stb_easy_font_width(text.data());
}

std::string Canvas::shortened_to(Index width, std::string text) {
    if (text_width(text) <= width) {
        return text;
    }
    while (!text.empty() && text_width(text + "..") > width) {
        text.pop_back();
    }
    return text + "..";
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

/// The font gives each stroke as a rectangle: four corners of x, y, z and a colour, clockwise.
void Canvas::write(std::string text, Index top, Index left, Index scale, Colour colour) {
    using Stroke = std::array<std::array<float, 4>, 4>;
    constexpr size_t most_strokes_in_letter = 16;
    std::vector<Stroke> strokes(most_strokes_in_letter * text.size());
    strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                       static_cast<int>(strokes.size() * sizeof(Stroke))));
    for (const Stroke& stroke : strokes) {
        const auto along = [&](int axis, Index origin) {
            return Range{origin + std::lround(stroke[0][axis]) * scale,
                         origin + std::lround(stroke[2][axis]) * scale};
        };
        fill(along(1, top), along(0, left), colour);
    }
}

std::string drawable_text(std::string_view text) {
    std::string drawable;
    for (const char byte : text) {
        const bool continues_letter = (byte & 0xc0) == 0x80;  // in UTF-8
        if (!continues_letter) {
            drawable += byte >= ' ' && byte <= '~' ? byte : '?';
        }
    }
    return drawable;
}

}  // namespace dusknet

#include "predict/drawing.h"

#include <stb_easy_font.h>

#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/image/image.h"

namespace dusknet {
namespace {

using Colour = std::array<std::uint8_t, 3>;

constexpr Index line_height = 12;  // of the font

/// Light enough for black text. Neighbouring classes get hues far apart.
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

/// The font has only ASCII.
bool can_be_written(std::string_view text) {
    return std::all_of(text.begin(), text.end(),
                       [](char byte) { return byte >= ' ' && byte <= '~'; });
}

class Canvas {
public:
    explicit Canvas(const ImageView& image)
        : shape_(image.shape), pixels_(image.interleaved_copy()) {}

    ImageView view() const {
        return ImageView::interleaved(shape_, pixels_.data());
    }

    void outline(const Box& box, Colour colour) {
        const auto [rows, columns] = pixels_of(box);
        const Index thickness = 2 * scale();
        fill({rows.begin, rows.begin + thickness}, columns, colour);
        fill({rows.end - thickness, rows.end}, columns, colour);
        fill(rows, {columns.begin, columns.begin + thickness}, colour);
        fill(rows, {columns.end - thickness, columns.end}, colour);
    }

    /// On the box's top edge, and moved into the image and off other labels where it must be.
    void label(const Box& box, std::string text, Colour colour) {
        constexpr Index margin = 2;
        const auto [rows, columns] = pixels_of(box);
        const Index width = (stb_easy_font_width(text.data()) + 2 * margin) * scale();
        const Index height = line_height * scale();
        const Index left = std::max<Index>(std::min(columns.begin, shape_.width - width), 0);
        const Index highest = std::max<Index>(rows.begin - height, 0);
        Index top = highest;
        while (top + height <= rows.end &&
               hides_a_label({top, top + height}, {left, left + width})) {
            top += scale();
        }
        top = top + height <= rows.end ? top : highest;
        labels_.emplace_back(Range{top, top + height}, Range{left, left + width});
        fill({top, top + height}, {left, left + width}, colour);
        write(std::move(text), top + margin * scale(), left + margin * scale());
    }

private:
    bool hides_a_label(Range rows, Range columns) const {
        const auto meet = [](Range a, Range b) {
            return a.begin < b.end && b.begin < a.end;
        };
        constexpr Index most_to_avoid = 100;  // more cannot be read anyway
        return std::ssize(labels_) <= most_to_avoid &&
               std::any_of(labels_.begin(), labels_.end(), [&](const auto& label) {
                   return meet(rows, label.first) && meet(columns, label.second);
               });
    }

    /// Lines and letters grow with the image.
    Index scale() const {
        constexpr Index pixels_for_each_step = 600;
        return 1 + std::max(shape_.height, shape_.width) / pixels_for_each_step;
    }

    std::pair<Range, Range> pixels_of(const Box& box) const {
        const auto place = [](float fraction, Index length) {
            return std::lround(std::clamp(fraction, 0.0F, 1.0F) * static_cast<float>(length));
        };
        return {{place(box.top(), shape_.height), place(box.bottom(), shape_.height)},
                {place(box.left(), shape_.width), place(box.right(), shape_.width)}};
    }

    void fill(Range rows, Range columns, Colour colour) {
        for (Index y = std::max<Index>(rows.begin, 0); y < std::min(rows.end, shape_.height); ++y) {
            for (Index x = std::max<Index>(columns.begin, 0);
                 x < std::min(columns.end, shape_.width); ++x) {
                std::copy(colour.begin(), colour.end(), &pixels_[offset_of(shape_, {0, y, x})]);
            }
        }
    }

    /// The font gives each stroke as a rectangle: four corners of x, y, z and a colour, clockwise.
    void write(std::string text, Index top, Index left) {
        using Stroke = std::array<std::array<float, 4>, 4>;
        constexpr size_t most_strokes_in_letter = 16;
        std::vector<Stroke> strokes(most_strokes_in_letter * text.size());
        strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                           static_cast<int>(strokes.size() * sizeof(Stroke))));
        for (const Stroke& stroke : strokes) {
            const auto along = [&](int axis, Index origin) {
                return Range{origin + std::lround(stroke[0][axis]) * scale(),
                             origin + std::lround(stroke[2][axis]) * scale()};
            };
            fill(along(1, top), along(0, left), {0, 0, 0});
        }
    }

    Shape shape_;
    std::vector<std::uint8_t> pixels_;
    std::vector<std::pair<Range, Range>> labels_;  // rows and columns
};

}  // namespace

void draw_detections(const std::string& source, const std::vector<Detection>& detections,
                     const ClassNames& names, const std::string& target) {
    Canvas canvas(load_image(source, 3).view);
    // The likeliest come last, and so lie on top.
    const std::vector<Detection> rising(detections.rbegin(), detections.rend());
    for (const Detection& found : rising) {
        canvas.outline(found.box, colour_of(found.number));
    }
    for (const auto& [number, probability, box] : rising) {
        const std::string name = names.of(number);
        const std::string shown = can_be_written(name) ? name : fmt::format("class {}", number);
        canvas.label(box, fmt::format("{} {:.0f}%", shown, 100 * probability), colour_of(number));
    }
    save_image(canvas.view(), target);
}

std::vector<std::string> name_drawings(const std::vector<std::string>& images,
                                       const std::string& folder) {
    const auto real_path = [](const std::string& path) {
        std::error_code missing;
        return std::filesystem::canonical(path, missing).string();
    };
    std::set<std::string> originals;
    std::transform(images.begin(), images.end(), std::inserter(originals, originals.end()),
                   real_path);

    // In lower case, since some file systems ignore it.
    std::map<std::string, Index> uses;
    std::vector<std::string> paths;
    for (const std::string& image : images) {
        const std::string_view extension = is_named_as_jpeg(image) ? ".jpg" : ".png";
        std::string name = fmt::format("{}{}", stem_of(image), extension);
        for (Index use = 0; (use = ++uses[lower_case(name)]) > 1;) {
            name = fmt::format("{}-{}{}", stem_of(name), use, extension);
        }
        paths.push_back(join_path(folder, name));
        if (is_file(paths.back()) && originals.contains(real_path(paths.back()))) {
            fail(
                "a drawing would replace the image {}; choose a folder that holds none of the "
                "images",
                paths.back());
        }
    }
    return paths;
}

}  // namespace dusknet

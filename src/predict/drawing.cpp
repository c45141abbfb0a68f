#include "predict/drawing.h"

#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "predict/canvas.h"

namespace dusknet {
namespace {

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

/// Draws boxes and their labels.
class BoxPainter {
public:
    explicit BoxPainter(Canvas& canvas) : canvas_(canvas), shape_(canvas.shape()) {}

    void outline(const Box& box, Colour colour) {
        const auto [rows, columns] = pixels_of(box);
        const Index thickness = 2 * scale();
        canvas_.fill({rows.begin, rows.begin + thickness}, columns, colour);
        canvas_.fill({rows.end - thickness, rows.end}, columns, colour);
        canvas_.fill(rows, {columns.begin, columns.begin + thickness}, colour);
        canvas_.fill(rows, {columns.end - thickness, columns.end}, colour);
    }

    /// On the box's top edge, and moved into the image and off other labels where it must be.
    void label(const Box& box, std::string text, Colour colour) {
        constexpr Index margin = 2;
        const auto [rows, columns] = pixels_of(box);
        const Index width = (Canvas::text_width(text) + 2 * margin) * scale();
        const Index height = Canvas::line_height * scale();
        const Index left = std::max<Index>(std::min(columns.begin, shape_.width - width), 0);
        const Index highest = std::max<Index>(rows.begin - height, 0);
        Index top = highest;
        while (top + height <= rows.end &&
               hides_a_label({top, top + height}, {left, left + width})) {
            top += scale();
        }
        top = top + height <= rows.end ? top : highest;
        labels_.emplace_back(Range{top, top + height}, Range{left, left + width});
        canvas_.fill({top, top + height}, {left, left + width}, colour);
        canvas_.write(std::move(text), top + margin * scale(), left + margin * scale(), scale());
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

    Canvas& canvas_;
    Shape shape_;
    std::vector<std::pair<Range, Range>> labels_;  // rows and columns
};

}  // namespace

void draw_detections(const std::string& source, const std::vector<Detection>& detections,
                     const ClassNames& names, const std::string& target) {
    Canvas canvas(load_image(source, 3).view);
    BoxPainter painter(canvas);
    // The likeliest come last, and so lie on top.
    const std::vector<Detection> rising(detections.rbegin(), detections.rend());
    for (const Detection& found : rising) {
        painter.outline(found.box, colour_of(found.number));
    }
    for (const auto& [number, probability, box] : rising) {
        const std::string shown = drawable_name(names, number);
        painter.label(box, fmt::format("{} {:.0f}%", shown, 100 * probability), colour_of(number));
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

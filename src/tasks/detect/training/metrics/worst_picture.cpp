#include <fmt/format.h>

#include "base/paths.h"
#include "tasks/detect/box_painter.h"
#include "tasks/detect/training/metrics/worst_images.h"
#include "tasks/training/worst_sheet.h"

namespace dusknet {
namespace {

using namespace worst_sheet;

/// True boxes are dashed and found ones are solid. Mistakes are thicker, and in warm colours.
struct BoxStyle {
    const char* meaning;
    Colour colour;
    BoxPainter::Stroke stroke;
};

constexpr BoxStyle found_style{"true box, found", {255, 255, 255}, {1, true}};
constexpr BoxStyle missed_style{"true box, missed", {255, 214, 0}, {3, true}};
constexpr BoxStyle right_style{"right detection", {0, 190, 255}, {2, false}};
constexpr BoxStyle false_style{"false detection", {255, 84, 84}, {3, false}};

void draw_box_key(Canvas& sheet, Index top) {
    Index left = photo_gap;
    for (const BoxStyle& style : {found_style, missed_style, right_style, false_style}) {
        Canvas swatch(16, 36, backdrop);
        BoxPainter(swatch).outline({0.5F, 0.5F, 1, 1}, style.colour, style.stroke);
        sheet.paste(swatch, top, left);
        left += swatch.shape().width + photo_gap;
        sheet.write(style.meaning, top - 4, left, text_height, lettering);
        left += Canvas::text_width(style.meaning, text_height) + 3 * photo_gap;
    }
}

/// Only the mistakes are labelled.
void draw_verdicts(Canvas& photo, const ScoredImage& image, const ClassNames& names, Vertex scale) {
    const auto draw_figures = [&](const std::vector<Detection>& detections, const BoxStyle& style) {
        for (const Detection& one : detections) {
            if (one.figure) {
                one.figure->scaled(scale, {0, 0})->draw(photo, style.colour, 2);
            }
        }
    };
    draw_figures(image.true_positives, right_style);
    draw_figures(image.false_positives, false_style);
    BoxPainter painter(photo);
    const auto outline = [&](const auto& items, const BoxStyle& style) {
        for (const auto& item : items) {
            painter.outline(item.box, style.colour, style.stroke);
        }
    };
    outline(image.found, found_style);
    outline(image.true_positives, right_style);
    outline(image.false_positives, false_style);
    outline(image.missed, missed_style);
    for (const LabelledBox& object : image.missed) {
        painter.label(object.box, names.of(object.number), missed_style.colour);
    }
    for (const Detection& one : image.false_positives) {
        painter.label(one.box, names.of(one.number), false_style.colour,
                      fmt::format("{:.0f}%", 100 * one.probability));
    }
}

/// The photo with its boxes, below its file's name and the counts of its mistakes.
Canvas draw_scored_image(const ScoredImage& image, const Samples& samples,
                         const ClassNames& names) {
    const std::string file = samples.file_of(image.sample);
    const Canvas photo = with_verdicts(load_photo(file), image, samples, names);
    const std::string name(file_name_of(file));
    const std::string counts = fmt::format("{} missed, {} false, {} right", image.missed.size(),
                                           image.false_positives.size(), image.found.size());
    Canvas tile(2 * text_height + photo.shape().height, photo_side, backdrop);
    tile.write(Canvas::shortened_to(photo_side, name, text_height), 0, 0, text_height, lettering);
    tile.write(counts, text_height, 0, text_height, {165, 165, 170});
    tile.paste(photo, 2 * text_height, 0);
    return tile;
}

}  // namespace

Canvas with_verdicts(Canvas photo, const ScoredImage& image, const Samples& samples,
                     const ClassNames& names) {
    const Shape whole = samples.image_shape(image.sample);
    photo.dim(0.62F);  // so that the lines show on a bright one
    const auto scale = [&](Index Shape::*side) {
        return static_cast<double>(photo.shape().*side) / static_cast<double>(whole.*side);
    };
    draw_verdicts(photo, image, names, {scale(&Shape::width), scale(&Shape::height)});
    return photo;
}

void save_worst_picture(const WorstImages& worst, const Samples& samples, const ClassNames& names,
                        const std::string& path) {
    protect_samples_from(path, samples);
    const Index count = std::ssize(worst.images());
    const Index columns = count > 4 ? 3 : 2;  // the key needs two
    std::vector<Canvas> tiles;
    std::vector<Index> row_tops{2 * text_height + 3 * photo_gap};  // and then the sheet's height
    for (Index i = 0; i < count; ++i) {
        const ScoredImage& image = worst.images()[i];
        tiles.push_back(draw_scored_image(image, samples, names));
        const Index row = i / columns;
        row_tops.resize(row + 2);
        row_tops.back() =
            std::max(row_tops.back(), row_tops[row] + tiles[i].shape().height + 2 * photo_gap);
    }

    constexpr Index column_width = photo_side + photo_gap;
    Canvas sheet(row_tops.back(), photo_gap + columns * column_width, backdrop);
    const char* title = count > 0 ? "The images with the most mistakes" : "No image has a mistake";
    sheet.write(
        fmt::format("{}, counting detections above probability {}", title, worst.threshold()),
        photo_gap, photo_gap, text_height, lettering);
    draw_box_key(sheet, text_height + 3 * photo_gap / 2);
    for (Index i = 0; i < count; ++i) {
        sheet.paste(tiles[i], row_tops[i / columns], photo_gap + i % columns * column_width);
    }
    save_drawing(sheet.view(), path);
}

}  // namespace dusknet

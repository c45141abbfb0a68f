#include <fmt/format.h>

#include "data/formats/set_files.h"
#include "tasks/segment/segmentation.h"
#include "tasks/segment/training/mask_labels.h"
#include "tasks/segment/training/pixel_scores.h"
#include "tasks/training/worst_sheet.h"

namespace dusknet {
namespace {

Canvas with_mistakes(Canvas photo, const Mask& truth, const Mask& found) {
    const Shape own = truth.shape();
    const Shape shown = photo.shape();
    const auto scaled = [](Range pixels, Index from, Index to) {
        return Range{pixels.begin * to / from, divide_up(pixels.end * to, from)};
    };
    photo.dim(0.5F);
    compare_masks(truth, found, [&](Index y, Range columns, Index is, Index seems) {
        if (is != seems) {
            photo.fill(scaled({y, y + 1}, own.height, shown.height),
                       scaled(columns, own.width, shown.width), {255, 84, 84});
        }
    });
    return photo;
}

}  // namespace

Canvas with_mask(Canvas photo, const Mask& mask, const ClassNames& names, Index classes) {
    Segmentation(mask, classes, std::nullopt).draw(photo, names);
    return photo;
}

void save_worst_masks(const std::vector<PixelScores::WorstMask>& worst, const Samples& samples,
                      const ClassNames& names, Index classes, const std::string& path) {
    using namespace worst_sheet;
    constexpr Index column_width = photo_side + photo_gap;
    constexpr Index row_margin = text_height + photo_gap;
    protect_samples_from(path, samples);
    const std::vector<Canvas> photos = transformed(
        worst, [&](const auto& one) { return load_photo(samples.file_of(one.sample)); });
    Index top = 2 * photo_gap + text_height;
    Canvas sheet(
        top + sum_of(photos, [](const Canvas& one) { return one.shape().height + row_margin; }),
        photo_gap + 3 * column_width, backdrop);
    for (Index column = 0;
         const char* heading : {"True classes", "Found classes", "Wrong pixels"}) {
        sheet.write(heading, photo_gap, photo_gap + column++ * column_width, text_height,
                    lettering);
    }
    for (size_t i = 0; i < worst.size(); ++i) {
        const Mask& truth = mask_of(samples, worst[i].sample);
        sheet.write(fmt::format("{}: {:.1f}% wrong", file_name_of(samples.file_of(worst[i].sample)),
                                100 * worst[i].wrong),
                    top, photo_gap, text_height, lettering);
        for (Index column = 0;
             const Canvas& picture : {with_mask(photos[i], truth, names, classes),
                                      with_mask(photos[i], worst[i].found, names, classes),
                                      with_mistakes(photos[i], truth, worst[i].found)}) {
            sheet.paste(picture, top + text_height, photo_gap + column++ * column_width);
        }
        top += photos[i].shape().height + row_margin;
    }
    save_drawing(sheet.view(), path);
}

}  // namespace dusknet

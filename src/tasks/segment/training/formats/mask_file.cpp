#include "tasks/segment/training/formats/mask_file.h"

#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "image/codecs/image_formats.h"

namespace dusknet {
namespace {

/// A deep mask holds the numbers themselves, or has the greatest level for white.
Index colour_in_mask(const ImageView& image, Index y, Index x, const std::string& path) {
    Index colour = 0;
    for (Index c = 0; c < image.shape.channels; ++c) {
        const std::uint8_t* place = image.place_of(y, x, c);
        const float level = image.is_deep ? level_at<float>(place) : *place;
        if (!(level >= 0 && level == std::floor(level) && level < MaskFile::large_number)) {
            fail("{} holds {}, but a mask's classes are whole numbers from 0 to 254", path, level);
        }
        if (level > 255 && level != 65'535) {
            return MaskFile::large_number + static_cast<Index>(level);
        }
        colour = colour << 8 | std::min<Index>(static_cast<Index>(level), 255);
    }
    return colour;
}

Mask values_in(const ImageView& image, const std::string& path) {
    const Index bytes = image.shape.channels * image.channel_stride;
    Mask mask(image.shape.width);
    for (Index y = 0; y < image.shape.height; ++y) {
        for (Index x = 0; x < image.shape.width;) {
            const Index colour = colour_in_mask(image, y, x, path);
            const std::uint8_t* first = image.place_of(y, x, 0);
            while (++x < image.shape.width &&
                   std::equal(first, first + bytes, image.place_of(y, x, 0))) {
            }
            mask.extend(x, colour);
        }
    }
    return mask;
}

bool is_solid_around(const Mask& mask, Index y, const Mask::Run& run) {
    constexpr Index reach = 2;
    const Index x = (run.columns.begin + run.columns.end) / 2;
    if (run.columns.size() <= 2 * reach || y < reach || y + reach >= mask.shape().height) {
        return false;
    }
    for (Index row = y - reach; row <= y + reach; ++row) {
        const auto [columns, value] = mask.run_at(row, x);
        if (value != run.value || columns.begin > x - reach || columns.end <= x + reach) {
            return false;
        }
    }
    return true;
}

/// Takes "road,128,64,128", "128 64 128 road", CVAT's "road:128,64,128::" and Roboflow's "1, road".
}  // namespace

MaskFile::MaskFile(const std::string& file) : path(file) {
    const std::string bytes = read_file(path, most_image_bytes);
    const std::optional<IndexedPng> indexed = split_off_palette(path, bytes);
    const Image image = load_unscaled({path, indexed ? indexed->places : bytes}, indexed ? 1 : 3);
    is_lossy =
        format_by_content(bytes) != nullptr && format_by_content(bytes)->decode == decode_jpeg;
    values = values_in(image.view, path);
    for (size_t i = 0; indexed && i < indexed->palette.size(); i += 3) {
        const std::uint8_t* levels = as_unsigned(indexed->palette) + i;
        palette.push_back(levels[0] << 16 | levels[1] << 8 | levels[2]);
    }
    values.for_each_run([&](Index y, const Mask::Run& run) {
        Use& use = uses[run.value];
        use.pixels += run.columns.size();
        use.is_solid = use.is_solid || is_solid_around(values, y, run);
    });
}

void MaskFile::take_colours(const std::vector<Index>& colours) {
    values = values.changed([&](Index place) { return colours[place]; });
    for (const auto& [place, use] : std::exchange(uses, {})) {
        Use& merged = uses[colours[place]];
        merged = {merged.pixels + use.pixels, merged.is_solid || use.is_solid};
    }
    palette.clear();
}

}  // namespace dusknet

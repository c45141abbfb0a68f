#include "api/given_pixels.h"

#include <fmt/format.h>

#include "api/boundary.h"
#include "image/decoded.h"
#include "image/levels.h"
#include "image/resize.h"

namespace dusknet {
namespace {

constexpr int level_flags = DUSKNET_UINT16_LEVELS | DUSKNET_FLOAT_LEVELS;

bool has_bytes(const ImageView& view) {
    return view.channel_stride == 1;
}

/// The channel stride is the size of a level, which tells their type.
ImageView checked_view(const dusknet_image& image) {
    require(image.pixels != nullptr, "the image or its pixels are null");
    const int flags = image.channels & level_flags;
    const Index channels = image.channels - flags;
    require(image.width > 0 && image.height > 0 && channels > 0 &&
                channels < DUSKNET_UINT16_LEVELS && flags != level_flags,
            "an image needs a positive width, height and number of channels");
    const Index level = flags == 0 ? 1 : (flags == DUSKNET_UINT16_LEVELS ? 2 : 4);
    const Index row = image.width * channels * level;
    const Index stride = image.row_bytes == 0 ? row : static_cast<Index>(image.row_bytes);
    require(stride >= row, "row_bytes is less than the image's width times its channels");
    return {{channels, image.height, image.width}, image.pixels, stride, channels * level, level};
}

/// Copies 16-bit levels or floats, without scaling them.
Decoded copy_levels(const ImageView& view) {
    const bool has_floats = view.channel_stride == sizeof(float);
    Decoded copy = blank_deep_image(view.shape, has_floats ? 1 : 65'535);
    for (Index y = 0; y < view.shape.height; ++y) {
        for (Index i = 0; i < view.shape.width * view.shape.channels; ++i) {
            const std::uint8_t* place = view.place_of(y, 0, i);
            copy.row<float>(y)[i] =
                has_floats ? level_at<float>(place) : level_at<std::uint16_t>(place);
        }
    }
    return copy;
}

/// For a network without `levels`, as if they came from a file.
Decoded narrow_levels(const Decoded& deep) {
    const std::span<const float> levels(deep.row<float>(0), deep.shape.size());
    Decoded bytes = blank_image(deep.shape);
    if (deep.white != 1) {
        std::ranges::transform(levels, bytes.row(0),
                               [](float level) { return static_cast<int>(level) >> 8; });
        return bytes;
    }
    constexpr float slack = 0.5F / 255;
    if (!std::ranges::all_of(levels,
                             [](float level) { return level >= -slack && level <= 1 + slack; })) {
        const auto [least, most] = std::ranges::minmax(levels);
        const std::string rule = fmt::format(
            "an image of floats must run from 0 to 1, but this runs from {:g} to {:g}, and the "
            "network has no levels=LOW,HIGH",
            least, most);
        require(false, rule.c_str());
    }
    std::ranges::transform(levels, bytes.row(0), to_byte);
    return bytes;
}

}  // namespace

Image image_of(const dusknet_image& given, const InputSpec& input) {
    const ImageView view = checked_view(given);
    const Index stored = view.shape.channels;
    const Index wanted = input.shape.channels;
    const bool are_colours = std::max(stored, wanted) <= most_colour_channels;
    if (!are_colours && stored != wanted) {
        const std::string rule = fmt::format(
            "an image of height {} and width {} has {} channels, but the network has channels={}; "
            "channels come last, and several images go in a list",
            view.shape.height, view.shape.width, stored, wanted);
        require(false, rule.c_str());
    }
    if (!has_bytes(view) && !input.levels.empty()) {
        Decoded deep = copy_levels(view);
        convert_channels(deep, wanted);
        Image image = turn_upright(std::move(deep));
        scale_levels(image, input.levels);
        return image;
    }
    Image image =
        has_bytes(view) ? Image::borrowing(view) : turn_upright(narrow_levels(copy_levels(view)));
    image.view.shape.channels -= stored % 2 == 0 && stored != wanted ? 1 : 0;
    return image;
}

Image picture_of(const dusknet_image& given) {
    const ImageView view = checked_view(given);
    Image image = has_bytes(view) ? Image::borrowing(view) : turn_upright(copy_levels(view));
    image.view.shape.channels = view.shape.channels >= 3 ? 3 : 1;
    return to_picture(std::move(image));
}

}  // namespace dusknet

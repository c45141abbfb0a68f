#include "convert/onnx/pixel_range.h"

#include <fmt/format.h>

#include <cmath>

#include "convert/draft/fusion.h"
#include "onnx/schema.h"

namespace dusknet {
namespace {

/// The values that stand for black and white.
struct PixelRange {
    float black;
    float white;
};

constexpr PixelRange range_of_bytes{0, 255};

std::optional<PixelRange> range_of_type(Index type, bool is_image) {
    if (type == onnx::uint8) {
        return range_of_bytes;
    }
    static const std::map<Index, PixelRange> of_images{{onnx::int8, {-128, 127}},
                                                       {onnx::uint16, {0, 65535}},
                                                       {onnx::int32, range_of_bytes},
                                                       {onnx::int64, range_of_bytes}};
    return is_image && of_images.contains(type) ? std::optional(of_images.at(type)) : std::nullopt;
}

/// Whether a fused draft begins by dividing its input by a large number, such as 255, or by
/// subtracting one, such as Caffe's mean of 104. Pixels from 0 to 1 would then all look alike.
bool begins_by_scaling_bytes(const Draft& draft) {
    constexpr float large = 32;
    if (draft.layers.empty() || !draft.layers[0].is_affine()) {
        return false;
    }
    const DraftLayer& first = draft.layers[0];
    return std::ranges::equal(first.normalization->scales, first.biases,
                              [](float scale, float shift) {
                                  return std::abs(scale) * large < std::max(1.0F, std::abs(shift));
                              });
}

void set_pixel_range(PixelRange range, const std::string& origin, SourceModel& source) {
    const float span = range.white - range.black;
    source.preprocessing["mean"] = {fmt::format("{}", std::abs(range.black) / span), origin};
    source.preprocessing["std"] = {fmt::format("{}", 1 / span), origin};
    source.notes.push_back(fmt::format("The graph takes pixels from {} to {}, which std gives it.",
                                       range.black, range.white));
}

}  // namespace

void settle_pixel_range(const onnx::GraphInput& input, SourceModel& source) {
    const bool is_image = source.draft.input.pixels() > 1;
    if (const std::optional<PixelRange> range = range_of_type(input.type, is_image)) {
        set_pixel_range(*range, "the type of the graph's input", source);
        source.takes_integers = true;
        return;
    }
    fuse_layers(source.draft);
    if (is_image && begins_by_scaling_bytes(source.draft)) {
        set_pixel_range(range_of_bytes, "the graph's own scaling", source);
    }
}

}  // namespace dusknet

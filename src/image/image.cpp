#include "image/image.h"

namespace dusknet {
namespace {

template <class Level>
std::vector<std::uint8_t> interleave(const ImageView view) {
    std::vector<std::uint8_t> pixels(view.shape.size() * sizeof(Level));
    std::uint8_t* to = pixels.data();
    for (Index y = 0; y < view.shape.height; ++y) {
        for (Index x = 0; x < view.shape.width; ++x) {
            for (Index c = 0; c < view.shape.channels; ++c, to += sizeof(Level)) {
                std::memcpy(to, view.place_of(y, x, c), sizeof(Level));
            }
        }
    }
    return pixels;
}

}  // namespace

std::vector<std::uint8_t> ImageView::interleaved_copy(std::vector<std::uint8_t> pixels) const {
    if (!has_packed_rows()) {
        return is_deep ? interleave<float>(*this) : interleave<std::uint8_t>(*this);
    }
    pixels.clear();
    pixels.reserve(shape.size());
    for (Index y = 0; y < shape.height; ++y) {
        pixels.insert(pixels.end(), place_of(y, 0, 0), place_of(y, shape.width, 0));
    }
    return pixels;
}

}  // namespace dusknet

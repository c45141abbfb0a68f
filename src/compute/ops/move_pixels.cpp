#include "compute/ops/move_pixels.h"

#include "compute/launch/kernel.h"

namespace dusknet {
namespace {

struct MovePixels {
    int height;
    int width;
    int channels;
    int shift;
    bool mirrors;
    const float* x;
    float* y;

    DUSKNET_PORTABLE static int reflected(int place, int length) {
        return place < 0 ? -place : (place >= length ? 2 * (length - 1) - place : place);
    }

    /// A row is one of an image's, and a column is a pixel.
    DUSKNET_PORTABLE void operator()(Index row, Index column) const {
        const int own = static_cast<int>(row) % height;
        const int across = static_cast<int>(mirrors ? width - 1 - column : column);
        const Index from =
            (row - own + reflected(own - shift, height)) * width + reflected(across - shift, width);
        for (int c = 0; c < channels; ++c) {
            y[(row * width + column) * channels + c] = x[from * channels + c];
        }
    }
};

}  // namespace

void move_pixels(Index batch, const Shape& shape, Index shift, bool mirrors, Span x, Span y) {
    for_each_cell(y.device(), batch * shape.height, shape.width,
                  MovePixels{static_cast<int>(shape.height), static_cast<int>(shape.width),
                             static_cast<int>(shape.channels), static_cast<int>(shift), mirrors,
                             x.read(), y.overwrite()});
}

}  // namespace dusknet

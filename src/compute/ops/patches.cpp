#include "compute/ops/patches.h"

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

struct OverlapPatches {
    PatchLayout layout;
    const float* patches;
    float* image;
    PixelGrid pixels{layout.image};
    Divisor stride_y{layout.window.y.stride};
    Divisor stride_x{layout.window.x.stride};

    DUSKNET_PORTABLE void operator()(Index pixel, Range channels) const {
        const auto [sample, y, x] = pixels.place_of(pixel);
        const Window& window = layout.window;
        const Shape& grid = layout.grid;
        float* sums = image + pixel * layout.image.channels;
        for (Index c = channels.begin; c < channels.end; ++c) {
            sums[c] = 0;
        }
        // The last patch that covers the pixel, and the pixel's cell in it.
        const auto [last_row, top] = stride_y.divide(y + window.y.padding);
        const auto [last_column, left] = stride_x.divide(x + window.x.padding);
        for (Index row = last_row, down = top; row >= 0 && down < window.y.size;
             --row, down += window.y.stride) {
            for (Index column = last_column, across = left; column >= 0 && across < window.x.size;
                 --column, across += window.x.stride) {
                if (row >= grid.height || column >= grid.width) {
                    continue;
                }
                const Index patch = (sample * grid.height + row) * grid.width + column;
                const Index cell = patch * window.cells() + down * window.x.size + across;
                for (Index c = channels.begin; c < channels.end; ++c) {
                    sums[c] += patches[cell * layout.image.channels + c];
                }
            }
        }
    }
};

struct CutPatches {
    PatchLayout layout;
    const float* image;
    float* patches;
    PixelGrid pixels{layout.grid};

    DUSKNET_PORTABLE void operator()(Index patch, Range channels) const {
        const auto [sample, row, column] = pixels.place_of(patch);
        const Shape& shape = layout.image;
        float* cell = patches + patch * layout.patch_size();
        for (Index down = 0; down < layout.window.y.size; ++down) {
            for (Index across = 0; across < layout.window.x.size; ++across) {
                const Index y = layout.window.y.input_at(row, down);
                const Index x = layout.window.x.input_at(column, across);
                const bool is_within = y >= 0 && y < shape.height && x >= 0 && x < shape.width;
                for (Index c = channels.begin; c < channels.end; ++c) {
                    cell[c] = is_within ? image[offset_of(shape, {sample, y, x}) + c] : 0;
                }
                cell += shape.channels;
            }
        }
    }
};

}  // namespace

void overlap_patches(const PatchLayout& layout, Index batch, Span patches, Span image) {
    for_each_row_part(image.device(), batch * layout.image.pixels(), layout.image.channels, 2,
                      OverlapPatches{layout, patches.read(), image.overwrite()});
}

void cut_patches(const PatchLayout& layout, Index batch, Span image, Span patches) {
    for_each_row_part(image.device(), batch * layout.grid.pixels(), layout.image.channels,
                      layout.window.cells(), CutPatches{layout, image.read(), patches.overwrite()});
}

}  // namespace dusknet

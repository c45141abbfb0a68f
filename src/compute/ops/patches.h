#pragma once

// A transposed convolution gives each pixel of its input a window of the output. A *patch* is what
// one pixel puts there, as [cell][channel].

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

struct PatchLayout {
    Shape grid;  // with a pixel for each patch
    Shape image;
    Window window;  // without dilation

    constexpr Index patch_size() const {
        return window.cells() * image.channels;
    }
};

/// Gives each pixel of the image the sum of the patches that cover it.
void overlap_patches(const PatchLayout& layout, Index batch, Span patches, Span image);

/// Copies each patch out of the image, with zeros beyond its edges.
void cut_patches(const PatchLayout& layout, Index batch, Span image, Span patches);

}  // namespace dusknet

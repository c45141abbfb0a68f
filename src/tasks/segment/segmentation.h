#pragma once

#include "tasks/result.h"

namespace dusknet {

/// A class for each of an image's pixels.
class Segmentation final : public Result {
public:
    /// It lists no more than the `top` classes of the largest areas.
    Segmentation(Mask mask, Index classes, std::optional<Index> top);

    std::vector<std::string> lines(const Legend& legend) const override;
    void add_to(Json& object, const Legend& legend) const override;
    void draw(Canvas& canvas, const ClassNames& names) const override;

    /// Each class that has any pixels, with its share of them as its probability.
    std::vector<Detection> detections() const override;

    const Mask* mask() const override {
        return &mask_;
    }

private:
    Mask mask_;
    std::vector<double> shares_;
    Index top_;
};

/// Tints a picture of any size in the classes' colours, apart from a class called "background".
/// Ignored pixels are darkened.
void paint_mask(const Mask& mask, const ClassNames& names, Canvas& canvas);

/// Names the classes on their colours, down the left edge.
void paint_mask_key(const std::vector<Index>& classes, const ClassNames& names, Canvas& canvas);

}  // namespace dusknet

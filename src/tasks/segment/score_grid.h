#pragma once

// From the coarse grid of scores that a network gives to a class for each of a photo's pixels.

#include "image/mask.h"
#include "image/warp.h"
#include "spec/data_spec.h"

namespace dusknet {

/// Scores that are stretched over a photo, with bilinear interpolation.
class ScoreGrid {
public:
    /// `scores` are the output of a network with that spec, and must outlive the grid.
    ScoreGrid(const DataSpec& spec, const float* scores, const Shape& photo);

    Index classes() const {
        return shape_.channels;
    }

    /// Of equal scores, the first wins.
    Mask likeliest_classes() const;

    /// Adds the scores of one of the photo's rows to `sums`, each pixel's times its weight.
    void add_row(Index y, std::span<const float> weights, float* sums) const;

private:
    /// Neighbouring columns of the photo that lie between the same two cells.
    struct Stretch {
        Range columns;
        Index left;
        Index right;
    };

    void blend_rows(const BilinearTap& row, Index column, float* scores) const;
    void divide(const Stretch& stretch, const float* left, const float* right, Mask& mask) const;

    Shape shape_;
    const float* scores_;
    std::vector<BilinearTap> rows_;     // for each of the photo's, in cells
    std::vector<BilinearTap> columns_;  // likewise
    std::vector<Stretch> stretches_;
};

/// Of equal scores, the first.
inline Index likeliest_of(const float* scores, Index classes) {
    Index best = 0;
    float most = scores[0];
    for (Index c = 1; c < classes; ++c) {
        best = scores[c] > most ? c : best;
        most = std::max(most, scores[c]);
    }
    return best;
}

}  // namespace dusknet

#include "tasks/segment/score_grid.h"

#include "image/resize.h"

namespace dusknet {

ScoreGrid::ScoreGrid(const DataSpec& spec, const float* scores, const Shape& photo)
    : shape_(spec.targets.shape), scores_(scores) {
    const Transform cells = fitting_transform(photo, spec.input.shape, spec.input.framing())
                                .inverse()
                                .pixel_sources(shape_, photo);
    const auto tap = [](float place, Index length) {
        return BilinearTap::at(place, static_cast<int>(length), 1, ImageEdge::sharp);
    };
    for (Index y = 0; y < photo.height; ++y) {
        rows_.push_back(tap(cells(Point{0, static_cast<float>(y)}).y, shape_.height));
    }
    for (Index x = 0; x < photo.width; ++x) {
        const BilinearTap& column =
            columns_.emplace_back(tap(cells(Point{static_cast<float>(x), 0}).x, shape_.width));
        if (stretches_.empty() || stretches_.back().left != column.first) {
            stretches_.push_back({{x, x}, column.first, column.second});
        }
        ++stretches_.back().columns.end;
    }
}

void ScoreGrid::blend_rows(const BilinearTap& row, Index column, float* scores) const {
    const float* above = scores_ + offset_of(shape_, {0, row.first, column});
    const float* below = scores_ + offset_of(shape_, {0, row.second, column});
    for (Index c = 0; c < classes(); ++c) {
        scores[c] = blend(above[c], below[c], row.fraction);
    }
}

/// Scores are linear along a stretch, so each class wins in one piece of it, whose end a binary
/// search finds.
void ScoreGrid::divide(const Stretch& stretch, const float* left, const float* right,
                       Mask& mask) const {
    std::array<float, Mask::ignored> scores;
    const auto winner_at = [&](Index x) {
        for (Index c = 0; c < classes(); ++c) {
            scores[c] = blend(left[c], right[c], columns_[x].fraction);
        }
        return likeliest_of(scores.data(), classes());
    };
    for (Index x = stretch.columns.begin; x < stretch.columns.end;) {
        const Index winner = winner_at(x++);
        for (Index end = stretch.columns.end; x < end;) {
            const Index middle = (x + end) / 2;
            winner_at(middle) == winner ? x = middle + 1 : end = middle;
        }
        mask.extend(x, winner);
    }
}

/// A class that wins in four neighbouring cells wins everywhere between them, so only the outlines
/// need any interpolation.
Mask ScoreGrid::likeliest_classes() const {
    std::vector<std::uint8_t> winners(shape_.pixels());
    for (Index cell = 0; cell < shape_.pixels(); ++cell) {
        winners[cell] = likeliest_of(scores_ + cell * classes(), classes());
    }
    const Mask cells = Mask::of_bytes(shape_.width, winners);
    std::vector<float> left(classes());
    std::vector<float> right(classes());
    Mask mask(std::ssize(columns_));
    for (const BilinearTap& row : rows_) {
        for (auto stretch = stretches_.begin(); stretch != stretches_.end();) {
            const Mask::Run above = cells.run_at(row.first, stretch->left);
            const Mask::Run below = cells.run_at(row.second, stretch->left);
            const Index agreed =
                above.value == below.value ? std::min(above.columns.end, below.columns.end) : 0;
            if (stretch->right < agreed) {
                stretch = std::ranges::lower_bound(stretch, stretches_.end(), agreed, {},
                                                   &Stretch::right);
                mask.extend(stretch[-1].columns.end, above.value);
            } else {
                blend_rows(row, stretch->left, left.data());
                blend_rows(row, stretch->right, right.data());
                divide(*stretch++, left.data(), right.data(), mask);
            }
        }
    }
    return mask;
}

void ScoreGrid::add_row(Index y, std::span<const float> weights, float* sums) const {
    const Index count = classes();
    std::vector<float> line(shape_.width * count);
    for (Index column = 0; column < shape_.width; ++column) {
        blend_rows(rows_[y], column, &line[column * count]);
    }
    for (size_t x = 0; x < columns_.size(); ++x, sums += count) {
        const float* left = &line[columns_[x].first * count];
        const float* right = &line[columns_[x].second * count];
        const float fraction = columns_[x].fraction;
        const float weight = weights[x];
        for (Index c = 0; c < count; ++c) {
            sums[c] += weight * blend(left[c], right[c], fraction);
        }
    }
}

}  // namespace dusknet

#pragma once

// How the outputs of an anchor-free head stand for boxes. Each cell of each of its grids predicts
// one box, and a score for each class.

#include <cmath>

#include "compute/launch/divisor.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// Four numbers that go with a box's edges: their places, their distances from a point, or slopes.
struct Edges {
    float left = 0;
    float top = 0;
    float right = 0;
    float bottom = 0;
};

enum class BoxCoding {
    /// For each edge, the logits of a distribution over its distance from the cell's centre. Bin i
    /// stands for i cells, and the edge lies at the mean. From Li et al., "Generalized Focal Loss".
    distribution,
    /// The box's centre, in cells from the cell's corner, and the logarithms of its sides in cells.
    offsets,
    /// Each edge's distance in cells from the cell's centre.
    distances
};

/// What an object may have besides its box, and what a decoded cell then ends with.
enum class FigureKind {
    none,
    mask,       // a coefficient for each prototype
    keypoints,  // for each, x and y in pixels of the input, and a probability
    angle       // by which the decoded box is turned; see turned_coding.h
};

struct AnchorFreeHead {
    /// A decoded cell has its box's centre and size in pixels of the input, and then probabilities.
    static constexpr Index first_class = 4;

    static constexpr Index most_keypoints = 512;

    /// A keypoint's numbers count from its cell's centre, in steps of this many cells.
    static constexpr float keypoint_reach = 2;

    BoxCoding coding;
    Index bins;  // 1 unless the coding is a distribution
    Index classes;
    Index cells;  // in all grids
    bool has_objectness = false;
    FigureKind figure = FigureKind::none;
    Index figure_channels = 0;

    constexpr Index first_of_figure() const {
        return first_class + classes;
    }

    constexpr Index floats_in_cell() const {
        return first_of_figure() + (figure == FigureKind::angle ? 1 : figure_channels);
    }

    /// Its boxes, its scores, any objectness and any figures, in that order.
    constexpr size_t layers_in_level() const {
        return 2 + (has_objectness ? 1 : 0) + (figure != FigureKind::none ? 1 : 0);
    }

    constexpr bool turns_about_cells() const {
        return figure == FigureKind::angle && figure_channels == 1;
    }
};

/// One of a head's grids, which are called the levels of a feature pyramid.
struct Level {
    PixelGrid grid;
    float cell_width;  // in pixels
    float cell_height;
    Index first_cell;  // among those of all levels

    constexpr Index cells() const {
        return Index{grid.height()} * grid.width();
    }

    constexpr Index number_of(int y, int x) const {
        return first_cell + Index{y} * grid.width() + x;
    }

    constexpr float centre_x(int x) const {
        return (static_cast<float>(x) + 0.5F) * cell_width;
    }

    constexpr float centre_y(int y) const {
        return (static_cast<float>(y) + 0.5F) * cell_height;
    }
};

/// Decodes a level's cells. A row is a cell of this level, counted through the batch.
struct LevelDecoder {
    AnchorFreeHead head;
    Level level;
    const float* boxes;       // [row][edge][bin]
    const float* scores;      // [row][class]
    const float* objectness;  // [row], or null
    float* decoded;           // [sample][cell of any level][field]

    constexpr float* cell_at(Index row) const {
        const auto [sample, y, x] = level.grid.place_of(row);
        return decoded + (sample * head.cells + level.number_of(y, x)) * head.floats_in_cell();
    }

    /// `distances` are in cells.
    constexpr void store_box(Index row, const Edges& distances) const {
        const auto [sample, y, x] = level.grid.place_of(row);
        float* box = cell_at(row);
        box[0] = level.centre_x(x) + (distances.right - distances.left) / 2 * level.cell_width;
        box[1] = level.centre_y(y) + (distances.bottom - distances.top) / 2 * level.cell_height;
        box[2] = (distances.left + distances.right) * level.cell_width;
        box[3] = (distances.top + distances.bottom) * level.cell_height;
    }

    /// For the codings that have four numbers.
    DUSKNET_PORTABLE void store_box_without_bins(Index row) const {
        const float* numbers = boxes + 4 * row;
        if (head.coding == BoxCoding::distances) {
            store_box(row, {numbers[0], numbers[1], numbers[2], numbers[3]});
            return;
        }
        const auto [sample, y, x] = level.grid.place_of(row);
        float* box = cell_at(row);
        box[0] = (static_cast<float>(x) + numbers[0]) * level.cell_width;
        box[1] = (static_cast<float>(y) + numbers[1]) * level.cell_height;
        box[2] = std::exp(numbers[2]) * level.cell_width;
        box[3] = std::exp(numbers[3]) * level.cell_height;
    }
};

/// The softmax of one edge's logits.
class BinDistribution {
public:
    DUSKNET_PORTABLE BinDistribution(const float* logits, int bins)
        : logits_(logits), greatest_(logits[0]) {
        for (int i = 1; i < bins; ++i) {
            greatest_ = logits[i] > greatest_ ? logits[i] : greatest_;
        }
        for (int i = 0; i < bins; ++i) {
            const float weight = std::exp(logits[i] - greatest_);
            sum_ += weight;
            moment_ += weight * static_cast<float>(i);
        }
    }

    DUSKNET_PORTABLE float mean() const {
        return moment_ / sum_;
    }

    DUSKNET_PORTABLE float probability(int bin) const {
        return std::exp(logits_[bin] - greatest_) / sum_;
    }

    DUSKNET_PORTABLE float log_probability(int bin) const {
        return logits_[bin] - greatest_ - std::log(sum_);
    }

private:
    const float* logits_;
    float greatest_;
    float sum_ = 0;
    float moment_ = 0;
};

}  // namespace dusknet

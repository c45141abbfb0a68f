#include "tasks/detect/box_grid.h"

#include <cmath>

namespace dusknet {
namespace {

// Floats round edges and overlaps, so the search is this much wider than exact sums would need.
constexpr double iou_slack = 0.02;
constexpr double edge_slack = 1e-6;

/// The least power of two above a side. Sides that rounding blurs all count as one size.
int exponent_above(float side) {
    return std::clamp(std::ilogb(side), -16, 128) + 1;
}

bool has_area(const Box& box) {
    return box.width > 0 && box.height > 0;
}

}  // namespace

size_t BoxGrid::PlaceHash::operator()(const Place& place) const {
    return static_cast<size_t>(place.first) * 1'000'003 + static_cast<size_t>(place.second);
}

/// The IoU of two boxes is at most that of their extents along one side. So their sides differ by
/// at most that ratio, and their centres are within reach of each other.
BoxGrid::BoxGrid(double least_iou)
    : least_iou_(std::clamp(least_iou, iou_slack, 1.0) - iou_slack),
      reach_((1 - least_iou_) / (1 + least_iou_)) {}

std::int32_t BoxGrid::cell_at(double position, int exponent) const {
    constexpr double furthest = 1 << 29;
    const double cell = std::floor(std::ldexp(position / reach_, -exponent - 1));
    return static_cast<std::int32_t>(std::fmin(std::fmax(cell, -furthest), furthest));
}

std::optional<BoxGrid::Place> BoxGrid::cells_in_reach(float centre, float length,
                                                      int exponent) const {
    const double longest = std::ldexp(1.0, exponent);
    const double own_longest = std::ldexp(1.0, exponent_above(length));
    if (longest < least_iou_ * length || own_longest < least_iou_ * longest / 2) {
        return std::nullopt;
    }
    const double distance = reach_ * (length + longest) / 2 + edge_slack;
    return Place{cell_at(centre - distance, exponent), cell_at(centre + distance, exponent)};
}

void BoxGrid::add(Index id, const Box& box) {
    if (has_area(box)) {
        const Place size{exponent_above(box.width), exponent_above(box.height)};
        grids_[size][{cell_at(box.x, size.first), cell_at(box.y, size.second)}].push_back(id);
    }
}

void BoxGrid::remove(Index id, const Box& box) {
    if (has_area(box)) {
        const Place size{exponent_above(box.width), exponent_above(box.height)};
        std::erase(grids_[size][{cell_at(box.x, size.first), cell_at(box.y, size.second)}], id);
    }
}

const std::vector<Index>& BoxGrid::near(const Box& box) {
    found_.clear();
    if (!has_area(box)) {
        return found_;
    }
    const auto take = [&](const std::vector<Index>& ids) {
        found_.insert(found_.end(), ids.begin(), ids.end());
    };
    for (const auto& [size, cells] : grids_) {
        const std::optional<Place> across = cells_in_reach(box.x, box.width, size.first);
        const std::optional<Place> down =
            across ? cells_in_reach(box.y, box.height, size.second) : std::nullopt;
        if (!across || !down) {
            continue;
        }
        const auto [left, right] = *across;
        const auto [top, bottom] = *down;
        if (Index{right - left + 1} * (bottom - top + 1) >= std::ssize(cells)) {
            for (const auto& cell : cells) {
                take(cell.second);
            }
            continue;
        }
        for (std::int32_t x = left; x <= right; ++x) {
            for (std::int32_t y = top; y <= bottom; ++y) {
                if (const auto cell = cells.find({x, y}); cell != cells.end()) {
                    take(cell->second);
                }
            }
        }
    }
    return found_;
}

}  // namespace dusknet

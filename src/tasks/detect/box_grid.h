#pragma once

// Finding the boxes that may overlap a given one, without looking at all of them.

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "image/box.h"

namespace dusknet {

/// Boxes whose sides are within a factor of two share a grid, which holds each by its centre.
class BoxGrid {
public:
    /// For finding boxes whose IoU is above `least_iou`, which is from 0 to 1.
    explicit BoxGrid(double least_iou);

    void add(Index id, const Box& box);

    /// `box` must be the one that was added.
    void remove(Index id, const Box& box);

    /// The ids of all boxes that overlap `box` by enough, and of some that do not, in no order.
    /// They last until the next call.
    const std::vector<Index>& near(const Box& box);

private:
    using Place = std::pair<std::int32_t, std::int32_t>;  // across and down

    struct PlaceHash {
        size_t operator()(const Place& place) const;
    };

    using Cells = std::unordered_map<Place, std::vector<Index>, PlaceHash>;

    /// Which cell holds a position, along a side on which boxes are shorter than 2^exponent.
    std::int32_t cell_at(double position, int exponent) const;

    /// The first and last cell along such a side that may hold a rival of a box, if any may.
    std::optional<Place> cells_in_reach(float centre, float length, int exponent) const;

    double least_iou_;
    double reach_;                  // how far apart two centres may be, over the mean of the sides
    std::map<Place, Cells> grids_;  // by the exponents of width and height
    std::vector<Index> found_;
};

/// A BoxGrid for each class.
class BoxesByClass {
public:
    explicit BoxesByClass(double least_iou) : least_iou_(least_iou) {}

    BoxGrid& operator[](Index number) {
        return grids_.try_emplace(number, least_iou_).first->second;
    }

private:
    double least_iou_;
    std::map<Index, BoxGrid> grids_;
};

}  // namespace dusknet

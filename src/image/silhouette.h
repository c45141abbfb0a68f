#pragma once

#include <cstdint>

#include "image/box.h"
#include "image/polygon.h"

namespace dusknet {

/// The pixels that one object covers, in any number of parts and with any holes. Its memory goes by
/// the length of its outline, and not by its area.
class Silhouette {
public:
    struct Run {
        std::int32_t y;
        std::int32_t begin;
        std::int32_t end;
    };

    /// A place where a column passes into the object or out of it, just above that row.
    struct Crossing {
        Index y;
        Index x;
    };

    static Silhouette of_crossings(std::vector<Crossing> crossings);

    /// The pixels of an image whose middles the polygon covers. Like COCO's tools, it works to a
    /// fifth of a pixel, and so gives the same ones.
    static Silhouette of_polygon(const Polygon& corners, const Shape& image);

    /// Runs must come row by row, and in the order of their beginnings.
    void add(Index y, Range columns);

    /// In that order. No two touch within a row.
    const std::vector<Run>& runs() const {
        return runs_;
    }

    bool contains(Index y, Index x) const;
    Index area() const;
    Index area_shared_with(const Silhouette& other) const;
    PixelArea bounds() const;

    Silhouette united_with(const Silhouette& other) const;
    Silhouette clipped_to(const Shape& image) const;

    /// Each place goes to place * scale + shift.
    Silhouette scaled(Vertex scale, Vertex shift = {0, 0}) const;

    /// Those that touch each other nowhere, not even at a corner.
    std::vector<Silhouette> parts() const;

    /// Around each part and each hole, along the pixels' edges.
    std::vector<Polygon> outlines() const;

private:
    std::vector<Run> runs_;
};

}  // namespace dusknet

#pragma once

// What a batch holds of each object's figure, after the boxes of its BoxTargets. Places are
// fractions of the network's input.

#include "image/transform.h"

namespace dusknet {

/// A grid over the object's box, with 1 where the object is and 0 elsewhere.
struct MaskTarget {
    static constexpr int side = 56;
    static constexpr Index floats = Index{side} * side;
};

/// The object's share of the input's area, and then for each point x, y, and 1 if it is labelled.
struct KeypointTarget {
    const float* values;

    static constexpr Index floats(Index points) {
        return 1 + 3 * points;
    }

    static constexpr Index points_in(Index floats) {
        return floats / 3;
    }

    constexpr float area() const {
        return values[0];
    }

    constexpr Point place(Index point) const {
        return {values[floats(point)], values[floats(point) + 1]};
    }

    constexpr bool is_labelled(Index point) const {
        return values[floats(point) + 2] > 0;
    }
};

/// The map that lays a whole image over the box, as its origin and then its two sides.
struct TurnedTarget {
    static constexpr Index floats = 6;

    const float* values;

    constexpr Transform transform() const {
        return {{values[0], values[1]}, {values[2], values[3]}, {values[4], values[5]}};
    }
};

}  // namespace dusknet

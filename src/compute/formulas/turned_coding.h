#pragma once

// How a cell's upright box and its numbers for the angle stand for a turned box. The formulas take
// any kind of number, so that a loss can get their slopes.

#include "compute/formulas/activation.h"
#include "compute/formulas/anchor_free_head.h"
#include "compute/formulas/arithmetic.h"

namespace dusknet {

/// In pixels. The angle is in radians, clockwise.
template <class Number>
struct Turned {
    Number x;
    Number y;
    Number width;
    Number height;
    Number angle;
};

/// With one number, that is the angle by which the box is turned about its cell's centre.
template <class Number>
DUSKNET_PORTABLE Turned<Number> turn_about_cell(const float* box, float x, float y, Number angle) {
    const float across = box[0] - x;
    const float down = box[1] - y;
    return {cosine(angle) * across - sine(angle) * down + x,
            sine(angle) * across + cosine(angle) * down + y, Number{std::max(box[2], 0.01F)},
            Number{std::max(box[3], 0.01F)}, angle};
}

/// With four, the turned box is the one that fits within the upright one. For a width w, a height h
/// and an angle t, they are ln(w/h) (cos 2t, sin 2t) and (cos 4t, sin 4t). So they change smoothly
/// with the box, whichever side is called its width, and a square has an angle too.
template <class Number>
DUSKNET_PORTABLE Turned<Number> turn_within(const float* box, Number long_x, Number long_y,
                                            Number square_x, Number square_y) {
    using std::abs;
    using std::atan2;
    const Number twice = atan2(square_y + long_x * long_y * 2.0F,
                               square_x + long_x * long_x - long_y * long_y + 1e-6F) *
                         0.5F;
    const Number angle = twice * 0.5F;
    const Number length = long_x * cosine(twice) + long_y * sine(twice);
    const Number sides =
        Number{std::max(box[2] + box[3], 0.01F)} / (cosine(angle) + abs(sine(angle)));
    return {Number{box[0]}, Number{box[1]}, sides * logistic_of(length),
            sides * logistic_of(length * -1.0F), angle};
}

/// `number(i)` gives each of the cell's numbers.
template <class Numbers>
DUSKNET_PORTABLE auto turn_box(const AnchorFreeHead& head, const float* box, float x, float y,
                               const Numbers& number) {
    return head.turns_about_cells() ? turn_about_cell(box, x, y, number(0))
                                    : turn_within(box, number(0), number(1), number(2), number(3));
}

}  // namespace dusknet

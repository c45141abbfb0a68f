#include "train/input_sizes.h"

#include <cmath>

#include "base/random.h"

namespace dusknet {

/// Darknet's rule, which rounds upwards by a step: 416 gives sizes from 320 to 608.
Shape InputSizes::scaled(float factor) const {
    if (keys.size_factor == 1) {
        return usual;
    }
    const auto side = [&](Index length) {
        const float wanted = factor * static_cast<float>(length);
        return keys.size_step * (std::lround(wanted / static_cast<float>(keys.size_step)) + 1);
    };
    const Shape shape{usual.channels, side(usual.height), side(usual.width)};
    const bool grew = shape.height > usual.height || shape.width > usual.width;
    return factor < 1 && grew ? usual : shape;
}

Shape InputSizes::largest() const {
    return scaled(keys.size_factor);
}

Shape InputSizes::at(Index step) const {
    constexpr Index steps_at_one_size = 10;
    constexpr Index last_steps = 100;  // as in Darknet, these and the first have the largest size
    const Index period = (step - 1) / steps_at_one_size;
    if (period == 0 || period * steps_at_one_size > steps - last_steps) {
        return largest();
    }
    return scaled(random_for(seed, RandomUse::input_size).factor(keys.size_factor, period));
}

std::vector<Shape> InputSizes::all() const {
    constexpr int trials = 500;
    std::vector<Shape> shapes;
    for (int i = -trials; i <= trials; ++i) {
        const Shape shape = scaled(std::pow(keys.size_factor, static_cast<float>(i) / trials));
        if (shapes.empty() || shape != shapes.back()) {
            shapes.push_back(shape);
        }
    }
    return shapes;
}

}  // namespace dusknet

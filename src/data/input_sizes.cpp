#include "data/input_sizes.h"

#include <cmath>

#include "base/random.h"

namespace dusknet {
namespace {

constexpr float growing_share = 0.75F;  // of a run

/// What `size_at` gives as its argument goes from 0 to 1, without repeats.
template <class SizeAt>
std::vector<Shape> sweep(const SizeAt& size_at) {
    constexpr int trials = 1000;
    std::vector<Shape> shapes;
    for (int i = 0; i <= trials; ++i) {
        const Shape shape = size_at(static_cast<float>(i) / trials);
        if (shapes.empty() || shape != shapes.back()) {
            shapes.push_back(shape);
        }
    }
    return shapes;
}

}  // namespace

/// Darknet's rule, which rounds upwards by a step: 416 gives sizes from 320 to 608.
Shape InputSizes::scaled(float factor) const {
    if (keys.scene().size_factor == 1) {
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

/// Sides grow in whole steps, which keeps them multiples of the network's stride.
Shape InputSizes::grown(float progress) const {
    const float missing = (1 - keys.start_scale) * std::max(1 - progress / growing_share, 0.0F);
    const auto side = [&](Index length) {
        const Index step = keys.size_step;
        const auto lack = static_cast<Index>(missing * static_cast<float>(length));
        return length - std::min(round_up(lack, step), (length - 1) / step * step);
    };
    return {usual.channels, side(usual.height), side(usual.width)};
}

Index InputSizes::growing_steps() const {
    return grown(0) == usual ? 0 : std::lround(growing_share * static_cast<float>(steps));
}

Shape InputSizes::largest() const {
    return scaled(keys.scene().size_factor);
}

Shape InputSizes::at(Index step) const {
    constexpr Index steps_at_one_size = 10;
    constexpr Index last_steps = 100;  // as in Darknet, these and the first have the largest size
    if (const Shape size = grown(static_cast<float>(step) / static_cast<float>(steps));
        size != usual) {
        return size;
    }
    const Index period = (step - 1) / steps_at_one_size;
    if (period == 0 || period * steps_at_one_size > steps - last_steps) {
        return largest();
    }
    return scaled(random_for(seed, RandomUse::input_size).factor(keys.scene().size_factor, period));
}

std::vector<Shape> InputSizes::growing() const {
    return sweep([&](float progress) { return grown(progress); });
}

std::vector<Shape> InputSizes::random() const {
    return sweep(
        [&](float share) { return scaled(std::pow(keys.scene().size_factor, 2 * share - 1)); });
}

}  // namespace dusknet

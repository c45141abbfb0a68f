#pragma once

#include <span>
#include <vector>

#include "image/box.h"

namespace dusknet {

/// One image's objects as a batch holds them: their count, and then for each its class, x, y, width
/// and height. The boxes are fractions of the network's input. Any figures follow the last box.
struct BoxTargets {
    static constexpr Index floats_in_box = 5;

    const float* values;

    /// The room that `boxes` boxes take.
    static constexpr Index floats(Index boxes) {
        return 1 + boxes * floats_in_box;
    }

    static void store(std::span<const LabelledBox> objects, float* values) {
        *values++ = static_cast<float>(objects.size());
        for (const LabelledBox& object : objects) {
            const auto [x, y, width, height] = object.box;
            for (const float value : {static_cast<float>(object.number), x, y, width, height}) {
                *values++ = value;
            }
        }
    }

    constexpr Index size() const {
        return static_cast<Index>(values[0]);
    }

    constexpr LabelledBox operator[](Index i) const {
        const float* object = values + floats(i);
        return {static_cast<Index>(object[0]), {object[1], object[2], object[3], object[4]}};
    }

    constexpr const float* figure(Index i, Index floats_in_figure) const {
        return values + floats(size()) + i * floats_in_figure;
    }

    std::vector<LabelledBox> list() const {
        std::vector<LabelledBox> objects(size());
        for (Index i = 0; i < size(); ++i) {
            objects[i] = (*this)[i];
        }
        return objects;
    }
};

}  // namespace dusknet

#include "convert/onnx/curves.h"

#include <fmt/format.h>

#include <cmath>

#include "convert/draft/general_layers.h"

namespace dusknet {
namespace {

/// 0 comes first. Then they lie close together where activations bend, and go far out to show
/// any clamp. Each is exact as a float.
const std::vector<double>& sample_points() {
    static const std::vector<double> points = [] {
        std::vector<double> all{0, 1};
        for (int i = -64; i < 64; ++i) {
            all.push_back(i / 8.0 + 3 / 64.0);
        }
        for (int power = 4; power <= 30; power += 2) {
            all.insert(all.end(), {std::ldexp(1, power), std::ldexp(-1, power)});
        }
        return all;
    }();
    return points;
}

template <class Predicate>
bool holds_at_all_points(const Curve& curve, const Predicate& holds) {
    return std::equal(curve.samples.begin(), curve.samples.end(), sample_points().begin(), holds);
}

bool is_near(double sample, double expected, double tolerance) {
    return std::abs(sample - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

bool follows(const Curve& curve, Activation activation) {
    return holds_at_all_points(curve, [&](double sample, double x) {
        const double expected = activate(activation, static_cast<float>(x));
        // A clamp just short of 0 or 1 is there for a logarithm or a division, so it must stay.
        if (expected == 0 || expected == 1) {
            return is_near(sample, expected, expected == 0 ? 1e-30 : 1e-7);
        }
        // Darknet rounds SELU's constants by 4e-5. The two GELUs differ by ten times as much.
        return is_near(sample, expected, 5e-5);
    });
}

Index draft_line(Draft& draft, Index x, float scale, float shift) {
    if (!draft.is_general(x)) {
        const Index channels = draft.shape_of(x).channels;
        return draft.affine(x, std::vector(channels, scale), std::vector(channels, shift));
    }
    std::vector<std::string> keys;
    if (scale != 1) {
        keys.push_back(fmt::format("scale={}", scale));
    }
    if (shift != 0) {
        keys.push_back(fmt::format("shift={}", shift));
    }
    return add_elementwise(draft, "copy", {x}, keys);
}

}  // namespace

Curve Curve::identity(Index layer) {
    return {layer, sample_points()};
}

std::optional<Index> draft_curve(Draft& draft, const Curve& curve) {
    const double shift = curve.samples[0];
    // Far out, a large shift takes fewer of the scale's digits.
    const double scale = (curve.samples.back() - shift) / sample_points().back();
    const auto is_on_line = [&](double sample, double x) {
        return is_near(sample, scale * x + shift, 1e-7);
    };
    // What is flat at all the points may yet step between them.
    if (scale != 0 && holds_at_all_points(curve, is_on_line)) {
        const auto [factor, term] = std::pair<float, float>(scale, shift);
        return factor == 1 && term == 0 ? curve.layer
                                        : draft_line(draft, curve.layer, factor, term);
    }
    for (int number = 0; !mixes_channels(Activation{number}); ++number) {
        if (follows(curve, Activation{number})) {
            return draft.activation(curve.layer, Activation{number});
        }
    }
    return std::nullopt;
}

}  // namespace dusknet

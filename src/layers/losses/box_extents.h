#pragma once

#include <algorithm>

namespace dusknet {

/// A predicted box and a true one, along one axis.
struct BoxExtents {
    float low;
    float high;
    float true_low;
    float true_high;

    constexpr float size() const {
        return high - low;
    }

    constexpr float true_size() const {
        return true_high - true_low;
    }

    constexpr float shared() const {
        return std::max(std::min(high, true_high) - std::max(low, true_low), 0.0F);
    }

    constexpr float hull() const {
        return std::max(high, true_high) - std::min(low, true_low);
    }

    /// From the true centre to the predicted one.
    constexpr float offset() const {
        return (low + high - true_low - true_high) / 2;
    }
};

}  // namespace dusknet

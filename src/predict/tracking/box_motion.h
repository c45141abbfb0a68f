#pragma once

#include "image/box.h"

namespace dusknet {

/// A Kalman filter of a box whose centre and size change at steady rates. Its noise goes by the
/// box's own size, so the unit of length does not matter. Time is in seconds.
class BoxMotion {
public:
    explicit BoxMotion(const Box& box);

    void advance(double seconds);
    void observe(const Box& box);

    /// A box that is out of sight would otherwise shrink to nothing, or grow without end.
    void hold_size();

    Box box() const;

    /// How far the box is from what is expected: the sum of its squared standard scores.
    double surprise(const Box& box) const;

private:
    /// The four fields of a box move independently, so each has a filter of its own.
    struct Field {
        double value;
        double rate;
        double variance;
        double covariance;
        double rate_variance;
    };

    double size_along(size_t field) const;

    std::array<Field, 4> fields_{};
};

}  // namespace dusknet

#include "predict/tracking/box_motion.h"

namespace dusknet {
namespace {

// Standard deviations, in box sizes. The drifts are those of one second.
constexpr double detection_noise = 0.08;
constexpr double drift_of_value = 0.15;
constexpr double drift_of_rate = 0.5;
constexpr double unknown_speed = 5;
constexpr double unknown_growth = 1;

std::array<double, 4> values_of(const Box& box) {
    return {box.x, box.y, box.width, box.height};
}

constexpr double squared(double value) {
    return value * value;
}

}  // namespace

BoxMotion::BoxMotion(const Box& box) {
    const std::array<double, 4> values = values_of(box);
    for (size_t i = 0; i < fields_.size(); ++i) {
        const double size = values[2 + i % 2];
        fields_[i] = {values[i], 0, squared(detection_noise * size), 0,
                      squared((i < 2 ? unknown_speed : unknown_growth) * size)};
    }
}

double BoxMotion::size_along(size_t field) const {
    return std::max(fields_[2 + field % 2].value, 1e-6);
}

void BoxMotion::advance(double seconds) {
    for (size_t i = 0; i < fields_.size(); ++i) {
        const double wander = squared(drift_of_value * size_along(i)) * seconds;
        const double swerve = squared(drift_of_rate * size_along(i)) * seconds;
        Field& field = fields_[i];
        field.value += field.rate * seconds;
        field.variance += wander + 2 * field.covariance * seconds +
                          (field.rate_variance + swerve / 3) * squared(seconds);
        field.covariance += (field.rate_variance + swerve / 2) * seconds;
        field.rate_variance += swerve;
    }
}

void BoxMotion::observe(const Box& box) {
    const std::array<double, 4> values = values_of(box);
    for (size_t i = 0; i < fields_.size(); ++i) {
        Field& field = fields_[i];
        const double spread = field.variance + squared(detection_noise * size_along(i));
        const double gain = field.variance / spread;
        const double rate_gain = field.covariance / spread;
        const double error = values[i] - field.value;
        field.value += gain * error;
        field.rate += rate_gain * error;
        field.rate_variance -= rate_gain * field.covariance;
        field.variance *= 1 - gain;
        field.covariance *= 1 - gain;
    }
}

void BoxMotion::hold_size() {
    fields_[2].rate = fields_[3].rate = 0;
}

Box BoxMotion::box() const {
    return {static_cast<float>(fields_[0].value), static_cast<float>(fields_[1].value),
            static_cast<float>(size_along(0)), static_cast<float>(size_along(1))};
}

double BoxMotion::surprise(const Box& box) const {
    const std::array<double, 4> values = values_of(box);
    double sum = 0;
    for (size_t i = 0; i < fields_.size(); ++i) {
        sum += squared(values[i] - fields_[i].value) /
               (fields_[i].variance + squared(detection_noise * size_along(i)));
    }
    return sum;
}

}  // namespace dusknet

#include "tasks/detect/training/metrics/precision_curve.h"

#include <cmath>

namespace dusknet {

PrecisionCurve::PrecisionCurve(const std::vector<Verdict>& ranked, Index objects)
    : envelope_(objects + 1) {
    Index found = 0;
    Index counted = 0;
    for (const Verdict verdict : ranked) {
        counted += verdict != Verdict::ignored ? 1 : 0;
        if (verdict == Verdict::true_positive) {
            ++found;
            envelope_[found] = static_cast<double>(found) / static_cast<double>(counted);
        }
    }
    for (Index i = objects - 1; i >= 0; --i) {
        envelope_[i] = std::max(envelope_[i], envelope_[i + 1]);
    }
}

double PrecisionCurve::darknet_average(Index points) const {
    if (objects() == 0) {
        return NAN;
    }
    const Index count = points == 0 ? objects() : points;
    double sum = 0;
    for (Index i = 0; i < count; ++i) {
        sum += envelope_[points == 0 ? i + 1 : divide_up(i * objects(), points - 1)];
    }
    return sum / static_cast<double>(count);
}

double PrecisionCurve::coco_average() const {
    if (objects() == 0) {
        return NAN;
    }
    constexpr int points = 101;
    double sum = 0;
    Index found = 0;
    for (int i = 0; i < points; ++i) {
        // This rounds as pycocotools does, for which 7 of 20 falls just short of a recall of 0.35.
        while (static_cast<double>(found) / static_cast<double>(objects()) < i * 0.01) {
            ++found;
        }
        sum += envelope_[found];
    }
    return sum / points;
}

}  // namespace dusknet

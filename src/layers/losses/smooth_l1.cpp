#include "layers/losses/elementwise.h"

namespace dusknet {
namespace {

/// Squared error up to a distance of 1, and a straight line beyond. As in Darknet, the slope is
/// that of half the reported loss.
struct SmoothL1 {
    DUSKNET_PORTABLE Tangent operator()(float output, float target) const {
        const float difference = output - target;
        const float distance = std::fabs(difference);
        return distance < 1 ? Tangent{distance * distance, difference}
                            : Tangent{2 * distance - 1, std::copysign(1.0F, difference)};
    }
};

}  // namespace

std::unique_ptr<Loss> make_smooth_loss(Section& /*options*/, const Shape& outputs) {
    return std::make_unique<ElementwiseLoss<SmoothL1>>(outputs);
}

}  // namespace dusknet

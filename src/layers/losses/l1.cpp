#include "layers/losses/elementwise.h"

namespace dusknet {
namespace {

struct AbsoluteError {
    DUSKNET_PORTABLE Tangent operator()(float output, float target) const {
        const float difference = output - target;
        return {std::fabs(difference), difference == 0 ? 0 : std::copysign(1.0F, difference)};
    }
};

}  // namespace

std::unique_ptr<Loss> make_l1_loss(Section& /*options*/, const Shape& outputs) {
    return std::make_unique<ElementwiseLoss<AbsoluteError>>(outputs);
}

}  // namespace dusknet

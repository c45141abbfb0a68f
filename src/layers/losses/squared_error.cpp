// [cost] type=sse and type=masked. As in Darknet, they follow the slope of half the reported loss.

#include "layers/losses/elementwise.h"

namespace dusknet {
namespace {

struct SquaredError {
    DUSKNET_PORTABLE Tangent operator()(float output, float target) const {
        const float difference = output - target;
        return {difference * difference, difference};
    }
};

/// Darknet's mark for a target that is not known.
constexpr float masked_target = -1234;

struct MaskedSquaredError {
    DUSKNET_PORTABLE Tangent operator()(float output, float target) const {
        return target == masked_target ? Tangent{0, 0} : SquaredError{}(output, target);
    }
};

struct MaskedLoss final : ElementwiseLoss<MaskedSquaredError> {
    using ElementwiseLoss::ElementwiseLoss;

    bool ignores(float target) const override {
        return target == masked_target;
    }
};

}  // namespace

std::unique_ptr<Loss> make_sse_loss(Section& /*options*/, const Shape& outputs) {
    return std::make_unique<ElementwiseLoss<SquaredError>>(outputs);
}

std::unique_ptr<Loss> make_masked_loss(Section& /*options*/, const Shape& outputs) {
    return std::make_unique<MaskedLoss>(outputs);
}

}  // namespace dusknet

#include "layers/losses/class_losses.h"
#include "layers/losses/elementwise.h"

namespace dusknet {
namespace {

struct CrossEntropyOfLogit {
    DUSKNET_PORTABLE Tangent operator()(float logit, float target) const {
        return {fmaxf(logit, 0) - logit * target + log1pf(expf(-fabsf(logit))),
                logistic_of(logit) - target};
    }
};

}  // namespace

std::unique_ptr<Loss> make_binary_cross_entropy_loss(const Shape& logits) {
    return std::make_unique<ElementwiseLoss<CrossEntropyOfLogit>>(logits);
}

}  // namespace dusknet

#pragma once

#include "network/plan/plan.h"

namespace dusknet {

/// Test-time augmentation: runs an inference plan on the mirrored and shifted copies of a batch
/// that its cfg asks for. With none, it is a plain forward pass.
class TestViews {
public:
    explicit TestViews(Plan& plan) : plan_(plan) {}

    /// Leaves the mean in the last layer's output. The other layers hold those of the input itself.
    void forward(Span input, const Pass& pass);

private:
    Plan& plan_;
    Buffer moved_;
    Buffer sum_;
};

}  // namespace dusknet

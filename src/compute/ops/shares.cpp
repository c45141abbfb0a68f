#include "compute/ops/shares.h"

#include "compute/launch/kernel.h"

namespace dusknet {
namespace {

struct TakeShares {
    Shares shares;
    Index spacing;
    const float* x;
    float* y;

    DUSKNET_PORTABLE void operator()(Index list, Index /*column*/) const {
        shares.forward(x + list * spacing, y + list * spacing);
    }
};

struct SharesBackward {
    Shares shares;
    Index spacing;
    const float* x;
    const float* y;
    float* gradient;

    DUSKNET_PORTABLE void operator()(Index list, Index /*column*/) const {
        const Index first = list * spacing;
        shares.backward(x + first, y + first, gradient + first);
    }
};

}  // namespace

void take_shares(const Shares& shares, Index lists, Index spacing, Span x, Span y) {
    for_each_cell(y.device(), lists, 1, TakeShares{shares, spacing, x.read(), y.overwrite()});
}

void shares_backward(const Shares& shares, Index lists, Index spacing, Span x, Span y,
                     Span gradient) {
    for_each_cell(y.device(), lists, 1,
                  SharesBackward{shares, spacing, x.read(), y.read(), gradient.modify()});
}

}  // namespace dusknet

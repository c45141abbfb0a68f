#include "compute/ops/activations.h"

#include "compute/cpu/simd/channels.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/shares.h"

namespace dusknet {
namespace {

struct MultiplyBySlope {
    Index channels;
    Activation activation;
    const float* known;  // the output if the derivative follows from that, and otherwise the input
    float* gradient;

    bool can_pack() const {
        return all_suit_packs(known, gradient);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const Index at = row * channels + channel;
        const auto slope = [this](float value) {
            return has_derivative_at_output(activation) ? derivative_at_output(activation, value)
                                                        : tangent_at(activation, value).slope;
        };
        store(gradient + at, load<n>(gradient + at) * each_lane(slope, load<n>(known + at)));
    }
};

Shares shares_of_channels(Activation activation, Index channels) {
    using enum Shares::Term;
    if (activation == Activation::normalize_channels) {
        return {rectified, 0, channels, 1};
    }
    const bool bounded = activation == Activation::normalize_channels_softmax_maxval;
    return {bounded ? bounded_exponential : exponential, 0, channels, 1};
}

}  // namespace

void apply_activation(Index rows, Index channels, Activation activation, Span x, Span y) {
    if (mixes_channels(activation)) {
        take_shares(shares_of_channels(activation, channels), rows, channels, x, y);
    } else {
        apply_epilogue(rows, channels, x, {.activation = activation}, y);
    }
}

void activation_backward(Index rows, Index channels, Activation activation, Span x, Span y,
                         Span gradient) {
    if (activation == Activation::linear) {
        return;
    }
    if (mixes_channels(activation)) {
        shares_backward(shares_of_channels(activation, channels), rows, channels, x, y, gradient);
        return;
    }
    const bool from_output = has_derivative_at_output(activation);
    const MultiplyBySlope op{channels, activation, (from_output ? y : x).read(), gradient.modify()};
    if (y.device().gpu() == nullptr && !from_output) {
        cpu::parallel_rows(rows, channels, [&](Range mine) {
            cpu::multiply_by_slopes({mine, {0, channels}, channels}, activation, op.known,
                                    op.gradient);
        });
        return;
    }
    for_each_pack(y.device(), rows, channels, op);
}

}  // namespace dusknet

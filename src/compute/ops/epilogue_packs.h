#pragma once

// The parts of an epilogue, on packs, for the functors that apply one or go back through one.

#include "compute/launch/pack.h"
#include "compute/ops/epilogue.h"

namespace dusknet {

inline bool suits_packs(const RawEpilogue& epilogue) {
    return all_suit_packs(epilogue.scale, epilogue.shift, epilogue.residual);
}

template <int n>
DUSKNET_PORTABLE Pack<n> activate(Activation activation, Pack<n> x) {
    if (is_rectifier(activation)) {  // the usual case, which then needs no branch for each lane
        const float slope = negative_slope(activation);
        return each_lane([slope](float lane) { return lane > 0 ? lane : slope * lane; }, x);
    }
    return each_lane([activation](float lane) { return activate(activation, lane); }, x);
}

template <int n>
DUSKNET_PORTABLE Pack<n> derivative_at_output(Activation activation, Pack<n> y) {
    return each_lane([activation](float lane) { return derivative_at_output(activation, lane); },
                     y);
}

/// activation(x * scale + shift). The multiply-add rounds once on every device, so all agree on
/// which side of relu's kink a value lies.
template <int n>
DUSKNET_PORTABLE Pack<n> first_stage(const RawEpilogue& epilogue, Pack<n> x, Index channel) {
    const Pack<n> scale = epilogue.scale != nullptr ? load<n>(epilogue.scale + channel) : 1;
    const Pack<n> shift = epilogue.shift != nullptr ? load<n>(epilogue.shift + channel) : 0;
    const auto multiply_add = [](float a, float b, float c) {
        return std::fma(a, b, c);
    };
    return activate(epilogue.activation, each_lane(multiply_add, x, scale, shift));
}

/// The whole epilogue of the values at offset `at`.
template <int n>
DUSKNET_PORTABLE Pack<n> whole_epilogue(const RawEpilogue& epilogue, Pack<n> x, Index at,
                                        Index channel) {
    const Pack<n> first = first_stage(epilogue, x, channel);
    const Pack<n> sum =
        epilogue.residual != nullptr ? first + load<n>(epilogue.residual + at) : first;
    return activate(epilogue.final_activation, sum);
}

}  // namespace dusknet

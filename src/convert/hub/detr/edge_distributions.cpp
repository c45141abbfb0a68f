#include "convert/hub/detr/edge_distributions.h"

#include <cmath>

#include "base/fail.h"

namespace dusknet {
namespace {

constexpr Index box_edges = 4;

/// The bins lie closer together near 0, which is the middle one.
double distance_of_bin(Index bin, Index bins, double bound) {
    const Index last = bins / 2;
    const Index away = std::abs(bin - last);
    const double share = static_cast<double>(away) / static_cast<double>(last - 1);
    const double distance = away == last ? 2 * bound : std::pow(bound + 1, share) - 1;
    return bin < last ? -distance : distance;
}

}  // namespace

Index EdgeDistributions::probabilities(Index logits, const std::string& name) const {
    Draft& draft = modules.draft;
    const Index bins = modules.reshape(logits, {0, box_edges, -1});
    if (const Index count = draft.dims_of(bins).back(); count < 5 || count % 2 == 0) {
        fail("each edge of a box has {} bins, but needs an odd number, from 5", count);
    }
    return draft.named(add_softmax(draft, bins, -1), name + ".distributions");
}

/// An edge that moves outwards takes the centre half as far, and lengthens one side. So one table
/// takes all probabilities to the changes of the centre and the sides, as shares of the sides.
Index EdgeDistributions::boxes(Index probabilities, Index guesses, const std::string& name) const {
    Draft& draft = modules.draft;
    const Index bins = draft.dims_of(probabilities).back();
    HostTensor table{{box_edges * bins, 4}, std::vector<float>(box_edges * bins * 4)};
    for (Index row = 0; row < box_edges * bins; ++row) {
        const Index edge = row / bins;
        const auto share =
            static_cast<float>(distance_of_bin(row % bins, bins, bound) / steps_in_side);
        table.values[row * 4 + edge % 2] = edge < 2 ? -share / 2 : share / 2;
        table.values[row * 4 + 2 + edge % 2] = share;
    }
    const Index sides = draft.named(draft.channel_slice(guesses, {2, 4}), name + ".sides");
    const Index units = draft.named(draft.concatenation({sides, sides}), name + ".units");
    const Index effects = draft.named(add_constant(draft, table), "bins");
    Index x = add_matmul(draft, modules.reshape(probabilities, {0, -1}), effects, false, false);
    x = add_elementwise(draft, "multiply", {x, units});
    return draft.named(draft.sum(x, guesses), name + ".boxes");
}

Index EdgeDistributions::quality(Index probabilities, Index top, const std::string& module,
                                 const std::string& name) const {
    Draft& draft = modules.draft;
    const Index peaks =
        draft.named(add_topk(draft, probabilities, -1, top, {"output=values"}), name + ".peaks");
    const Index mean = draft.named(add_reduce(draft, "mean", peaks, -1), name + ".mean_peak");
    return modules.perceptron(modules.reshape(draft.concatenation({peaks, mean}), {0, -1}), module,
                              name + ".quality");
}

}  // namespace dusknet

#include "data/sampler.h"

namespace dusknet {

std::span<const Index> Sampler::batch_of(Index step) {
    const Index epoch = (step - 1) / steps_in_epoch();
    if (epoch != shuffled_for_) {
        // Not std::shuffle, whose order differs between standard libraries.
        const Random random = random_.stream(epoch);
        for (Index i = 0; i < std::ssize(order_); ++i) {
            order_[i] = i;
            std::swap(order_[i], order_[random.below(i + 1, i)]);
        }
        shuffled_for_ = epoch;
    }
    const Index first = (step - 1) % steps_in_epoch() * batch_;
    return std::span(order_).subspan(first, std::min(batch_, std::ssize(order_) - first));
}

}  // namespace dusknet

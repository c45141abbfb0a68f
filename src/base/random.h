#pragma once

#include <cstdint>

#include "base/index.h"

namespace dusknet {

/// Counter-based random numbers: a draw depends only on the key and its position, so threads and
/// devices agree on it whatever order they work in.
struct Random {
    std::uint64_t key = 0;

    /// 64 random bits, by the SplitMix64 generator.
    constexpr std::uint64_t bits(Index position) const {
        std::uint64_t x = key + (static_cast<std::uint64_t>(position) + 1) * 0x9e3779b97f4a7c15;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
        x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
        return x ^ (x >> 31);
    }

    /// An independent stream, such as one for each layer or step.
    constexpr Random stream(Index number) const {
        return {bits(number)};
    }

    /// In [0, 1).
    constexpr float uniform(Index position) const {
        return static_cast<float>(static_cast<std::int32_t>(bits(position) >> 40)) * 0x1p-24F;
    }

    /// Darknet's: from 1 to `limit`, and inverted half the time.
    constexpr float factor(float limit, Index position) const {
        const float draw = 2 * uniform(position) - 1;
        return draw < 0 ? 1 / (1 - draw * (limit - 1)) : 1 + draw * (limit - 1);
    }

    /// In [0, count).
    constexpr Index below(Index count, Index position) const {
        return static_cast<Index>(bits(position) % static_cast<std::uint64_t>(count));
    }
};

/// What a run's seed is used for. Each use has a stream of its own.
enum class RandomUse {
    initial_weights,
    sample_order,
    steps,
    benchmark_input,
    augmentation,
    rate,
    input_size,
    generation
};

constexpr std::uint64_t default_seed = 1;

constexpr Random random_for(std::uint64_t seed, RandomUse use) {
    return Random{seed}.stream(static_cast<Index>(use));
}

}  // namespace dusknet

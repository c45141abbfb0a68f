#pragma once

// What the files of plain layers share.

#include "support/plain_network.h"

namespace dusknet::plain {

/// What one layer can see.
struct Context {
    Section& options;
    const Tensor& x;
    const std::vector<Tensor>& earlier;
    double*& unread;  // parameters
    std::optional<Random> step;
    bool has_time_steps;

    double* take(Index count) const {
        return std::exchange(unread, unread + count);
    }

    const Tensor& layer(Index number) const {
        return earlier[number < 0 ? std::ssize(earlier) + number : number];
    }

    /// Those that `from` lists, after the previous layer if they are fewer than `count`.
    std::vector<Tensor> operands(Index count) const {
        std::vector<Tensor> all;
        for (const Index number : options.integers("from", any_integer)) {
            all.push_back(layer(number));
        }
        if (std::ssize(all) < count) {
            all.insert(all.begin(), x);
        }
        return all;
    }
};

/// Nothing unless it is a general layer.
std::optional<Tensor> run_general(const Context& layer);

}  // namespace dusknet::plain

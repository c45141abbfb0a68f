#pragma once

// Without labels, quantizing is measured by how far it changes the answers.

#include <cmath>
#include <functional>

#include "base/lists.h"
#include "network/architecture.h"

namespace dusknet {

/// How good a model is.
struct Score {
    double value = 1;
    double drop = 0;  // what has been lost since the model was in float, as a fraction
};

/// One sample's output of each of a network's ends().
using EndOutputs = std::span<const float* const>;

/// Takes some samples through a model as it is now, and shows each one's outputs to the visitor.
using SampleRun = std::function<void(const std::function<void(EndOutputs)>& visit)>;

/// How well a model agrees with the answers that it gave earlier.
struct Agreement {
    std::function<Score()> measure;

    /// How many samples or objects the score counts, if each is simply right or wrong.
    std::optional<Index> trials{};
};

/// Keeps answer(outputs) for each sample, to compare(those, later ones). count(an answer) is its
/// trials.
template <class Answer, class Compare, class Count>
Agreement agreement_on(const SampleRun& run, Answer answer, Compare compare, Count count) {
    const auto ask = [=] {
        std::vector<decltype(answer(EndOutputs{}))> all;
        run([&](EndOutputs outputs) { all.push_back(answer(outputs)); });
        return all;
    };
    auto before = ask();
    const Index trials = sum_of(before, count);
    return {[ask, compare, kept = std::move(before)] { return compare(kept, ask()); }, trials};
}

/// For answers that are lists, such as a class for each cell.
template <class Answer>
Score share_of_same_values(const std::vector<Answer>& before, const std::vector<Answer>& now) {
    double values = 0;
    double changed = 0;
    for (size_t i = 0; i < before.size(); ++i) {
        for (size_t k = 0; k < before[i].size(); ++k) {
            ++values;
            changed += before[i][k] != now[i][k] ? 1 : 0;
        }
    }
    return {1 - changed / values, changed / values};
}

using OutputValues = std::vector<float>;

inline auto last_outputs_of(const Architecture& network) {
    return [size = network.output_shape().size()](EndOutputs outputs) {
        return OutputValues(outputs.back(), outputs.back() + size);
    };
}

/// How far some outputs are from the float model's.
struct SquaredError {
    double differences = 0;
    double squares = 0;

    void add(std::span<const float> exact, std::span<const float> found) {
        for (size_t i = 0; i < exact.size(); ++i) {
            differences += std::pow(double{found[i]} - exact[i], 2);
            squares += std::pow(exact[i], 2);
        }
    }

    /// The root mean square of the differences, over that of the exact outputs.
    double relative() const {
        return squares > 0 ? std::sqrt(differences / squares) : differences;
    }
};

}  // namespace dusknet

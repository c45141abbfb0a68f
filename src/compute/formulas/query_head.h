#pragma once

// The outputs of a head like DETR's. Each of a fixed set of queries predicts a box, as its centre
// and size in fractions of the input, and has a logit for each class.

#include <cmath>

#include "compute/formulas/activation.h"

namespace dusknet {

struct QueryHead {
    Index queries = 0;
    Index classes = 0;
    bool has_softmax = false;  // over the classes and one more, "no object"; or else sigmoids

    constexpr Index logits() const {
        return classes + (has_softmax ? 1 : 0);
    }

    /// A decoded query is laid out like a decoded cell of an AnchorFreeHead.
    constexpr Index floats_in_query() const {
        return 4 + classes;
    }
};

/// One query's probabilities.
class QueryScores {
public:
    DUSKNET_PORTABLE QueryScores(const QueryHead& head, const float* logits)
        : logits_(logits), has_softmax_(head.has_softmax), greatest_(logits[0]) {
        if (has_softmax_) {
            for (Index i = 1; i < head.logits(); ++i) {
                greatest_ = logits[i] > greatest_ ? logits[i] : greatest_;
            }
            float sum = 0;
            for (Index i = 0; i < head.logits(); ++i) {
                sum += std::exp(logits[i] - greatest_);
            }
            log_sum_ = std::log(sum);
        }
    }

    DUSKNET_PORTABLE float probability(Index i) const {
        return has_softmax_ ? std::exp(log_of_softmax(i)) : logistic_of(logits_[i]);
    }

    DUSKNET_PORTABLE float log_of_softmax(Index i) const {
        return logits_[i] - greatest_ - log_sum_;
    }

private:
    const float* logits_;
    bool has_softmax_;
    float greatest_;
    float log_sum_ = 0;
};

}  // namespace dusknet

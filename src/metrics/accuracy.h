#pragma once

#include <map>

#include "data/class_names.h"

namespace dusknet {

/// How a classifier does on each class.
class Scoreboard {
public:
    struct Mistake {
        Index sample;
        Index truth;
        Index predicted;
        float probability;  // of the predicted class
    };

    struct ClassScore {
        Index samples = 0;
        Index predicted = 0;
        Index correct = 0;

        // NaN where there is nothing to divide by.
        double precision() const;
        double recall() const;
    };

    using Confusion = std::map<std::pair<Index, Index>, Index>;  // counts, by truth and prediction

    explicit Scoreboard(const Shape& outputs)
        : outputs_(outputs), scores_(outputs.size()), by_rank_(outputs.size()) {}

    /// Both arrays are in the order of memory. Of equal outputs, the first wins.
    void add(Index sample, const float* outputs, const float* target);

    /// The share of samples whose class is among the `count` greatest outputs.
    double top(Index count) const;

    const std::vector<ClassScore>& scores() const {
        return scores_;
    }

    const Confusion& confusion() const {
        return confusion_;
    }

    Index count(Index truth, Index predicted) const;

    /// The most confident first.
    std::vector<Mistake> worst_mistakes(Index most) const;

private:
    Shape outputs_;
    std::vector<ClassScore> scores_;
    std::vector<Index> by_rank_;  // the samples whose class had that many others ahead of it
    Confusion confusion_;
    std::vector<Mistake> mistakes_;
    Index samples_ = 0;
};

/// The confusion matrix as a picture.
std::string confusion_as_svg(const Scoreboard& board, const ClassNames& names,
                             const std::string& title);

}  // namespace dusknet

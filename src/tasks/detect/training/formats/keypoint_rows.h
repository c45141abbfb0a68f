#pragma once

// A row of a box and its keypoints has the same form as a polygon's: a class, and then many
// fractions. One row can be read either way, but the rows of a set together tell which they are.

#include <map>
#include <set>
#include <span>

#include "base/index.h"

namespace dusknet {

/// Counts of the numbers that follow a row's class.
using RowLengths = std::set<Index>;

/// Whether the numbers can only be a box and then points that each have a visibility.
bool has_visibilities(std::span<const double> numbers);

class KeypointSurvey {
public:
    /// Takes the numbers that follow the class, in a row that could be a polygon.
    void add(std::span<const double> numbers);

    /// The lengths of the rows that are a box and keypoints.
    RowLengths keypoint_lengths() const;

private:
    struct Votes {
        Index rows = 0;
        Index possible = 0;  // that make sense as a box and keypoints
        Index likely = 0;    // that also make a poor polygon
        Index dented = 0;    // whose first corner would point inwards

        bool are_for_keypoints() const;
    };

    Votes overall_;
    std::map<Index, Votes> by_length_;
};

}  // namespace dusknet

#pragma once

#include <span>
#include <vector>

#include "compute/int8/coding.h"

namespace dusknet {

/// Counts a tensor's values. A bin is the leading bits of a float, so it is about 3% wide at any
/// magnitude, and the range need not be known beforehand.
class Histogram {
public:
    Histogram();

    void add(std::span<const float> values);
    void add(const Histogram& other);

    bool is_finite() const;

    /// The coding with the least squared error, in which that of clipping counts extra. Rare large
    /// values are often the ones that a network decides by.
    Coding best_coding() const;

private:
    std::vector<Index> counts_;
};

}  // namespace dusknet

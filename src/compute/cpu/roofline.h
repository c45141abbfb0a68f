#pragma once

#include <map>

#include "base/index.h"

namespace dusknet::cpu {

/// The two limits on any kernel's speed, measured on all threads of the pool: how fast the CPU can
/// multiply and add, and how fast it can read.
class Roofline {
public:
    Roofline();

    /// A multiply-add counts as two operations.
    double operations_per_second() const {
        return operations_per_second_;
    }

    /// For reading about so many bytes again and again, from whichever cache can hold them.
    double bytes_per_second(double bytes);

private:
    double operations_per_second_;
    std::map<Index, double> bandwidths_;  // by the floats that each thread reads
};

}  // namespace dusknet::cpu

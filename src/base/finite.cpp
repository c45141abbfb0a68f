#include "base/finite.h"

#include <cfloat>

namespace dusknet {

/// It never stops early, so the compiler can use vectors.
bool all_finite(const float* values, Index count) {
    int others = 0;
    for (Index i = 0; i < count; ++i) {
        others |= std::fabs(values[i]) <= FLT_MAX ? 0 : 1;
    }
    return others == 0;
}

}  // namespace dusknet

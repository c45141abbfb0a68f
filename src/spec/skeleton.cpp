#include "spec/skeleton.h"

namespace dusknet {

Skeleton Skeleton::usual(Index points) {
    if (points == 17) {
        return {{0.026, 0.025, 0.025, 0.035, 0.035, 0.079, 0.079, 0.072, 0.072, 0.062, 0.062, 0.107,
                 0.107, 0.087, 0.087, 0.089, 0.089},
                {0, 1,  0, 2,  1, 3,  2,  4,  5,  6,  5,  7,  7,  9,  6,  8,
                 8, 10, 5, 11, 6, 12, 11, 12, 11, 13, 13, 15, 12, 14, 14, 16}};
    }
    return {std::vector(points, 0.067),
            points == 2 ? std::vector<Index>{0, 1} : std::vector<Index>{}};
}

}  // namespace dusknet

#include "base/duration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/index.h"

namespace dusknet {

std::string describe_duration(double seconds) {
    constexpr double longest = 1e12;
    const Index whole = std::llround(std::min(seconds, longest));
    if (whole < 60) {
        return fmt::format("{} s", whole);
    }
    if (whole < 3600) {
        return fmt::format("{} min {} s", whole / 60, whole % 60);
    }
    constexpr Index day = 86'400;
    if (whole >= 2 * day) {
        return fmt::format("{} days", (whole + day / 2) / day);
    }
    return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace dusknet

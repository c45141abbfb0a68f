#include "image/mask.h"

#include <algorithm>

namespace dusknet {

Mask Mask::of_bytes(Index width, std::span<const std::uint8_t> bytes) {
    Mask mask(width);
    for (auto row = bytes.begin(); row != bytes.end(); row += width) {
        for (auto next = row; next != row + width;) {
            const std::uint8_t value = *next;
            next = std::find_if(next, row + width, [&](auto byte) { return byte != value; });
            mask.extend(next - row, value);
        }
    }
    return mask;
}

void Mask::extend(Index end, Index value) {
    if (std::ssize(runs_) > row_starts_.back() && runs_.back().value == value) {
        runs_.pop_back();
    }
    runs_.push_back({static_cast<std::int32_t>(end), static_cast<std::int32_t>(value)});
    if (end == width_) {
        row_starts_.push_back(std::ssize(runs_));
    }
}

void Mask::append(const Mask& below) {
    for (const StoredRun& run : below.runs_) {
        extend(run.end, run.value);
    }
}

Mask::Run Mask::run_at(Index y, Index x) const {
    const auto first = runs_.begin() + row_starts_[y];
    const auto found =
        std::ranges::upper_bound(first, runs_.begin() + row_starts_[y + 1], x, {}, &StoredRun::end);
    return {{found == first ? 0 : found[-1].end, found->end}, found->value};
}

std::vector<Index> Mask::areas(Index count) const {
    std::vector<Index> pixels(count);
    for_each_run([&](Index /*y*/, const Run& run) {
        if (run.value < count) {
            pixels[run.value] += run.columns.size();
        }
    });
    return pixels;
}

std::vector<std::uint8_t> Mask::bytes() const {
    std::vector<std::uint8_t> all;
    all.reserve(shape().size());
    for_each_run([&](Index /*y*/, const Run& run) {
        all.insert(all.end(), run.columns.size(), static_cast<std::uint8_t>(run.value));
    });
    return all;
}

}  // namespace dusknet

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/canvas.h"

namespace dusknet {

/// A number for each pixel of an image, such as its class. It is kept as runs along the rows, so
/// its memory goes by the length of its outlines, and not by its area.
class Mask {
public:
    /// Stands for a pixel that has no class, and that counts in neither training nor scores.
    static constexpr Index ignored = 255;

    struct Run {
        Range columns;
        Index value;
    };

    /// It has no rows yet.
    explicit Mask(Index width = 1) : width_(width) {}

    /// From a byte for each pixel, row by row.
    static Mask of_bytes(Index width, std::span<const std::uint8_t> bytes);

    /// Gives the next pixels of the unfinished row a value, up to the column `end`.
    void extend(Index end, Index value);

    /// Adds the rows of a mask of the same width.
    void append(const Mask& below);

    /// Of one channel.
    Shape shape() const {
        return {1, std::ssize(row_starts_) - 1, width_};
    }

    Run run_at(Index y, Index x) const;

    /// Calls visit(y, run) for each, in order.
    template <class Visit>
    void for_each_run(const Visit& visit) const {
        for (Index y = 0; y + 1 < std::ssize(row_starts_); ++y) {
            for (Index i = row_starts_[y], begin = 0; i < row_starts_[y + 1]; ++i) {
                visit(y, Run{{begin, runs_[i].end}, runs_[i].value});
                begin = runs_[i].end;
            }
        }
    }

    /// With change(value) in place of each value.
    template <class Change>
    Mask changed(const Change& change) const {
        Mask result(width_);
        for_each_run(
            [&](Index, const Run& run) { result.extend(run.columns.end, change(run.value)); });
        return result;
    }

    /// How many pixels have each value below `count`.
    std::vector<Index> areas(Index count) const;

    /// Row by row. The values must be below 256.
    std::vector<std::uint8_t> bytes() const;

private:
    struct StoredRun {
        std::int32_t end;
        std::int32_t value;
    };

    Index width_;
    std::vector<StoredRun> runs_;
    std::vector<Index> row_starts_{0};  // in runs_, and then that of the unfinished row
};

}  // namespace dusknet

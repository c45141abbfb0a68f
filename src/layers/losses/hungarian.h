#pragma once

// The Hungarian method, by shortest augmenting paths. It gives each row of a matrix of costs a
// column of its own, so that the sum of their costs is least.

#include <cfloat>

#include "base/index.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// One thread runs it, in memory that it is lent. Indices are kept there as floats.
class Hungarian {
public:
    static constexpr int none = -1;

    static constexpr Index floats(Index columns) {
        return 6 * columns;
    }

    /// There must be no more rows than columns.
    DUSKNET_PORTABLE Hungarian(int columns, float* memory)
        : columns_(columns),
          owners_(memory),
          row_prices_(owners_ + columns),
          column_prices_(row_prices_ + columns),
          distances_(column_prices_ + columns),
          came_from_(distances_ + columns),
          is_settled_(came_from_ + columns) {
        for (int column = 0; column < columns; ++column) {
            owners_[column] = none;
            row_prices_[column] = column_prices_[column] = 0;
        }
    }

    /// Gives a new row a column, which may move earlier rows to other columns. Each cost(row,
    /// column) must be finite.
    template <class Cost>
    DUSKNET_PORTABLE void add_row(int row, const Cost& cost) const {
        for (int column = 0; column < columns_; ++column) {
            distances_[column] = FLT_MAX;
            came_from_[column] = none;
            is_settled_[column] = 0;
        }
        int end = none;  // of the path, whose first step is from the new row
        for (int from = row; from != none; from = owner_of(end)) {
            end = settle_nearest(from, end, cost);
        }
        const float length = distances_[end];
        row_prices_[row] = length;
        for (int column = 0; column < columns_; ++column) {
            if (is_settled_[column] != 0 && column != end) {
                row_prices_[owner_of(column)] += length - distances_[column];
                column_prices_[column] -= length - distances_[column];
            }
        }
        while (end != none) {
            const auto before = static_cast<int>(came_from_[end]);
            owners_[end] = static_cast<float>(before == none ? row : owner_of(before));
            end = before;
        }
    }

    /// The row that has a column, or none.
    DUSKNET_PORTABLE int owner_of(int column) const {
        return static_cast<int>(owners_[column]);
    }

private:
    /// A step of Dijkstra's search, from a row that was reached through its column `via`. Prices
    /// keep the steps between owned columns from being negative.
    template <class Cost>
    DUSKNET_PORTABLE int settle_nearest(int row, int via, const Cost& cost) const {
        const float so_far = (via == none ? 0 : distances_[via]) - row_prices_[row];
        int nearest = none;
        for (int column = 0; column < columns_; ++column) {
            if (is_settled_[column] != 0) {
                continue;
            }
            const float distance = so_far + cost(row, column) - column_prices_[column];
            if (distance < distances_[column]) {
                distances_[column] = distance;
                came_from_[column] = static_cast<float>(via);
            }
            // Of equals, a free column ends the search soonest.
            if (nearest == none || distances_[column] < distances_[nearest] ||
                (distances_[column] == distances_[nearest] && owner_of(nearest) != none)) {
                nearest = column;
            }
        }
        is_settled_[nearest] = 1;
        return nearest;
    }

    int columns_;
    float* owners_;
    float* row_prices_;
    float* column_prices_;
    float* distances_;
    float* came_from_;
    float* is_settled_;
};

}  // namespace dusknet

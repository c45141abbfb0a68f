#include "compute/ops/selection.h"

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

/// Keeps the best indices of one line so far, as a heap whose root is the worst of them.
struct BestOfLine {
    const float* values;
    float* heap;
    Index apart;  // in both
    float sign;

    DUSKNET_PORTABLE float& at(Index place) const {
        return heap[place * apart];
    }

    DUSKNET_PORTABLE bool is_worse(float a, float b) const {
        const float of_a = sign * values[static_cast<int>(a) * apart];
        const float of_b = sign * values[static_cast<int>(b) * apart];
        return of_a < of_b || (of_a == of_b && a > b);
    }

    /// Puts an index at `place`, or as far below as it belongs, in a heap of that size.
    DUSKNET_PORTABLE void sink(float index, Index place, Index size) const {
        for (Index child = 2 * place + 1; child < size; place = child, child = 2 * child + 1) {
            child += child + 1 < size && is_worse(at(child + 1), at(child)) ? 1 : 0;
            if (!is_worse(at(child), index)) {
                break;
            }
            at(place) = at(child);
        }
        at(place) = index;
    }
};

struct FindTopK {
    AxisSplit split;
    Index k;
    float sign;
    const float* x;
    float* indices;

    DUSKNET_PORTABLE void find(Index row, Index column) const {
        const BestOfLine best{x + split.start_of(row, column),
                              indices + row * k * split.inner + column, split.inner, sign};
        for (Index i = k - 1; i >= 0; --i) {
            best.sink(static_cast<float>(i), i, k);
        }
        for (Index i = k; i < split.length; ++i) {
            if (best.is_worse(best.at(0), static_cast<float>(i))) {
                best.sink(static_cast<float>(i), 0, k);
            }
        }
        for (Index size = k - 1; size > 0; --size) {
            const float last = best.at(size);
            best.at(size) = best.at(0);
            best.sink(last, 0, size);
        }
    }

    DUSKNET_PORTABLE void operator()(Index row, Range columns) const {
        for (Index column = columns.begin; column < columns.end; ++column) {
            find(row, column);
        }
    }
};

/// Finds the data that the cells of a gather's result come from.
struct GatherSource {
    GatherShape shape;
    const float* indices;
    Divisor outer{shape.data.outer};

    /// `row` counts the outer steps through the batch, and `number` the values taken from a line.
    DUSKNET_PORTABLE Index offset_of(Index row, Index number, Index column) const {
        const auto [sample, own_row] = outer.divide(row);
        const Index cell = (own_row * shape.count + number) * shape.data.inner + column;
        const float given = indices[shape.indices.offset_of(sample, cell)];
        const auto length = static_cast<float>(shape.data.length);
        const float counted = given < 0 ? given + length : given;
        const float index = counted >= length ? length - 1 : counted > 0 ? counted : 0;
        return shape.data.start_of(row, column) + static_cast<int>(index) * shape.data.inner;
    }
};

struct GatherValues {
    GatherSource source;
    Divisor count;
    bool takes_whole_rows;  // all columns have one index
    const float* x;
    float* y;

    DUSKNET_PORTABLE void operator()(Index result_row, Range columns) const {
        const auto [row, number] = count.divide(result_row);
        const Index start = source.offset_of(row, number, 0);
        for (Index column = columns.begin; column < columns.end; ++column) {
            y[result_row * source.shape.data.inner + column] =
                x[takes_whole_rows ? start + column : source.offset_of(row, number, column)];
        }
    }
};

struct ScatterValues {
    GatherSource source;
    const float* dy;
    float* dx;

    DUSKNET_PORTABLE void operator()(Index row, Range columns) const {
        const GatherShape& shape = source.shape;
        for (Index number = 0; number < shape.count; ++number) {
            const float* terms = dy + (row * shape.count + number) * shape.data.inner;
            for (Index column = columns.begin; column < columns.end; ++column) {
                dx[source.offset_of(row, number, column)] += terms[column];
            }
        }
    }
};

}  // namespace

void find_top_k(Index batch, const AxisSplit& split, Index k, bool smallest, Span x, Span indices) {
    constexpr Index work_for_value = 8;
    for_each_row_part(x.device(), batch * split.outer, split.inner, work_for_value * split.length,
                      FindTopK{split, k, smallest ? -1.0F : 1.0F, x.read(), indices.overwrite()});
}

void gather_along(const GatherShape& shape, Index batch, Span x, Span indices, Span y) {
    const Index columns = shape.data.inner;
    const bool takes_whole_rows =
        columns == 1 || (shape.indices.step() == 0 && shape.indices.run_from(0) >= columns);
    for_each_row_part(x.device(), batch * shape.data.outer * shape.count, columns, 1,
                      GatherValues{{shape, indices.read()},
                                   Divisor(shape.count),
                                   takes_whole_rows,
                                   x.read(),
                                   y.overwrite()});
}

void scatter_along(const GatherShape& shape, Index batch, Span dy, Span indices, Span dx) {
    for_each_row_part(dy.device(), batch * shape.data.outer, shape.data.inner, shape.count,
                      ScatterValues{{shape, indices.read()}, dy.read(), dx.modify()});
}

}  // namespace dusknet

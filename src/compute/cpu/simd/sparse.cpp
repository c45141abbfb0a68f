#include "compute/cpu/simd/sparse.h"

#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// Sums `vectors` vectors of each row, from `column` on.
template <int vectors, class Count>
void gather_columns(SparseView a, DenseRows<const float> b, Destination c, Index c_stride,
                    Index column, Count last_lanes) {
    for (Index i = 0; i < a.rows; ++i) {
        const SparseRow row = a.row(i);
        Vector sums[1][vectors];
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA { sums[0][v] = zero(); });
        for (Index k = 0; k < row.size; ++k) {
            const float* from = b.data + row.columns[k] * b.stride + column;
            for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
                const Vector value =
                    v + 1 < vectors ? load(from + v * lanes) : load(from + v * lanes, last_lanes);
                sums[0][v] = hn::MulAdd(splat(row.values[k]), value, sums[0][v]);
            });
        }
        store_tile(sums, c, {i * c_stride}, column, last_lanes);
    }
}

/// Takes the columns from `column` on in the widest tiles that fit, halving down to part of a
/// vector.
template <int vectors>
void gather_from(const SparseView& a, DenseRows<const float> b, const Destination& c,
                 Index c_stride, Index column) {
    for (; column + vectors * lanes <= b.width; column += vectors * lanes) {
        gather_columns<vectors>(a, b, c, c_stride, column, AllLanes{});
    }
    if constexpr (vectors > 1) {
        gather_from<vectors / 2>(a, b, c, c_stride, column);
    } else if (column < b.width) {
        gather_columns<1>(a, b, c, c_stride, column, b.width - column);
    }
}

}  // namespace

void gather_rows(const SparseView& a, DenseRows<const float> b, const Destination& c,
                 Index c_stride) {
    gather_from<8>(a, b, c, c_stride, 0);
}

void scatter_rows(const SparseView& a, Range targets, DenseRows<const float> b,
                  DenseRows<float> c) {
    const bool all = targets.begin == 0 && targets.end >= a.columns;
    for (Index i = 0; i < a.rows; ++i) {
        const SparseRow row = all ? a.row(i) : a.row(i).within(targets);
        const float* from = b.data + i * b.stride;
        for (Index k = 0; k < row.size; ++k) {
            float* to = c.data + row.columns[k] * c.stride;
            const float* later = c.data + row.columns[std::min(k + 4, row.size - 1)] * c.stride;
            const Vector weight = splat(row.values[k]);
            for_each_vector(b.width, [&](Index j, auto count) DUSKNET_LAMBDA {
                __builtin_prefetch(later + j);
                store(hn::MulAdd(weight, load(from + j, count), load(to + j, count)), to + j,
                      count);
            });
        }
    }
}

/// Cells are multiplied in long runs that ignore the rows. A short row is then summed in one masked
/// step, so its length costs no mispredicted branch.
void sparse_dots(const SparseView& a, const float* x, float* dots) {
    constexpr Index longest_run = 256;
    float products[longest_run + lanes] = {};
    Range run{};  // the cells whose products are there
    for (Index i = 0; i < a.rows; ++i) {
        Vector sum = zero();
        for (Index k = a.row_starts[i]; k < a.row_starts[i + 1]; k += lanes) {
            const Index count = std::min(lanes, a.row_starts[i + 1] - k);
            if (k + count > run.end) {
                run = {k, std::min(k + longest_run, a.row_starts[a.rows])};
                for (Index cell = run.begin; cell < run.end; ++cell) {
                    products[cell - k] = a.values[cell] * x[a.column_indices[cell]];
                }
            }
            const Vector next = load(products + (k - run.begin));
            sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(Floats{}, count), next));
        }
        dots[i] = hn::GetLane(hn::SumOfLanes(Floats{}, sum));
    }
}

void sample_dots(SparseRow cells, const float* u, DenseRows<const float> v, float* dots) {
    for (Index k = 0; k < cells.size; ++k) {
        const float* row = v.data + cells.columns[k] * v.stride;
        Vector sum = zero();
        for_each_vector(v.width, [&](Index j, auto count) DUSKNET_LAMBDA {
            sum = hn::MulAdd(load(u + j, count), load(row + j, count), sum);
        });
        dots[k] = hn::GetLane(hn::SumOfLanes(Floats{}, sum));
    }
}

void count_lesser(const SparseIndex* keys, Index count, SparseIndex* lesser) {
    const hn::RebindToSigned<Floats> indices;
    for (Index first = 0; first < count; first += lanes) {
        const auto mine = hn::LoadU(indices, keys + first);
        auto total = hn::Zero(indices);
        for (Index k = 0; k < count; ++k) {
            const auto is_lesser = hn::Lt(hn::Set(indices, keys[k]), mine);
            total = hn::Sub(total, hn::VecFromMask(indices, is_lesser));  // true is -1
        }
        hn::StoreU(total, indices, lesser + first);
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void count_lesser(const SparseIndex* keys, Index count, SparseIndex* lesser) {
    DUSKNET_DISPATCH(count_lesser)(keys, count, lesser);
}

void sparse_dots(const SparseView& a, const float* x, float* dots) {
    DUSKNET_DISPATCH(sparse_dots)(a, x, dots);
}

/// Plain code, since vector scatters are slower. A row's columns differ, so loads may go ahead.
void add_scaled_rows(const float* weights, const SparseView& a, float* sums) {
    constexpr Index group = 4;
    for (Index i = 0; i < a.rows; ++i) {
        const SparseRow row = a.row(i);
        const float weight = weights[i];
        Index k = 0;
        for (; k + group <= row.size; k += group) {
            float totals[group];
            for (Index j = 0; j < group; ++j) {
                totals[j] = sums[row.columns[k + j]] + weight * row.values[k + j];
            }
            for (Index j = 0; j < group; ++j) {
                sums[row.columns[k + j]] = totals[j];
            }
        }
        for (; k < row.size; ++k) {
            sums[row.columns[k]] += weight * row.values[k];
        }
    }
}

void gather_rows(const SparseView& a, DenseRows<const float> b, const Destination& c,
                 Index c_stride) {
    DUSKNET_DISPATCH(gather_rows)(a, b, c, c_stride);
}

void scatter_rows(const SparseView& a, Range targets, DenseRows<const float> b,
                  DenseRows<float> c) {
    DUSKNET_DISPATCH(scatter_rows)(a, targets, b, c);
}

void sample_dots(SparseRow cells, const float* u, DenseRows<const float> v, float* dots) {
    DUSKNET_DISPATCH(sample_dots)(cells, u, v, dots);
}

}  // namespace dusknet::cpu
#endif

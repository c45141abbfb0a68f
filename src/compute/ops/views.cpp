#include "compute/ops/views.h"

#include <cmath>

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

struct CopyViewCell {
    TensorLayout from;
    TensorLayout to;
    const float* x;
    float* y;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index sample, Index cell) const {
        add_or_set(y[to.offset_of(sample, cell)], x[from.offset_of(sample, cell)], accumulate);
    }

    void on_cpu(Index sample, Range cells) const {
        if (!accumulate && to.is_dense_over(cells)) {
            from.read(x, sample, cells, y + to.offset_of(sample, cells.begin));
            return;
        }
        CellBlock block;
        to.write(from.find(x, sample, cells, block.data()), sample, cells, y, accumulate);
    }
};

template <FoldOp fold>
struct FoldTerms {
    struct Value {
        float value = fold == FoldOp::sum ? 0 : fold == FoldOp::max ? -INFINITY : INFINITY;

        DUSKNET_PORTABLE static Value combine(Value a, Value b) {
            if constexpr (fold == FoldOp::sum) {
                return {a.value + b.value};
            } else {
                const bool stays = fold == FoldOp::max ? a.value > b.value : a.value < b.value;
                return {stays ? a.value : b.value};
            }
        }
    };

    FoldLayout layout;
    Divisor results;  // in a sample
    float factor;
    const float* x;
    float* y;
    bool accumulate;

    DUSKNET_PORTABLE Value term(Index row, Index number) const {
        const auto [sample, cell] = results.divide(row);
        return {x[layout.starts.offset_of(sample, cell) + layout.terms.offset_of(0, number)]};
    }

    DUSKNET_PORTABLE void finish(Index row, Value total) const {
        add_or_set(y[row], factor * total.value, accumulate);
    }

    /// For terms that lie side by side. Several partial results let the compiler use vectors.
    Value fold_run(const float* terms, Index count) const {
        constexpr Index lanes = 8;
        std::array<Value, lanes> partial{};
        Index i = 0;
        for (; i + lanes <= count; i += lanes) {
            for (Index lane = 0; lane < lanes; ++lane) {
                partial[lane] = Value::combine(partial[lane], {terms[i + lane]});
            }
        }
        Value total;
        for (; i < count; ++i) {
            total = Value::combine(total, {terms[i]});
        }
        for (const Value part : partial) {
            total = Value::combine(total, part);
        }
        return total;
    }

    /// Folds one run of results at a time, since their terms lie alike.
    void on_cpu(Index sample, Range cells) const {
        const Index count = layout.terms.cells();
        const Index apart = layout.starts.step();
        const bool has_dense_terms = layout.terms.is_dense_over({0, count});
        CellBlock totals;
        for (Index cell = cells.begin, run = 0; cell < cells.end; cell += run) {
            run = std::min(layout.starts.run_from(cell), cells.end - cell);
            const float* start = x + layout.starts.offset_of(sample, cell);
            for (Index i = 0; i < run; ++i) {
                totals[i] = (has_dense_terms ? fold_run(start + i * apart, count) : Value{}).value;
            }
            for (Index number = 0; number < count && !has_dense_terms; ++number) {
                const float* terms = start + layout.terms.offset_of(0, number);
                for (Index i = 0; i < run; ++i) {
                    totals[i] = Value::combine({totals[i]}, {terms[i * apart]}).value;
                }
            }
            for (Index i = 0; i < run; ++i) {
                finish(sample * results.value() + cell + i, {totals[i]});
            }
        }
    }
};

template <FoldOp fold>
void run_fold(Index batch, const FoldLayout& layout, float factor, Span x,
              const GradientTarget& y) {
    const Index results = layout.starts.cells();
    const FoldTerms<fold> functor{layout,   Divisor(results), factor,
                                  x.read(), y.open(),         y.accumulate};
    if (Gpu* gpu = x.device().gpu()) {
        reduce_rows(*gpu, batch * results, layout.terms.cells(), functor);
        return;
    }
    for_each_block(batch, results, layout.terms.cells(),
                   [&](Index sample, Range cells) { functor.on_cpu(sample, cells); });
}

struct AddAtExtreme {
    AxisSplit split;
    const float* x;
    const float* y;
    const float* dy;
    float* dx;

    DUSKNET_PORTABLE void operator()(Index row, Index column) const {
        const Index result = row * split.inner + column;
        Index at = split.start_of(row, column);
        for (Index i = 1; i < split.length && x[at] != y[result]; ++i) {
            at += split.inner;
        }
        dx[at] += dy[result];
    }
};

}  // namespace

void copy_view(Index batch, const TensorLayout& from, Span x, const TensorLayout& to,
               const GradientTarget& y) {
    const bool keeps_some = y.accumulate || batch * to.cells() < y.values.size();
    for_each_cell_or_block(
        x.device(), batch, from.cells(),
        CopyViewCell{from, to, x.read(), y.values.modify_if(keeps_some), y.accumulate});
}

FoldLayout::FoldLayout(const Dims& whole, const Dims& folded) {
    const Dims kept = with_rank(folded, std::ssize(whole));
    Dims lost = whole;
    for (size_t i = 0; i < whole.size(); ++i) {
        lost[i] /= kept[i];
    }
    starts = {kept, dense_strides(whole), shape_from(whole).size()};
    terms = {lost, dense_strides(whole), 0};
}

void fold_view(FoldOp fold, Index batch, const FoldLayout& layout, float factor, Span x,
               const GradientTarget& y) {
    const auto run = fold == FoldOp::sum   ? run_fold<FoldOp::sum>
                     : fold == FoldOp::max ? run_fold<FoldOp::max>
                                           : run_fold<FoldOp::min>;
    run(batch, layout, factor, x, y);
}

void add_at_extremes(Index batch, const AxisSplit& split, Span x, Span y, Span dy, Span dx) {
    for_each_cell(x.device(), batch * split.outer, split.inner,
                  AddAtExtreme{split, x.read(), y.read(), dy.read(), dx.modify()});
}

}  // namespace dusknet

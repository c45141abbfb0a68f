#include "compute/cpu/simd/softmax_rows.h"

#include <cmath>

#include "compute/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// The terms exp((x - greatest) / temperature) of one row.
struct RowExponentials {
    const float* x;
    Index classes;
    float coldness;  // the inverse of the temperature
    float greatest;

    Index count_at(Index i) const {
        return std::min(lanes, classes - i);
    }

    /// NaN stays NaN.
    HWY_INLINE Vector at(Index i) const {
        const Vector value = load(x + i, count_at(i));
        const Vector term = bounded_exp(hn::Mul(hn::Sub(value, splat(greatest)), splat(coldness)));
        return hn::IfThenElse(hn::Eq(value, value), term, value);
    }
};

RowExponentials exponentials_of(const SoftmaxRows& of, Index row) {
    RowExponentials terms{of.x + row * of.classes, of.classes, 1 / of.temperature, 0};
    Vector greatest = splat(terms.x[0]);
    for (Index i = 0; i < of.classes; i += lanes) {
        const Index count = terms.count_at(i);
        const Vector larger = hn::Max(greatest, load(terms.x + i, count));
        greatest = hn::IfThenElse(hn::FirstN(Floats{}, count), larger, greatest);
    }
    terms.greatest = hn::GetLane(hn::MaxOfLanes(Floats{}, greatest));
    return terms;
}

float sum_of_exponentials(const RowExponentials& terms) {
    Vector sum = zero();
    for (Index i = 0; i < terms.classes; i += lanes) {
        const auto in_row = hn::FirstN(Floats{}, terms.count_at(i));
        sum = hn::Add(sum, hn::IfThenElseZero(in_row, terms.at(i)));
    }
    return hn::GetLane(hn::SumOfLanes(Floats{}, sum));
}

void write_exponentials(const RowExponentials& terms, float factor, float* y, bool accumulate) {
    for (Index i = 0; i < terms.classes; i += lanes) {
        const Index count = terms.count_at(i);
        const Vector before = accumulate ? load(y + i, count) : zero();
        store(hn::MulAdd(terms.at(i), splat(factor), before), y + i, count);
    }
}

}  // namespace

void softmax_of_rows(const SoftmaxRows& of, Range rows, float* y) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        const RowExponentials terms = exponentials_of(of, row);
        write_exponentials(terms, 1 / sum_of_exponentials(terms), y + row * of.classes, false);
    }
}

void cross_entropy_of_rows(const SoftmaxRows& of, Range rows, const RowLosses& results) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        const RowExponentials terms = exponentials_of(of, row);
        const float sum = sum_of_exponentials(terms);
        const auto id = static_cast<Index>(results.ids[row]);
        results.losses[row] = std::log(sum) - (terms.x[id] - terms.greatest) * terms.coldness;
        if (results.dx != nullptr) {
            float* dx = results.dx + row * of.classes;
            write_exponentials(terms, results.scale / sum, dx, results.accumulate);
            dx[id] -= results.scale;
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void softmax_of_rows(const SoftmaxRows& of, Range rows, float* y) {
    DUSKNET_DISPATCH(softmax_of_rows)(of, rows, y);
}

void cross_entropy_of_rows(const SoftmaxRows& of, Range rows, const RowLosses& results) {
    DUSKNET_DISPATCH(cross_entropy_of_rows)(of, rows, results);
}

}  // namespace dusknet::cpu
#endif

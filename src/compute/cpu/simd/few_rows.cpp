#include "compute/cpu/simd/few_rows.h"

#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// Computes as many groups of `columns` columns of C as fit from `column` on, and returns the next.
template <int columns>
Index dot_columns(const GemmCall& call, Index column) {
    for (; column + columns <= call.n; column += columns) {
        const float* b = call.b + column * call.ldb;
        for (Index row = 0; row < call.m; ++row) {
            Vector sums[columns];
            for_tile<1, columns>([&](int, int j) DUSKNET_LAMBDA { sums[j] = zero(); });
            for_each_vector(call.k, [&](Index k, auto count) DUSKNET_LAMBDA {
                const Vector a = load(call.a + row * call.lda + k, count);
                for_tile<1, columns>([&](int, int j) DUSKNET_LAMBDA {
                    sums[j] = hn::MulAdd(a, load(b + j * call.ldb + k, count), sums[j]);
                });
            });
            for_tile<1, columns>([&](int, int j) DUSKNET_LAMBDA {
                float& c = call.c[row * call.ldc + column + j];
                const float dot = call.alpha * hn::GetLane(hn::SumOfLanes(Floats{}, sums[j]));
                c = call.beta == 0 ? dot : dot + call.beta * c;
            });
        }
    }
    return column;
}

/// Adds as many groups of `rows` rows of B as fit from `k` on, and returns the next.
template <int rows>
Index add_rows(GemmCall call, Index rows_ahead, Index k) {
    for (; k + rows <= call.k; k += rows) {
        Vector weights[rows];
        for_tile<rows, 1>([&](int r, int)
                              DUSKNET_LAMBDA { weights[r] = splat(call.alpha * call.a[k + r]); });
        for_each_vector(call.n, [&](Index j, auto count) DUSKNET_LAMBDA {
            Vector sum = zero();
            for_tile<rows, 1>([&](int r, int) DUSKNET_LAMBDA {
                const float* b = call.b + (k + r) * call.ldb + j;
                __builtin_prefetch(b + rows_ahead * call.ldb, 0, 2);
                sum = hn::MulAdd(weights[r], load(b, count), sum);
            });
            store(hn::Add(sum, load(call.c + j, count)), call.c + j, count);
        });
    }
    return k;
}

}  // namespace

/// `call` is a copy, or each store to C would make the compiler read it again.
void multiply_by_rows(GemmCall call, Index rows_ahead) {
    const Vector weight = splat(call.k > 0 ? call.alpha * call.a[0] : 0);
    for_each_vector(call.beta != 1 ? call.n : 0, [&](Index j, auto count) DUSKNET_LAMBDA {
        const Vector old = call.beta == 0 ? zero() : load(call.c + j, count);
        const Vector first = call.k > 0 ? hn::Mul(weight, load(call.b + j, count)) : zero();
        store(hn::MulAdd(splat(call.beta), old, first), call.c + j, count);
    });
    const Index next = call.beta != 1 ? 1 : 0;  // scaling C has taken the first row of B along
    add_rows<1>(call, rows_ahead, add_rows<4>(call, rows_ahead, next));
}

void multiply_by_dots(const GemmCall& call) {
    dot_columns<1>(call, dot_columns<4>(call, 0));
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void multiply_by_rows(const GemmCall& call, Index rows_ahead) {
    DUSKNET_DISPATCH(multiply_by_rows)(call, rows_ahead);
}

void multiply_by_dots(const GemmCall& call) {
    DUSKNET_DISPATCH(multiply_by_dots)(call);
}

}  // namespace dusknet::cpu
#endif

#include "matrix/factorization.h"

#include <cmath>
#include <numeric>

#include "compute/cpu/gemm.h"
#include "compute/formulas/activation.h"
#include "matrix/factor_walk.h"
#include "matrix/products.h"

namespace dusknet {
namespace {

using detail::FactorWalk;
using detail::RowSegment;
using detail::VisitedBlock;

double squared(double value) {
    return value * value;
}

/// The sum of term(w, x, p) over the stored cells of W.
template <class Term>
double sum_over(const FactorWalk& walk, bool has_x, const Term& term) {
    constexpr Index spacing = 16;  // keeps the workers' totals in separate cache lines
    std::vector<double> totals(walk.workers * spacing);
    walk.run(FactorWalk::Split::rows, [&](const RowSegment& cells) {
        double total = 0;
        for (Index k = 0; k < cells.size; ++k) {
            total += term(cells.w[k], has_x ? cells.x[k] : 0, cells.p[k]);
        }
        totals[cells.worker * spacing] += total;
    });
    return std::accumulate(totals.begin(), totals.end(), 0.0);
}

/// Returns the sum of P^2. It equals the sum of U'U .* V'V, which needs only rank x rank matrices.
double sum_of_squares(const Factors& p) {
    const auto gram = [](const Matrix& factor) {
        return multiply(factor.transposed(), factor).values();
    };
    const std::vector<float> of_u = gram(p.u);
    const std::vector<float> of_v = gram(p.v);
    return std::inner_product(of_u.begin(), of_u.end(), of_v.begin(), 0.0, std::plus{},
                              std::multiplies<double>{});
}

double sum_of_squares(const DenseOrSparse& x) {
    const auto add_squares = [](const float* first, Index count) {
        double total = 0;
        for (Index k = 0; k < count; ++k) {
            total += squared(first[k]);
        }
        return total;
    };
    if (x.sparse != nullptr) {
        return add_squares(x.sparse->values().data(), x.sparse->nonzeros());
    }
    const Matrix stored = x.dense.is_transposed() ? x.dense.transposed() : x.dense;
    double total = 0;
    for (Index i = 0; i < stored.rows(); ++i) {
        total += add_squares(stored.row(i).span().read(), stored.columns());
    }
    return total;
}

/// Writes cell(w, p) where W is not zero, and zero elsewhere.
template <class Function>
void map_segment(const RowSegment& cells, float* to, const Function& cell) {
    for (Index k = 0; k < cells.size; ++k) {
        to[k] = cells.w[k] != 0 ? cell(cells.w[k], cells.p[k]) : 0;
    }
}

template <class Function>
Matrix map_over(std::string_view function, const Matrix& w, const Factors& p,
                const Function& cell) {
    const FactorWalk walk(function, w, nullptr, p);
    Matrix result = Matrix::uninitialized(w.rows(), w.columns());
    walk.run(FactorWalk::Split::rows, [&, to = result.span().overwrite()](const RowSegment& cells) {
        map_segment(cells, to + cells.row * w.columns() + cells.start, cell);
    });
    return result;
}

template <class Function>
SparseMatrix map_over(std::string_view function, const SparseMatrix& w, const Factors& p,
                      const Function& cell) {
    const FactorWalk walk(function, w, nullptr, p);
    SparseMatrix result = w;
    walk.run(FactorWalk::Split::rows, [&](const RowSegment& cells) {
        map_segment(cells, result.values().data() + cells.start, cell);
    });
    return result;
}

/// Overwrites the segment's values of P with those of M.
void evaluate(const FactorTerm& m, const RowSegment& cells) {
    switch (m.kind) {
        case FactorTerm::Kind::ratio:
            return map_segment(cells, cells.p,
                               [&](float w, float p) { return w / (p + m.epsilon); });
        case FactorTerm::Kind::residual:
            return map_segment(cells, cells.p, [](float w, float p) { return p - w; });
        case FactorTerm::Kind::weighted_residual:
            std::transform(cells.p, cells.p + cells.size, cells.x, cells.p, std::minus{});
            [[fallthrough]];
        case FactorTerm::Kind::weighted:
            return map_segment(cells, cells.p, std::multiplies{});
    }
}

/// Computes MV, or with `left` M'U. Each worker has its own rows of the result, so there are no
/// partial sums to combine.
Matrix term_product(std::string_view function, const FactorTerm& m, const Factors& p, bool left) {
    const FactorWalk walk(function, m.w,
                          m.kind == FactorTerm::Kind::weighted_residual ? &m.x : nullptr, p);
    const auto factor = detail::rows_to_read(left ? walk.factors.u : walk.factors.v);
    const Index rank = factor.width;
    Matrix result((left ? p.v : p.u).rows(), rank);
    const cpu::DenseRows<float> sums = detail::rows_to_write(result);
    const auto add = [&](const VisitedBlock& done) {
        const Range outputs = left ? done.columns : done.rows;
        const Range depth = left ? done.rows : done.columns;
        if (done.dense != nullptr) {
            cpu::gemm_by_panels({left, false, outputs.size(), rank, depth.size(), 1, done.dense,
                                 done.columns.size(), factor.data + depth.begin * factor.stride,
                                 factor.stride, 1, sums.data + outputs.begin * sums.stride,
                                 sums.stride});
            return;
        }
        const std::array<Index, 2> starts{0, done.sparse.size};
        const SparseView row{1, m.w.columns(), starts.data(), done.sparse.columns,
                             done.sparse.values};
        if (left) {
            cpu::scatter_rows(row, {0, row.columns},
                              {factor.data + depth.begin * factor.stride, factor.stride, rank},
                              sums);
        } else {
            cpu::gather_rows(row, factor, {sums.data + outputs.begin * sums.stride, 1, 1},
                             sums.stride);
        }
    };
    walk.run(
        left ? FactorWalk::Split::columns : FactorWalk::Split::rows,
        [&](const RowSegment& cells) { evaluate(m, cells); }, add);
    return result;
}

float with_sign(Sign sign, float value) {
    return sign == Sign::minus ? -value : value;
}

auto times_sigmoid(Sign sign) {
    return [sign](float w, float p) {
        return w * activate(Activation::logistic, with_sign(sign, p));
    };
}

/// Uses log(logistic(p)) = min(p, 0) - log(1 + exp(-|p|)), which cannot overflow.
auto times_log_sigmoid(Sign sign) {
    return [sign](float w, float p) {
        return w * (std::min(with_sign(sign, p), 0.0F) - std::log1p(std::exp(-std::abs(p))));
    };
}

}  // namespace

double squared_loss(const DenseOrSparse& x, const Factors& p) {
    const FactorWalk walk("squared_loss", x, nullptr, p);
    if (x.sparse == nullptr) {
        return sum_over(walk, false, [](double x, double, double p) { return squared(x - p); });
    }
    const double stored =
        sum_over(walk, false, [](double x, double, double p) { return x * (x - 2 * p); });
    return std::max(stored + sum_of_squares(p), 0.0);
}

double observed_squared_loss(const DenseOrSparse& x, const Factors& p) {
    return sum_over({"observed_squared_loss", x, nullptr, p}, false,
                    [](double x, double, double p) { return x != 0 ? squared(x - p) : 0; });
}

double weighted_squared_loss(const DenseOrSparse& w, const DenseOrSparse& x, const Factors& p) {
    return sum_over({"weighted_squared_loss", w, &x, p}, true,
                    [](double w, double x, double p) { return w != 0 ? w * squared(x - p) : 0; });
}

double preweighted_squared_loss(const DenseOrSparse& w, const DenseOrSparse& x, const Factors& p) {
    const double change = sum_over(
        {"preweighted_squared_loss", w, &x, p}, true,
        [](double w, double x, double p) { return w != 0 ? squared(x - w * p) - squared(x) : 0; });
    return std::max(sum_of_squares(x) + change, 0.0);
}

double weighted_cross_entropy(const DenseOrSparse& w, const Factors& p, float epsilon) {
    return sum_over(
        {"weighted_cross_entropy", w, nullptr, p}, false,
        [&](double w, float, float p) { return w != 0 ? w * std::log(p + epsilon) : 0; });
}

Matrix weighted_product(const Matrix& w, const Factors& p) {
    return map_over("weighted_product", w, p, std::multiplies{});
}

SparseMatrix weighted_product(const SparseMatrix& w, const Factors& p) {
    return map_over("weighted_product", w, p, std::multiplies{});
}

Matrix weighted_sigmoid(const Matrix& w, const Factors& p, Sign sign) {
    return map_over("weighted_sigmoid", w, p, times_sigmoid(sign));
}

SparseMatrix weighted_sigmoid(const SparseMatrix& w, const Factors& p, Sign sign) {
    return map_over("weighted_sigmoid", w, p, times_sigmoid(sign));
}

Matrix weighted_log_sigmoid(const Matrix& w, const Factors& p, Sign sign) {
    return map_over("weighted_log_sigmoid", w, p, times_log_sigmoid(sign));
}

SparseMatrix weighted_log_sigmoid(const SparseMatrix& w, const Factors& p, Sign sign) {
    return map_over("weighted_log_sigmoid", w, p, times_log_sigmoid(sign));
}

Matrix weighted_map(const Matrix& w, const Factors& p, const CellFunction& f) {
    return map_over("weighted_map", w, p, [&](float w, float p) { return w * f(p); });
}

SparseMatrix weighted_map(const SparseMatrix& w, const Factors& p, const CellFunction& f) {
    return map_over("weighted_map", w, p, [&](float w, float p) { return w * f(p); });
}

Matrix divided_by_map(const Matrix& w, const Factors& p, const CellFunction& f) {
    return map_over("divided_by_map", w, p, [&](float w, float p) { return w / f(p); });
}

SparseMatrix divided_by_map(const SparseMatrix& w, const Factors& p, const CellFunction& f) {
    return map_over("divided_by_map", w, p, [&](float w, float p) { return w / f(p); });
}

Matrix left_product(const FactorTerm& m, const Factors& p) {
    return term_product("left_product", m, p, true).transposed();
}

Matrix right_product(const FactorTerm& m, const Factors& p) {
    return term_product("right_product", m, p, false);
}

}  // namespace dusknet

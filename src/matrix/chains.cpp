// Computes X'(w .* (Xv - y)) in one pass over X. A few rows at a time are multiplied by v, and
// then, while they are still in the cache, scaled by the results and added to the answer.

#include <array>

#include "compute/cpu/simd/few_rows.h"
#include "compute/cpu/sparse_gemm.h"
#include "compute/cpu/threads.h"
#include "matrix/operands.h"
#include "matrix/products.h"

namespace dusknet {
namespace {

using detail::Extent;

/// The vectors v, w and y of that expression. w and y may be absent.
class GramChain {
public:
    GramChain(std::string_view function, Extent x, const Matrix& v, const Matrix* w,
              const Matrix* y)
        : columns_(x.columns), v_(checked(function, x, v, x.columns)) {
        w_ = w != nullptr ? checked(function, x, *w, x.rows) : Matrix{};
        y_ = y != nullptr ? checked(function, x, *y, x.rows) : Matrix{};
        weights_ = w_ ? w_.span().read() : nullptr;
        targets_ = y_ ? y_.span().read() : nullptr;
    }

    const float* v() const {
        return v_.span().read();
    }

    /// Returns element i of w .* (Xv - y), given `dot`, which is element i of Xv.
    float factor(Index i, float dot) const {
        const float residual = targets_ != nullptr ? dot - targets_[i] : dot;
        return weights_ != nullptr ? weights_[i] * residual : residual;
    }

    /// Calls add(worker, sums) in parallel, each with its own row of zeros to add to. Returns the
    /// sum of those rows as a column.
    template <class Add>
    Matrix sum_of(Index workers, const Add& add) const {
        const Matrix sums(workers, aligned(columns_));
        float* first = sums.data();
        cpu::run_workers(workers,
                         [&](Index worker) { add(worker, first + worker * sums.columns()); });
        for (Index worker = 1; worker < workers; ++worker) {
            std::transform(first, first + columns_, first + worker * sums.columns(), first,
                           std::plus{});
        }
        return sums.block(0, 0, 1, columns_).reshaped(columns_, 1);
    }

private:
    /// Checks a vector's shape and device, and returns it in contiguous memory.
    static Matrix checked(std::string_view function, Extent x, const Matrix& vector, Index length) {
        detail::require(
            Extent::of(vector) == Extent{length, 1}, function, x, Extent::of(vector),
            "v must be a column with a cell for each column of X, and w and y for each row");
        detail::require_same_device(function, vector, host());
        return vector.row_step() == 1 ? vector : vector.clone();
    }

    Index columns_;
    Matrix v_;
    Matrix w_;
    Matrix y_;
    const float* weights_;
    const float* targets_;
};

Matrix run(std::string_view function, const Matrix& x, const Matrix& v, const Matrix* w,
           const Matrix* y) {
    detail::require_same_device(function, x, host());
    const GramChain chain(function, Extent::of(x), v, w, y);
    const float* cells = x.span().read();
    const float* vector = chain.v();
    const Index leading = x.leading_dimension();
    // If X is column-major, a piece takes a short run from each column. It then needs more rows, so
    // that those runs use whole cache lines.
    constexpr Index piece_floats = Index{4} << 10;
    const Index piece_rows =
        round_up(divide_up(piece_floats, x.columns() + 1), x.is_transposed() ? 128 : 4);
    const Index workers = cpu::workers_for_rows(x.rows(), x.columns());
    return chain.sum_of(workers, [&](Index worker, float* sums) {
        const Range mine = share(x.size() > 0 ? x.rows() : 0, worker, workers);
        std::vector<float> factors(piece_rows);
        for (Index first = mine.begin; first < mine.end; first += piece_rows) {
            const Index count = std::min(piece_rows, mine.end - first);
            const float* piece = cells + first * x.row_step();
            const auto multiply = [&](bool by_dots, const float* a, Index depth, float beta,
                                      float* c, Index n) {
                const GemmCall call{false, by_dots, 1,       n,    depth, 1, a,
                                    depth, piece,   leading, beta, c,     n};
                by_dots ? cpu::multiply_by_dots(call) : cpu::multiply_by_rows(call, piece_rows);
            };
            multiply(!x.is_transposed(), vector, x.columns(), 0, factors.data(), count);
            for (Index i = 0; i < count; ++i) {
                factors[i] = chain.factor(first + i, factors[i]);
            }
            multiply(x.is_transposed(), factors.data(), count, 1, sums, x.columns());
        }
    });
}

Matrix run(std::string_view function, const SparseMatrix& x, const Matrix& v, const Matrix* w,
           const Matrix* y) {
    const GramChain chain(function, Extent::of(x), v, w, y);
    const float* vector = chain.v();
    const SparseView view = x.view();
    const Index workers = cpu::workers_for_sparse(x.nonzeros());
    return chain.sum_of(workers, [&](Index worker, float* sums) {
        const Range mine = cpu::share_rows(view, worker, workers);
        std::array<float, 16> factors{};
        for (Index first = mine.begin; first < mine.end; first += std::ssize(factors)) {
            const SparseView piece =
                view.row_slice(first, std::min<Index>(std::ssize(factors), mine.end - first));
            cpu::sparse_dots(piece, vector, factors.data());
            for (Index i = 0; i < piece.rows; ++i) {
                factors[i] = chain.factor(first + i, factors[i]);
            }
            cpu::add_scaled_rows(factors.data(), piece, sums);
        }
    });
}

}  // namespace

Matrix gram_times(const Matrix& x, const Matrix& v) {
    return run("gram_times", x, v, nullptr, nullptr);
}

Matrix gram_times(const SparseMatrix& x, const Matrix& v) {
    return run("gram_times", x, v, nullptr, nullptr);
}

Matrix weighted_gram_times(const Matrix& x, const Matrix& w, const Matrix& v) {
    return run("weighted_gram_times", x, v, &w, nullptr);
}

Matrix weighted_gram_times(const SparseMatrix& x, const Matrix& w, const Matrix& v) {
    return run("weighted_gram_times", x, v, &w, nullptr);
}

Matrix least_squares_gradient(const Matrix& x, const Matrix& v, const Matrix& y) {
    return run("least_squares_gradient", x, v, nullptr, &y);
}

Matrix least_squares_gradient(const SparseMatrix& x, const Matrix& v, const Matrix& y) {
    return run("least_squares_gradient", x, v, nullptr, &y);
}

}  // namespace dusknet

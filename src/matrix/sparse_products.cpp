// Products with a sparse result, row by row (Gustavson's method).

#include <array>
#include <bit>
#include <utility>

#include "base/lists.h"
#include "compute/cpu/sparse_gemm.h"
#include "compute/cpu/threads.h"
#include "matrix/operands.h"
#include "matrix/products.h"

namespace dusknet {
namespace {

/// Computes rows of A * B for one worker. Row i is a sum of the rows of B that row i of A selects.
/// There are four ways to merge their products by column, chosen by how many products there are.
class RowMultiplier {
public:
    /// With `upper`, cells left of the diagonal are left out.
    RowMultiplier(const SparseView& a, const SparseView& b, bool upper)
        : a_(a), b_(b), upper_(upper) {}

    Index count_products(Index i) const {
        Index products = 0;
        const SparseRow row = a_.row(i);
        for (Index k = 0; k < row.size; ++k) {
            products += b_.row(row.columns[k]).size;
        }
        return products;
    }

    /// Writes the cells of row i, and returns their number. The arrays must have room for
    /// min(count_products(i), columns of B).
    Index multiply_row(Index i, SparseIndex* columns, float* values) {
        columns_ = columns;
        values_ = values;
        size_ = 0;
        const Index products = count_products(i);
        constexpr Index words_for_a_product = 4;  // bitmap words scanned per product sorted
        prefetch_for(i + rows_ahead);
        if (products <= few_products) {
            sum_by_ranking(i);
        } else if (products >= b_.columns) {
            sum_densely(i);
        } else if (products * words_for_a_product * word_bits >= b_.columns && a_.row(i).size > 1) {
            sum_with_bitmap(i);
        } else {
            sum_by_sorting(i);
        }
        return size_;
    }

private:
    static constexpr Index word_bits = 64;
    static constexpr Index few_products = 64;
    static constexpr Index rows_ahead = 2;

    void prefetch_for(Index i) const {
        const SparseRow row = i < a_.rows ? a_.row(i) : SparseRow{};
        for (Index k = 0; k < std::min(row.size, few_products); ++k) {
            __builtin_prefetch(b_.row(row.columns[k]).columns);
            __builtin_prefetch(b_.row(row.columns[k]).values);
        }
    }

    /// Calls add(column, product) for each product of row i.
    template <class Add>
    void for_each_product(Index i, const Add& add) const {
        const SparseRow row = a_.row(i);
        for (Index k = 0; k < row.size; ++k) {
            const SparseRow whole = b_.row(row.columns[k]);
            const SparseRow other = upper_ ? whole.within({i, b_.columns}) : whole;
            const float weight = row.values[k];
            for (Index cell = 0; cell < other.size; ++cell) {
                add(other.columns[cell], weight * other.values[cell]);
            }
        }
    }

    void emit(Index column, float value) {
        columns_[size_] = static_cast<SparseIndex>(column);
        values_[size_] = value;
        size_ += value != 0 ? 1 : 0;
    }

    /// Adds the products into a dense row, and then scans all of it.
    void sum_densely(Index i) {
        sums_.resize(b_.columns);
        for_each_product(i,
                         [sums = sums_.data()](SparseIndex j, float value) { sums[j] += value; });
        for (Index j = 0; j < b_.columns; ++j) {
            emit(j, std::exchange(sums_[j], 0));
        }
    }

    /// Adds the products into a dense row, and finds the touched columns again by a bitmap.
    void sum_with_bitmap(Index i) {
        sums_.resize(b_.columns);
        touched_.resize(divide_up(b_.columns, word_bits));
        for_each_product(i,
                         [sums = sums_.data(), touched = touched_.data()](unsigned j, float value) {
                             sums[j] += value;
                             touched[j / word_bits] |= std::uint64_t{1} << (j % word_bits);
                         });
        for (Index word = 0; word < std::ssize(touched_); ++word) {
            for (std::uint64_t bits = std::exchange(touched_[word], 0); bits != 0;
                 bits &= bits - 1) {
                const Index j = word * word_bits + std::countr_zero(bits);
                emit(j, std::exchange(sums_[j], 0));
            }
        }
    }

    /// Sorts a few products without branches. A product's place is the number of products with a
    /// lesser column, so those of one column land in the same place and add up.
    void sum_by_ranking(Index i) {
        std::array<SparseIndex, few_products> columns{};
        std::array<float, few_products> values;
        Index count = 0;
        for_each_product(i, [&](SparseIndex j, float value) {
            columns[count] = j;
            values[count++] = value;
        });
        std::array<SparseIndex, few_products> places;
        cpu::count_lesser(columns.data(), count, places.data());
        std::array<SparseIndex, few_products> sorted{};
        std::array<float, few_products> sums{};
        for (Index k = 0; k < count; ++k) {
            sorted[places[k]] = columns[k];
            sums[places[k]] += values[k];
        }
        for (Index k = 0; k < count; ++k) {
            if (sums[k] != 0) {
                emit(sorted[k], sums[k]);
            }
        }
    }

    void sum_by_sorting(Index i) {
        products_.clear();
        for_each_product(i, [&](SparseIndex j, float value) { products_.emplace_back(j, value); });
        if (a_.row(i).size > 1) {
            std::sort(products_.begin(), products_.end(),
                      [](auto a, auto b) { return a.first < b.first; });
        }
        float sum = 0;
        for (size_t k = 0; k < products_.size(); ++k) {
            sum += products_[k].second;
            if (k + 1 == products_.size() || products_[k + 1].first != products_[k].first) {
                emit(products_[k].first, std::exchange(sum, 0));
            }
        }
    }

    SparseView a_;
    SparseView b_;
    bool upper_;
    std::vector<float> sums_;             // zero between rows
    std::vector<std::uint64_t> touched_;  // a bit for each column; zero between rows
    std::vector<std::pair<SparseIndex, float>> products_;
    SparseIndex* columns_ = nullptr;
    float* values_ = nullptr;
    Index size_ = 0;
};

/// The size of the result is not known in advance, so each worker writes its rows to memory of its
/// own, sized for the worst case. Pages that it never touches cost nothing. The parts are then
/// joined.
SparseMatrix multiply_sparse(const SparseView& a, const SparseView& b, bool upper) {
    struct WorkerRows {
        Range rows;
        Memory columns;
        Memory values;
    };
    const Index b_row = b.cells_before(b.rows) / std::max<Index>(b.rows, 1) + 1;
    std::vector<WorkerRows> parts(cpu::workers_for_sparse(a.rows + a.cells_before(a.rows) * b_row));
    std::vector<Index> row_starts(a.rows + 1);
    cpu::run_workers(std::ssize(parts), [&](Index worker) {
        const Range rows = cpu::share_rows(a, worker, std::ssize(parts));
        RowMultiplier multiplier(a, b, upper);
        Index room = 0;
        for (Index i = rows.begin; i < rows.end; ++i) {
            room += std::min(multiplier.count_products(i), b.columns);
        }
        const WorkerRows& part =
            parts[worker] = {rows, host().allocate(room), host().allocate(room)};
        auto* columns = reinterpret_cast<SparseIndex*>(part.columns.get());
        for (Index i = rows.begin, size = 0; i < rows.end; ++i) {
            size += multiplier.multiply_row(i, columns + size, part.values.get() + size);
            row_starts[i + 1] = size;
        }
    });

    const auto size_of = [&](const WorkerRows& part) {
        return part.rows.size() > 0 ? row_starts[part.rows.end] : 0;
    };
    const Index total = sum_of(parts, size_of);
    std::vector<SparseIndex> columns;
    std::vector<float> values;
    cpu::run_workers(std::min<Index>(std::ssize(parts), 2), [&](Index worker) {
        if (worker == 0) {
            columns.reserve(total);
            for (const WorkerRows& part : parts) {
                const auto* first = reinterpret_cast<const SparseIndex*>(part.columns.get());
                columns.insert(columns.end(), first, first + size_of(part));
            }
        }
        if (worker == 1 || parts.size() == 1) {
            values.reserve(total);
            for (const WorkerRows& part : parts) {
                values.insert(values.end(), part.values.get(), part.values.get() + size_of(part));
            }
        }
    });
    for (const WorkerRows& part : parts) {
        for (Index i = part.rows.begin; i < part.rows.end; ++i) {
            row_starts[i + 1] += row_starts[part.rows.begin];
        }
    }
    return SparseMatrix::from_valid_arrays(a.rows, b.columns, std::move(row_starts),
                                           std::move(columns), std::move(values));
}

SparseMatrix gram_of(const SparseMatrix& x, const SparseMatrix& transposed) {
    const SparseMatrix upper = multiply_sparse(x.view(), transposed.view(), true);
    const SparseMatrix lower = upper.transposed();
    SparseBuilder gram;
    for (Index i = 0; i < x.rows(); ++i) {
        gram.add(lower.view().row(i).within({0, i}));
        gram.add(upper.view().row(i));
        gram.end_row();
    }
    return std::move(gram).finish(x.rows());
}

}  // namespace

SparseMatrix multiply(const SparseMatrix& a, const SparseMatrix& b) {
    detail::require(a.columns() == b.rows(), "multiply", detail::Extent::of(a),
                    detail::Extent::of(b),
                    "the first must have a column for each row of the second");
    if (a.nonzeros() == 0 || b.nonzeros() == 0) {
        return SparseMatrix(a.rows(), b.columns());
    }
    return multiply_sparse(a.view(), b.view(), false);
}

SparseMatrix row_gram(const SparseMatrix& x) {
    return gram_of(x, x.transposed());
}

SparseMatrix column_gram(const SparseMatrix& x) {
    return gram_of(x.transposed(), x);
}

}  // namespace dusknet

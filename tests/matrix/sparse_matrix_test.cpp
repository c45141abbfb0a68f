#include "support/matrices.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

/// The checking constructor throws unless the columns rise.
SparseMatrix checked(const SparseMatrix& m) {
    return {m.rows(),
            m.columns(),
            {m.row_starts().begin(), m.row_starts().end()},
            {m.column_indices().begin(), m.column_indices().end()},
            {m.values().begin(), m.values().end()}};
}

TEST(SparseMatrix, IsBuiltAndChecked) {
    const SparseMatrix m =
        SparseMatrix::from_entries(2, 3, {{1, 2, 5}, {0, 1, 1}, {1, 0, 2}, {0, 1, 3}});
    EXPECT_EQ(m.to_dense().values(), (Floats{0, 4, 0, 2, 0, 5}));
    EXPECT_EQ(m.transposed().get(2, 1), 5);
    EXPECT_EQ(m.get(0, 0), 0);
    EXPECT_EQ(SparseMatrix::from_dense(m.to_dense().transposed()).nonzeros(), 3);
    EXPECT_EQ(select_rows(m, {1, 1, 0}).to_dense().values(), (Floats{2, 0, 5, 2, 0, 5, 0, 4, 0}));
    EXPECT_TRUE(mentions(error_of([] {
                             SparseMatrix::from_entries(2, 3, {{0, 3, 1}});
                         }),
                         {"column 3", "2x3"}));
    EXPECT_TRUE(mentions(error_of([] {
                             SparseMatrix(1, 3, {0, 2}, {2, 1}, {1, 1});
                         }),
                         {"must rise"}));
    EXPECT_TRUE(mentions(error_of([] { SparseMatrix(2, 3, {0, 1}, {0}, {1}); }), {"3 row starts"}));
    EXPECT_TRUE(mentions(error_of([&] { multiply(m, m); }), {"2x3 and 2x3"}));
}

TEST(SparseMatrix, Products) {
    check_property(on_every_instruction_set, 40, [](Draws& draws) {
        const SparseMatrix a = draws.sparse(draws.size(90), draws.size(110));
        const SparseMatrix b = draws.sparse(a.columns(), draws.size(170));
        EXPECT_TRUE(matches(checked(multiply(a, b)), PlainMatrix(a) * b));

        const Matrix right = draws.dense(a.columns(), b.columns());
        const Matrix left = draws.dense(a.rows(), a.columns());
        const Matrix c = draws.dense(a.rows(), b.columns());
        const PlainMatrix first = PlainMatrix(a) * right;
        const PlainMatrix second = PlainMatrix(left) * b;
        EXPECT_TRUE(matches(multiply(a, right), first));
        EXPECT_TRUE(matches(multiply(left, b, c), second));
        EXPECT_TRUE(
            matches(multiply(a, right, c, 2, -1), {c.rows(), c.columns(), [&](Index i, Index j) {
                                                       return 2 * first(i, j) - second(i, j);
                                                   }}));
        EXPECT_TRUE(matches(multiply(left, b, c, 3), {c.rows(), c.columns(), [&](Index i, Index j) {
                                                          return 3 * second(i, j);
                                                      }}));
    });
}

TEST(SparseMatrix, AVectorTimesALargeOne) {
    check_property(on_every_instruction_set, 4, [](Draws& draws) {
        const SparseMatrix b = draws.sparse(300, 200);
        const Matrix v = draws.dense(1, 300);
        EXPECT_TRUE(matches(multiply(v, b), PlainMatrix(v) * b));
    });
}

TEST(SparseMatrix, UltraSparseProductsStaySparse) {
    constexpr Index wide = 2'000'000'000;
    const SparseMatrix a =
        SparseMatrix::from_entries(2, 3, {{0, 0, 1}, {0, 1, 2}, {0, 2, 1}, {1, 1, 3}});
    const SparseMatrix b = SparseMatrix::from_entries(
        3, wide, {{0, wide - 1, 1}, {0, 7, 2}, {1, 5, 1}, {1, 7, -1}, {2, 5, 4}});
    const SparseMatrix c = checked(multiply(a, b));
    EXPECT_EQ(Floats(c.values().begin(), c.values().end()), (Floats{6, 1, 3, -3}));
    EXPECT_EQ(c.get(0, wide - 1), 1);
}

TEST(SparseMatrix, Grams) {
    check_property(on_every_instruction_set, 12, [](Draws& draws) {
        const SparseMatrix x = draws.sparse(draws.size(80), draws.size(80));
        const PlainMatrix plain(x);
        EXPECT_TRUE(matches(row_gram(x), plain * plain.transposed()));
        EXPECT_TRUE(matches(column_gram(x), plain.transposed() * plain));
    });
}

template <class X>
void check_chains(const X& x, Draws& draws) {
    const Matrix v = draws.dense(x.columns(), 1);
    const Matrix w = draws.dense(x.rows(), 1);
    const PlainMatrix back = PlainMatrix(x).transposed();
    const PlainMatrix xv = PlainMatrix(x) * v;
    const PlainMatrix other(w);
    EXPECT_TRUE(matches(gram_times(x, v), back * xv));
    EXPECT_TRUE(matches(
        weighted_gram_times(x, w, v),
        back * PlainMatrix(x.rows(), 1, [&](Index i, Index) { return other(i, 0) * xv(i, 0); })));
    EXPECT_TRUE(matches(
        least_squares_gradient(x, v, w),
        back * PlainMatrix(x.rows(), 1, [&](Index i, Index) { return xv(i, 0) - other(i, 0); })));
}

TEST(Chains, DenseAndSparse) {
    check_property(on_every_instruction_set, 15, [](Draws& draws) {
        check_chains(draws.dense(draws.size(500), draws.size(130)), draws);
        check_chains(draws.sparse(draws.size(500), draws.size(130)), draws);
    });
    EXPECT_TRUE(mentions(error_of([] { gram_times(Matrix(2, 3), Matrix(2, 1)); }), {"2x3", "2x1"}));
}

/// W and X are each a Matrix or a SparseMatrix. P is positive, for its logarithm.
template <class W, class X>
void check_fused_operators(const W& w, const X& x, const Factors& factors) {
    const PlainMatrix plain_w(w);
    const PlainMatrix plain_x(x);
    const PlainMatrix plain_p = PlainMatrix(factors.u) * factors.v.transposed();
    const auto cells = [&](double (*cell)(double w, double x, double p)) {
        return PlainMatrix(w.rows(), w.columns(), [&](Index i, Index j) {
            return cell(plain_w(i, j), plain_x(i, j), plain_p(i, j));
        });
    };
    const auto expect_sum = [&](double found, double (*cell)(double, double, double)) {
        const double expected = cells(cell).sum();
        EXPECT_NEAR(found, expected, 1e-5 * std::max(std::abs(expected), 1.0));
    };
    expect_sum(squared_loss(x, factors),
               [](double, double x, double p) { return std::pow(x - p, 2); });
    expect_sum(observed_squared_loss(x, factors),
               [](double, double x, double p) { return x != 0 ? std::pow(x - p, 2) : 0; });
    expect_sum(weighted_squared_loss(w, x, factors),
               [](double w, double x, double p) { return w * std::pow(x - p, 2); });
    expect_sum(preweighted_squared_loss(w, x, factors),
               [](double w, double x, double p) { return std::pow(x - w * p, 2); });
    expect_sum(weighted_cross_entropy(w, factors, 1),
               [](double w, double, double p) { return w * std::log(p + 1); });

    const auto f = [](float p) {
        return 1 + p * p;
    };
    EXPECT_TRUE(matches(weighted_product(w, factors),
                        cells([](double w, double, double p) { return w * p; })));
    EXPECT_TRUE(matches(weighted_map(w, factors, f),
                        cells([](double w, double, double p) { return w * (1 + p * p); })));
    EXPECT_TRUE(matches(divided_by_map(w, factors, f),
                        cells([](double w, double, double p) { return w / (1 + p * p); })));
    EXPECT_TRUE(matches(weighted_sigmoid(w, factors),
                        cells([](double w, double, double p) { return w / (1 + std::exp(-p)); })));
    EXPECT_TRUE(matches(weighted_sigmoid(w, factors, Sign::minus),
                        cells([](double w, double, double p) { return w / (1 + std::exp(p)); })));
    EXPECT_TRUE(matches(weighted_log_sigmoid(w, factors), cells([](double w, double, double p) {
                            return -w * std::log1p(std::exp(-p));
                        })));
    EXPECT_TRUE(
        matches(weighted_log_sigmoid(w, factors, Sign::minus),
                cells([](double w, double, double p) { return -w * std::log1p(std::exp(p)); })));

    const auto expect_products = [&](const FactorTerm& term,
                                     double (*cell)(double, double, double)) {
        EXPECT_TRUE(matches(left_product(term, factors),
                            PlainMatrix(factors.u.transposed()) * cells(cell)));
        EXPECT_TRUE(matches(right_product(term, factors), cells(cell) * factors.v));
    };
    expect_products(FactorTerm::ratio(w, 0.5F),
                    [](double w, double, double p) { return w / (p + 0.5); });
    expect_products(FactorTerm::weighted(w), [](double w, double, double p) { return w * p; });
    expect_products(FactorTerm::residual(w),
                    [](double w, double, double p) { return w != 0 ? p - w : 0; });
    expect_products(FactorTerm::weighted_residual(w, x),
                    [](double w, double x, double p) { return w * (p - x); });
}

void check_all_kinds(Draws& draws, Index rows, Index columns, Index rank) {
    const Factors factors{product(draws.dense(rows, rank, 0), 0.25F),
                          draws.dense(columns, rank, 0)};
    const SparseMatrix w = draws.sparse(rows, columns, 0.1F);
    const SparseMatrix x = draws.sparse(rows, columns);
    const auto dense = [&](const SparseMatrix& sparse) {
        return copy(sparse.to_dense(), draws.dense(rows, columns));
    };
    check_fused_operators(w, x, factors);
    check_fused_operators(w, dense(x), factors);
    check_fused_operators(dense(w), x, factors);
    check_fused_operators(dense(w), dense(x), factors);
}

TEST(Factorization, EveryOperatorOnDenseAndSparseOperands) {
    check_property(on_every_instruction_set, 8, [](Draws& draws) {
        check_all_kinds(draws, draws.size(30), draws.size(30), draws.size(37));
    });
}

TEST(Factorization, SeveralTilesAndThreads) {
    check_property(on_every_instruction_set, 1, [](Draws& draws) {
        check_all_kinds(draws, 200, 90, 3);
        check_all_kinds(draws, 17, 1100, 2);
    });
}

TEST(Factorization, CostFollowsTheStoredCells) {
    constexpr Index side = 1'000'000;  // P would take 4 TB
    const Factors factors{fill(Matrix(side, 1), 2), fill(Matrix(side, 1), 0.5F)};
    const SparseMatrix x = SparseMatrix::from_entries(side, side, {{5, 7, 4}});
    EXPECT_EQ(squared_loss(x, factors), 1e12 - 1 + 9);
    EXPECT_EQ(preweighted_squared_loss(x, x, factors), 0);
    EXPECT_EQ(left_product(FactorTerm::residual(x), factors).get(0, 7), -6);
}

TEST(Factorization, MistakesAndExtremes) {
    const Factors factors{fill(Matrix(200, 1), 100), fill(Matrix(200, 1), 100)};
    const Matrix ones = fill(Matrix(200, 200), 1);
    EXPECT_EQ(weighted_log_sigmoid(ones, factors, Sign::minus).get(0, 0), -10'000);
    EXPECT_EQ(max(divided_by_map(Matrix(200, 200), factors, [](float) { return 0.0F; })), 0);
    EXPECT_TRUE(
        mentions(error_of([&] { squared_loss(Matrix(3, 4), factors); }), {"3x4", "200x200"}));
    EXPECT_TRUE(mentions(error_of([&] {
                             squared_loss(ones, {factors.u, Matrix(200, 2)});
                         }),
                         {"200x1", "200x2"}));
    EXPECT_EQ(
        error_of([&] { weighted_map(ones, factors, [](float) -> float { throw Error("mine"); }); }),
        "mine");
}

struct MatrixFiles : testing::Test {
    Scratch scratch;

    Floats market(const std::string& text) const {
        return load_matrix_market(scratch.write("a.mtx", text)).to_dense().values();
    }

    std::string libsvm_error(const std::string& text, const LibsvmOptions& options = {}) const {
        return error_of([&] { load_libsvm(scratch.write("a.svm", text), options); });
    }
};

TEST_F(MatrixFiles, RoundTripsAreExact) {
    Draws draws(1, host());
    for (int trial = 0; trial < 20; ++trial) {
        const SparseMatrix sparse = draws.sparse(1 + draws.size(20), 1 + draws.size(20));
        const Matrix labels = draws.dense(sparse.rows(), 1);
        const Matrix dense = draws.dense(draws.size(9), draws.size(9));
        save_matrix_market(scratch.path("a"), sparse);
        save_libsvm(scratch.path("b"), {sparse, labels});
        save_npy(scratch.path("c"), dense);
        const LibsvmData read = load_libsvm(scratch.path("b"), {sparse.columns()});
        EXPECT_TRUE(matches(load_matrix_market(scratch.path("a")), sparse, 0));
        EXPECT_TRUE(matches(read.features, sparse, 0));
        EXPECT_TRUE(matches(read.labels, labels, 0));
        EXPECT_TRUE(matches(load_npy(scratch.path("c")), dense, 0));
    }
}

TEST_F(MatrixFiles, MatrixMarketInItsForms) {
    EXPECT_EQ(market("\xef\xbb\xbf%%MatrixMarket MATRIX Coordinate Integer General\r\n% a\r\n\r\n "
                     "2\t2 3\r\n2 1 +4\r\n1 2 1\r\n1 2 2"),
              (Floats{0, 3, 4, 0}));
    EXPECT_EQ(market("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"),
              (Floats{1, 1, 1, 0}));
    EXPECT_EQ(market("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4e0\n"),
              (Floats{1, 3, 2, 4}));
    EXPECT_EQ(market("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n"),
              (Floats{1, 2, 2, 3}));
    EXPECT_EQ(market("%%MatrixMarket matrix array real skew-symmetric\n2 2\n5\n"),
              (Floats{0, -5, 5, 0}));
}

TEST_F(MatrixFiles, BadMatrixMarket) {
    const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
    const auto error = [&](const std::string& text) {
        return error_of([&] { market(text); });
    };
    EXPECT_TRUE(mentions(error("2 2 0\n"), {"a.mtx:1", "banner"}));
    EXPECT_TRUE(mentions(error("%%MatrixMarket matrix coordinate complex general\n"),
                         {"a.mtx:1", "complex"}));
    EXPECT_TRUE(mentions(error(banner + "2 2 1\n0 1 1\n"), {"a.mtx:3", "row from 1 to 2"}));
    EXPECT_TRUE(mentions(error(banner + "2 2 1\n1 1 0,5\n"), {"a.mtx:3", "0,5"}));
    EXPECT_TRUE(mentions(error(banner + "2 2 1\n1 1 1 1\n"), {"a.mtx:3", "end of the line"}));
    EXPECT_TRUE(mentions(error(banner + "2 2 99999999999\n1 1 1\n"), {"1 entries", "99999999999"}));
    EXPECT_TRUE(mentions(error(banner + "2 2 0\n1 1 1\n"), {"a.mtx:3", "no more than"}));
}

TEST_F(MatrixFiles, LibsvmAsPeopleWriteIt) {
    const LibsvmData data =
        load_libsvm(scratch.write("a", "# head\r\n+1 qid:3 3:.5\t1:2 # why\r\n\r\n-1 \r\n"));
    EXPECT_EQ(data.features.to_dense().values(), (Floats{2, 0, 0.5F, 0, 0, 0}));
    EXPECT_EQ(data.labels.values(), (Floats{1, -1}));
    EXPECT_TRUE(mentions(libsvm_error("1 1:1\n1 0:1\n"), {"a.svm:2", "first_index"}));
    EXPECT_EQ(libsvm_error("1 0:1\n", {.first_index = 0}), "no error");
    EXPECT_TRUE(mentions(libsvm_error("1 4:1\n", {3}), {"from 1 to 3", "\"4\""}));
    EXPECT_TRUE(mentions(libsvm_error("1 2:1 2:3\n"), {"a.svm:1", "feature 2 is given twice"}));
    EXPECT_TRUE(mentions(libsvm_error("1,2 1:1\n"), {"one label", "1,2"}));
    EXPECT_TRUE(mentions(libsvm_error("1 0.5 0.7\n"), {"INDEX:VALUE"}));
    EXPECT_TRUE(mentions(libsvm_error("1 1:1e99\n"), {"1e99"}));
}

}  // namespace
}  // namespace dusknet

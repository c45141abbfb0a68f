#include <numeric>

#include "support/matrices.h"

namespace dusknet {
namespace {

TEST(Matrix, ViewsShareCellsAndCopiesDoNot) {
    on_every_device([](Device& device) {
        const Matrix m = Matrix::from_rows({{1, 2, 3}, {4, 5, 6}}, device);
        const Matrix copied = m.clone();
        m.transposed().row_slice(1, 2).set(1, 0, 30);
        m.column(0).set_values(Floats{10, 40});
        m.reshaped(3, 2).set(2, 1, 60);
        EXPECT_EQ(m.values(), (Floats{10, 2, 30, 40, 5, 60}));
        EXPECT_EQ(m.transposed().values(), (Floats{10, 40, 2, 5, 30, 60}));
        EXPECT_EQ(m.row(1).reshaped(3, 1).get(1, 0), 5);
        EXPECT_EQ(copied.column_slice(1, 2).values(), (Floats{2, 3, 5, 6}));
        EXPECT_EQ(copied.resized(3, 2).values(), (Floats{1, 2, 4, 5, 0, 0}));
        EXPECT_EQ(copied.column(1).tiled(2, 2).values(), (Floats{2, 2, 5, 5, 2, 2, 5, 5}));
        const Matrix back = copied.transposed().to(host()).to(device).to(host());
        EXPECT_EQ(&back.device(), &host());
        EXPECT_EQ(back.get(2, 0), 3);
    });
}

TEST(Matrix, WrapsTheCallersMemory) {
    Floats memory{1, 2, 3, 4, 5};
    const Matrix m = Matrix::wrap(memory.data(), 2, 2, 3);
    square(m, m);
    EXPECT_EQ(memory, (Floats{1, 4, 3, 16, 25}));
    copy(Matrix::wrap(memory.data(), 1, 4), Matrix::wrap(memory.data() + 1, 1, 4));
    EXPECT_EQ(memory, (Floats{1, 1, 4, 3, 16}));
}

TEST(Matrix, MistakesNameTheShapes) {
    const Matrix a(2, 3);
    const Matrix b(4, 5);
    EXPECT_TRUE(mentions(error_of([&] { multiply(a, b); }), {"multiply", "2x3", "4x5"}));
    EXPECT_TRUE(mentions(error_of([&] { multiply(a, a.transposed(), b); }), {"2x2", "4x5"}));
    EXPECT_TRUE(mentions(error_of([&] { add(a, b); }), {"add", "2x3", "4x5"}));
    EXPECT_TRUE(mentions(error_of([&] { exp(a, a.row(0)); }), {"2x3", "1x3"}));
    EXPECT_TRUE(mentions(error_of([&] { a.reshaped(4, 2); }), {"2x3", "4x2"}));
    EXPECT_TRUE(mentions(error_of([&] { a.transposed().reshaped(6, 1); }), {"clone()"}));
    EXPECT_TRUE(mentions(error_of([&] { a.get(2, 0); }), {"row 2", "2x3"}));
    EXPECT_TRUE(mentions(error_of([] { Matrix::from_rows({{1, 2}, {3}}); }), {"1x2", "1 values"}));
    EXPECT_TRUE(mentions(error_of([&] { add(a, Matrix{}); }), {"before it was given a size"}));
    EXPECT_TRUE(mentions(error_of([] { max(Matrix(0, 3)); }), {"0x3", "no cells"}));
    on_every_gpu([&](Device& gpu) {
        EXPECT_TRUE(mentions(error_of([&] { add(a, a.to(gpu)); }), {"gpu:0", "cpu"}));
    });
}

TEST(Matrix, UnaryFunctions) {
    using Function = Matrix (*)(const Matrix&, const Matrix&);
    const std::vector<std::tuple<Function, double (*)(double), float>> functions{
        {exp, [](double x) { return std::exp(x); }, -1},
        {log, [](double x) { return std::log(x); }, 0.1F},
        {logistic, [](double x) { return 1 / (1 + std::exp(-x)); }, -1},
        {student, [](double x) { return 1 / (1 + x * x); }, -1},
        {square, [](double x) { return x * x; }, -1},
        {sqrt, [](double x) { return std::sqrt(x); }, 0},
        {reciprocal, [](double x) { return 1 / x; }, 0.1F},
        {abs, [](double x) { return std::abs(x); }, -1},
        {sign, [](double x) { return x > 0 ? 1.0 : -1.0; }, -1}};
    check_property(on_every_device, 8, [&](Draws& draws) {
        for (const auto& [function, twin, least] : functions) {
            const Matrix x = draws.dense(draws.size(40), draws.size(40), least);
            const PlainMatrix before(x);
            const PlainMatrix expected(x.rows(), x.columns(), [&, plain = twin](Index i, Index j) {
                return plain(before(i, j));
            });
            EXPECT_TRUE(matches(function(x, {}), expected));
            EXPECT_TRUE(matches(function(x, draws.dense(x.rows(), x.columns())), expected));
            function(x, x);
            EXPECT_TRUE(matches(x, expected));
        }
    });
    EXPECT_EQ(sign(Matrix(1, 1)).get(0, 0), 0);
}

TEST(Matrix, BinaryFunctionsWithBroadcastsAndNumbers) {
    using Function = Matrix (*)(const Operand&, const Operand&, const Matrix&);
    const std::vector<std::pair<Function, double (*)(double, double)>> functions{
        {add,
         [](double a, double b) {
             return a + b;
         }},
        {subtract,
         [](double a, double b) {
             return a - b;
         }},
        {product,
         [](double a, double b) {
             return a * b;
         }},
        {quotient,
         [](double a, double b) {
             return a / b;
         }},
        {squared_difference,
         [](double a, double b) {
             return (a - b) * (a - b);
         }},
        {greater,
         [](double a, double b) {
             return a > b ? 1.0 : 0.0;
         }},
        {equal, [](double a, double b) {
             return a == b ? 1.0 : 0.0;
         }}};
    check_property(on_every_device, 8, [&](Draws& draws) {
        for (const auto& [function, plain] : functions) {
            const Index rows = 1 + draws.size(150);
            const Index columns = 1 + draws.size(150);
            const Matrix a = draws.dense(rows, columns, 0.5F);
            const Matrix b = draws.dense(draws.below(2) == 0 ? rows : 1,
                                         draws.below(2) == 0 ? columns : 1, 0.5F);
            const float number = a.get(0, 0);
            b.set(0, 0, number);
            const auto expected = [&, twin = plain](const PlainMatrix& left,
                                                    const PlainMatrix& right) {
                return PlainMatrix(rows, columns,
                                   [&](Index i, Index j) { return twin(left(i, j), right(i, j)); });
            };
            EXPECT_TRUE(matches(function(b, a, draws.dense(rows, columns)), expected(b, a)));
            EXPECT_TRUE(matches(function(number, a, {}), expected(a.block(0, 0, 1, 1), a)));
            const PlainMatrix in_place = expected(a, b);
            EXPECT_TRUE(matches(function(a, b, a), in_place));
        }
    });
}

TEST(Matrix, OverlappingOperandsAreReadBeforeTheyAreWritten) {
    check_property(on_every_device, 10, [](Draws& draws) {
        const Index size = 1 + draws.size(30);
        const Matrix whole = draws.dense(size + 2, size + 2);
        const auto view = [&] {
            const Matrix block = whole.block(draws.below(3), draws.below(3), size, size);
            return draws.below(2) == 0 ? block : block.transposed();
        };
        const std::array views{view(), view(), view().row(0), view()};
        const PlainMatrix a(views[0]);
        const PlainMatrix b(views[1]);
        const PlainMatrix c(views[2]);
        scaled_sum(2, views[0], -3, views[1], 0.5F, views[2], views[3]);
        EXPECT_TRUE(matches(views[3], {size, size, [&](Index i, Index j) {
                                           return 2 * a(i, j) - 3 * b(i, j) + c(i, j) / 2;
                                       }}));
        const PlainMatrix expected = PlainMatrix(views[0]) * views[1];
        EXPECT_TRUE(matches(multiply(views[0], views[1], views[3]), expected));
    });
}

TEST(Matrix, Reductions) {
    check_property(on_every_device, 12, [](Draws& draws) {
        const Matrix x = draws.dense(1 + draws.size(140), 1 + draws.size(140));
        for (const Per per : {Per::row, Per::column}) {
            const PlainMatrix lines = per == Per::row ? x : x.transposed();
            const auto line = [&](Index i) {
                return std::span(lines.values).subspan(i * lines.columns, lines.columns);
            };
            const auto per_line =
                [&](const std::function<double(std::span<const double>)>& reduce) {
                    const PlainMatrix column(lines.rows, 1,
                                             [&](Index i, Index) { return reduce(line(i)); });
                    return per == Per::row ? column : column.transposed();
                };
            const auto total = [](auto cells) {
                return std::accumulate(cells.begin(), cells.end(), 0.0);
            };
            EXPECT_TRUE(matches(sum(x, per), per_line(total)));
            EXPECT_TRUE(matches(mean(x, per),
                                per_line([&](auto cells) { return total(cells) / cells.size(); })));
            EXPECT_TRUE(matches(min(x, per), per_line([](auto cells) {
                                    return *std::min_element(cells.begin(), cells.end());
                                })));
            EXPECT_TRUE(matches(max(x, per), per_line([](auto cells) {
                                    return *std::max_element(cells.begin(), cells.end());
                                })));
            EXPECT_TRUE(matches(norm(x, per), per_line([](auto cells) {
                                    return std::sqrt(std::inner_product(cells.begin(), cells.end(),
                                                                        cells.begin(), 0.0));
                                })));
            const std::vector<Index> places = argmax(x, per);
            EXPECT_EQ(Doubles(places.begin(), places.end()),
                      per_line([](auto cells) {
                          return std::max_element(cells.begin(), cells.end()) - cells.begin();
                      }).values);
        }
        const Doubles all = PlainMatrix(x).values;
        const Index greatest = std::max_element(all.begin(), all.end()) - all.begin();
        EXPECT_FLOAT_EQ(sum(x), PlainMatrix(x).sum());
        EXPECT_FLOAT_EQ(mean(x), PlainMatrix(x).sum() / x.size());
        EXPECT_FLOAT_EQ(norm(x),
                        std::sqrt(std::inner_product(all.begin(), all.end(), all.begin(), 0.0)));
        EXPECT_EQ(min(x), *std::min_element(all.begin(), all.end()));
        EXPECT_EQ(max(x), all[greatest]);
        EXPECT_EQ(argmax(x), (Cell{greatest / x.columns(), greatest % x.columns()}));
    });
}

TEST(Matrix, ReductionsOfTiesNaNAndNothing) {
    on_every_device([](Device& device) {
        const Matrix x =
            Matrix::from_rows({{-INFINITY, -INFINITY, -INFINITY}, {1, NAN, 2}}, device);
        EXPECT_EQ(argmax(x, Per::row), (std::vector<Index>{0, 1}));
        EXPECT_TRUE(std::isnan(min(x)));
        EXPECT_EQ(sum(Matrix(0, 2, device), Per::column).values(), (Floats{0, 0}));
    });
}

TEST(Matrix, RandomFillsHaveTheirDistributions) {
    RandomFiller random(7);
    const Matrix x(400, 250);
    // The bounds are about four standard errors of 100,000 draws.
    EXPECT_NEAR(mean(random.uniform(x, 2, 4)), 3, 0.008);
    EXPECT_TRUE(min(x) >= 2 && min(x) < 2.001 && max(x) <= 4 && max(x) > 3.999);
    EXPECT_NEAR(mean(random.gaussian(x, 5, 2)), 5, 0.026);
    EXPECT_NEAR(mean(squared_difference(x, 5)), 4, 0.072);
    EXPECT_NEAR(mean(squared_difference(random.add_noise(x, 3), x)), 9, 0.16);
    const Matrix drawn = random.bernoulli(fill(x, 0.3F));
    EXPECT_NEAR(mean(drawn), 0.3, 0.006);
    EXPECT_EQ(square(drawn).values(), drawn.values());
    EXPECT_NE(random.bernoulli(x).values(), drawn.values());
}

TEST(Matrix, RandomFillsDependOnlyOnTheSeed) {
    const PlainMatrix expected = RandomFiller(3).gaussian(Matrix(9, 14));
    check_property(on_every_device, 4, [&](Draws& draws) {
        EXPECT_TRUE(matches(RandomFiller(3).gaussian(draws.dense(9, 14)), expected));
    });
    EXPECT_FALSE(matches(RandomFiller(4).gaussian(Matrix(9, 14)), expected));
}

TEST(Matrix, ProductsOfEveryShapeClass) {
    check_property(on_every_device, 40, [](Draws& draws) {
        const bool deep = draws.below(4) == 0;
        const Matrix a = draws.dense(draws.size(deep ? 12 : 70), draws.size(deep ? 3000 : 70));
        const Matrix b = draws.dense(a.columns(), draws.size(deep ? 40 : 150));
        const Matrix c = draws.dense(a.rows(), b.columns());
        const PlainMatrix ab = PlainMatrix(a) * b;
        const PlainMatrix before(c);
        EXPECT_TRUE(matches(multiply(a, b), ab, 3e-5));
        multiply(a, b, c, 0.5F, -2);
        EXPECT_TRUE(matches(c,
                            {ab.rows, ab.columns,
                             [&](Index i, Index j) {
                                 return ab(i, j) / 2 - 2 * before(i, j);
                             }},
                            3e-5));
    });
}

TEST(Matrix, GramsAreExactlySymmetric) {
    check_property(on_every_device, 6, [](Draws& draws) {
        const Matrix x = draws.dense(draws.size(120), draws.size(60));
        const Matrix gram = row_gram(x);
        EXPECT_TRUE(matches(gram, PlainMatrix(x) * x.transposed()));
        EXPECT_EQ(gram.values(), gram.transposed().values());
        EXPECT_TRUE(matches(column_gram(x), PlainMatrix(x.transposed()) * x));
    });
}

TEST(Matrix, SelectRows) {
    check_property(on_every_device, 4, [](Draws& draws) {
        const Matrix x = draws.dense(5, draws.size(20));
        const std::vector<Index> rows{4, 0, 0, 2};
        const PlainMatrix plain(x);
        EXPECT_TRUE(matches(select_rows(x, rows), {4, x.columns(), [&](Index i, Index j) {
                                                       return plain(rows[i], j);
                                                   }}));
        EXPECT_TRUE(mentions(error_of([&] { select_rows(x, {5}); }), {"no row 5"}));
    });
}

}  // namespace
}  // namespace dusknet

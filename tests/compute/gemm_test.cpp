#include "compute/gemm.h"

#include <fmt/format.h>

#include "compute/cpu/gemm.h"
#include "compute/cpu/openblas.h"
#include "compute/gpu/plain_device.h"
#include "support/testing.h"

namespace dusknet {
namespace {

/// Random operands with gaps after their rows, and the plain loop's result.
struct GemmProblem {
    GemmCall call;
    Floats a;
    Floats b;
    Floats c;
    Doubles expected;

    GemmProblem(bool ta, bool tb, Index m, Index n, Index k, float beta, Index count = 1,
                Zeros zeros = Zeros::few, Precision precision = Precision::fp32)
        : call{ta,      tb,
               m,       n,
               k,       0.75F,
               nullptr, (ta ? m : k) + 3,
               nullptr, (tb ? k : n) + 1,
               beta,    nullptr,
               n + 2,   count} {
        call.stride_a = (ta ? k : m) * call.lda + 5;
        call.stride_b = (tb ? n : k) * call.ldb + 1;
        call.stride_c = m * call.ldc;
        a = random_floats(count * call.stride_a, 1);
        call.a_zeros = zeros;
        call.precision = precision;
        if (zeros == Zeros::many) {
            a = with_many_zeros(a);
        }
        b = random_floats(count * call.stride_b, 2);
        c = random_floats(count * call.stride_c, 3);
        expected.assign(c.begin(), c.end());
        for (Index cell = 0; cell < count * m * n; ++cell) {
            solve(cell / (m * n), cell / n % m, cell % n);
        }
    }

    void solve(Index product, Index i, Index j) {
        const float* row =
            a.data() + product * call.stride_a + (call.transpose_a ? i : i * call.lda);
        const float* column =
            b.data() + product * call.stride_b + (call.transpose_b ? j * call.ldb : j);
        double sum = 0;
        for (Index p = 0; p < call.k; ++p) {
            sum += double{round_to(call.precision, row[call.transpose_a ? p * call.lda : p])} *
                   round_to(call.precision, column[call.transpose_b ? p : p * call.ldb]);
        }
        const Index at = product * call.stride_c + i * call.ldc + j;
        expected[at] = call.alpha * sum + call.beta * c[at];
        c[at] = call.beta == 0 ? NAN : c[at];  // which must not be read
    }

    Floats run_on(Device& device) const {
        TestBuffer left(a, device);
        TestBuffer right(b, device);
        TestBuffer result(c, device);
        gemm(call.transpose_a, call.transpose_b, call.m, call.n, call.k, call.alpha, left.span(),
             call.lda, right.span(), call.ldb, call.beta, result.span(), call.ldc, call.precision,
             call.a_zeros, {call.count, call.stride_a, call.stride_b, call.stride_c});
        return result.values();
    }
};

constexpr double gemm_tolerance = 4e-6;  // float sums of up to 1,100 terms

void check_gemm(Index m, Index n, Index k, Index count = 1, Zeros zeros = Zeros::few) {
    for (int form = 0; form < 4; ++form) {
        const float beta = (form + m) % 2 == 0 ? 0 : -0.5F;
        const GemmProblem problem(form / 2 == 1, form % 2 == 1, m, n, k, beta, count, zeros);
        SCOPED_TRACE(fmt::format("{}x{}x{}, transposes {:02b}", m, n, k, form));
        on_every_device([&](Device& device) {
            EXPECT_TRUE(all_close(problem.run_on(device), problem.expected, gemm_tolerance));
        });
    }
}

TEST(Gemm, EveryPartialTile) {
    for (Index m = 1; m <= 15; ++m) {
        check_gemm(m, 5 * m + 2, 7);
    }
    check_gemm(2, 64, 19);
    check_gemm(9, 1, 33);
}

TEST(Gemm, SeveralBlocksAndThreads) {
    check_gemm(3, 131, 1100);
    check_gemm(20, 150, 530);
    check_gemm(401, 18, 70);
}

TEST(Gemm, SkippingZeros) {
    check_gemm(20, 150, 530, 1, Zeros::many);
    check_gemm(201, 64, 70, 1, Zeros::many);
}

TEST(Gemm, Bf16RoundsTheOperandsAndNotTheSums) {
    for (int form = 0; form < 4; ++form) {
        const GemmProblem problem(form / 2 == 1, form % 2 == 1, 35, 71, 531, -0.5F, 1, Zeros::few,
                                  Precision::bf16);
        on_every_bf16_instruction_set([&](Device&) {
            Floats result = problem.c;
            GemmCall call = problem.call;
            call.a = problem.a.data();
            call.b = problem.b.data();
            call.c = result.data();
            cpu::gemm(call);
            EXPECT_TRUE(all_close(result, problem.expected, gemm_tolerance)) << form;
        });
    }
}

TEST(Gemm, NoDepthOnlyScalesC) {
    check_gemm(5, 6, 0);
}

TEST(Gemm, StridedBatched) {
    check_gemm(7, 9, 5, 3);
}

TEST(Gemm, OpenBlasTakesEveryTransposition) {
    for (int form = 0; form < 4; ++form) {
        GemmProblem problem(form / 2 == 1, form % 2 == 1, 13, 21, 34, 2);
        problem.call.a = problem.a.data();
        problem.call.b = problem.b.data();
        problem.call.c = problem.c.data();
        const cpu::GemmKernel kernel = cpu::openblas_kernel_for(problem.call, 1);
        if (kernel == nullptr) {
            GTEST_SKIP() << "this build has no OpenBLAS";
        }
        kernel(problem.call);
        EXPECT_TRUE(all_close(problem.c, problem.expected, gemm_tolerance));
    }
}

TEST(Gemm, RefusesOperandsThatDoNotFit) {
    TestBuffer buffer(Floats(12), host());
    const Span x = buffer.span();
    EXPECT_TRUE(mentions(
        error_of([&] { gemm(false, false, 2, 2, 3, 1, x, 2, x, 2, 0, x, 2, Precision::fp32); }),
        {"A is stored as 2x3", "leading dimension cannot be 2"}));
    EXPECT_TRUE(mentions(
        error_of([&] { gemm(false, false, 4, 4, 1, 1, x, 1, x, 4, 0, x, 4, Precision::fp32); }),
        {"C (4x4", "needs 16 floats", "has 12"}));
    on_every_gpu([&](Device& gpu) {
        EXPECT_TRUE(mentions(error_of([&] {
                                 gemm(false, false, 1, 1, 1, 1, x.on(gpu), 1, x, 1, 0, x, 1,
                                      Precision::fp32);
                             }),
                             {"one device"}));
    });
}

}  // namespace
}  // namespace dusknet

#include "compute/gpu/plain_device.h"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "compute/cpu/threads.h"
#include "compute/formulas/bfloat16.h"

namespace dusknet {
namespace {

struct ReachedEvent final : Gpu::Event {
    void record(Gpu::Stream /*stream*/) override {}
    void hold(Gpu::Stream /*stream*/) override {}
    void wait() override {}
};

/// A column-major operand, rounded, without its gaps and no longer transposed.
std::vector<float> gather_operand(const float* stored, Index leading, bool transposed, Index rows,
                                  Index columns, Precision precision) {
    std::vector<float> matrix(rows * columns);
    for (Index column = 0; column < columns; ++column) {
        for (Index row = 0; row < rows; ++row) {
            const Index at = transposed ? row * leading + column : column * leading + row;
            matrix[column * rows + row] = round_to(precision, stored[at]);
        }
    }
    return matrix;
}

}  // namespace

void PlainDevice::launch(const KernelCall& call) {
    std::array<int, block_threads> threads{};
    std::iota(threads.begin(), threads.end(), 0);
    cpu::parallel_rows(call.blocks, block_threads, [&](Range blocks) {
        std::vector<std::byte> shared(call.shared_bytes);
        for (Index block = blocks.begin; block < blocks.end; ++block) {
            for (int phase = 0; phase < call.phases; ++phase) {
                call.run_on_host(call.kernel, block, phase, threads.data(), shared.data());
            }
        }
    });
}

std::unique_ptr<Gpu::Event> PlainDevice::make_event() {
    return std::make_unique<ReachedEvent>();
}

float round_to(Precision precision, float value) {
    if (precision == Precision::bf16) {
        return static_cast<float>(Bfloat16(value));
    }
    if (precision == Precision::tf32 && !std::isnan(value)) {
        constexpr std::uint32_t last_bit_kept = 1U << 13;
        const std::uint32_t bits = std::bit_cast<std::uint32_t>(value) + last_bit_kept / 2;
        return std::bit_cast<float>(bits & ~(last_bit_kept - 1));
    }
    return value;
}

void plain_gemm(const GemmCall& call) {
    const Index m = call.m;
    const Index k = call.k;
    for (Index product = 0; product < call.count; ++product) {
        const std::vector<float> a = gather_operand(call.a + product * call.stride_a, call.lda,
                                                    call.transpose_a, m, k, call.precision);
        const std::vector<float> b = gather_operand(call.b + product * call.stride_b, call.ldb,
                                                    call.transpose_b, k, call.n, call.precision);
        cpu::parallel_rows(call.n, m * k, [&](Range columns) {
            std::vector<float> sums;
            for (Index column = columns.begin; column < columns.end; ++column) {
                sums.assign(m, 0);
                for (Index i = 0; i < k; ++i) {
                    const float factor = b[column * k + i];
                    for (Index row = 0; row < m; ++row) {
                        sums[row] += a[i * m + row] * factor;
                    }
                }
                float* c = call.c + product * call.stride_c + column * call.ldc;
                for (Index row = 0; row < m; ++row) {
                    c[row] = call.alpha * sums[row] + (call.beta == 0 ? 0 : call.beta * c[row]);
                }
            }
        });
    }
}

}  // namespace dusknet

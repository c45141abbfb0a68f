#include "compute/int8/dot_kernels.h"

#include <array>

#include "compute/int8/dot_tiles.h"

namespace dusknet::cpu {
namespace {

constexpr Index plain_columns = 16;

void multiply_plainly(const DotProduct& p) {
    for (Index row = 0; row < p.rows; ++row) {
        std::array<std::int32_t, plain_columns> sums{};
        std::copy_n(p.start, plain_columns, sums.begin());
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            const std::uint8_t* a = p.a + p.a_rows[row] + run;
            for (Index k = 0; k < p.run_length; k += step_values) {
                for (std::int32_t& sum : sums) {
                    sum += a[k] * b[0] + a[k + 1] * b[1] + a[k + 2] * b[2] + a[k + 3] * b[3];
                    b += step_values;
                }
            }
        }
        std::copy(sums.begin(), sums.end(), p.sums + row * sums_stride);
    }
}

}  // namespace

std::vector<DotKernel> dot_kernels() {
    std::vector<DotKernel> kernels = vector_dot_kernels();
    kernels.push_back({"int8 plain", 1, plain_columns, step_values, 0, 0, multiply_plainly});
    return kernels;
}

DotKernel choose_dot_kernel(Index safe_summed_steps) {
    const std::vector<DotKernel> kernels = dot_kernels();
    return *std::ranges::find_if(
        kernels, [&](const DotKernel& kernel) { return kernel.summed_steps <= safe_summed_steps; });
}

}  // namespace dusknet::cpu

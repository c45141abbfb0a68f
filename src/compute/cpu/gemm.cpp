#include "compute/cpu/gemm.h"

#include "compute/cpu/openblas.h"
#include "compute/cpu/simd/few_rows.h"
#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/pairs.h"
#include "compute/cpu/simd/zero_skipping.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {
namespace {

// C is m x n, and k is called the depth. These sizes let a block of A (block_rows x block_depth)
// and a panel of B (block_depth x widest_panel) share the L2 cache.
constexpr Index block_rows = 192;
constexpr Index block_depth = 512;
constexpr Index widest_panel = 128;
constexpr Index partial_result_floats = Index{64} << 10;
constexpr Index packed_a_stride = block_depth + aligned(1);  // padded against cache conflicts
constexpr Index packed_floats = block_depth * widest_panel + block_rows * packed_a_stride;
constexpr Index most_skipping_scratch = Index{40} << 10;  // on any instruction set

/// Returns room for a packed panel of B, a packed block of A, and the zero-skipping kernel's
/// scratch. Each thread allocates its own, once.
float* packing_buffer() {
    thread_local const Memory memory = host().allocate(packed_floats + most_skipping_scratch);
    return memory.get();
}

/// Returns the smaller product that computes only these rows and columns of C.
GemmCall output_block(GemmCall call, Range rows, Range columns) {
    call.m = rows.size();
    call.n = columns.size();
    call.a += rows.begin * (call.transpose_a ? 1 : call.lda);
    call.b += columns.begin * (call.transpose_b ? call.ldb : 1);
    call.c += rows.begin * call.ldc + columns.begin;
    return call;
}

/// Returns the product over `depth` values of k, starting at `first`. Every slice but the first
/// adds to C.
GemmCall depth_slice(GemmCall call, Index first, Index depth) {
    call.k = std::min(depth, call.k - first);
    call.a += first * (call.transpose_a ? call.lda : 1);
    call.b += first * (call.transpose_b ? 1 : call.ldb);
    call.beta = first == 0 ? call.beta : 1;
    return call;
}

/// A product with few rows or little depth is bound by memory, and gains nothing.
bool skips_zeros(const GemmCall& call) {
    constexpr Index least_side = 16;
    return call.a_zeros == Zeros::many && std::min(call.m, call.k) >= least_side &&
           zero_skipping_pays();
}

/// The memory of up to `count` rows of a transposed B.
Upcoming rows_of_b(const GemmCall& call, Index first, Index count) {
    return {call.b + first * call.ldb, std::min(count, call.n - first) * call.ldb};
}

/// Multiplies a block of A, at most block_rows x block_depth, by B, one panel of columns at a time.
/// A is read in place, unless it is transposed and zeros are skipped or several panels read it.
void multiply_block(const GemmCall& call, const TileShape& tile) {
    float* panel = packing_buffer();
    const Index wide = zero_skipping_width();
    const Index skipping_columns = skips_zeros(call) ? call.n / wide * wide : 0;
    Product product{.rows = call.m, .run_length = call.k, .a = call.a, .c_rows = {call.ldc}};
    if (!call.transpose_a) {
        product.a_rows = {call.lda};
    } else if (call.n <= tile.panel_width && skipping_columns == 0) {
        product.a_rows = {1};
        product.a_step = call.lda;
    } else {
        float* packed = panel + block_depth * widest_panel;
        product.a = packed;
        product.a_rows = {aligned(call.k) + aligned(1)};
        pack_transposed(call.m, call.k, call.a, call.lda, packed, product.a_rows.stride);
    }
    float* masks = panel + packed_floats;
    if (skipping_columns > 0) {
        find_nonzeros(product, masks);
    }
    Prefetch next_panel;
    product.prefetch = &next_panel;
    for (Index column = 0; column < call.n; column += product.columns) {
        const bool skips = column < skipping_columns;
        product.columns = skips ? wide : std::min(tile.panel_width, call.n - column);
        product.c = {call.c + column, call.alpha, call.beta};
        product.b = panel;
        product.b_stride = round_up(product.columns, tile.lanes);
        if (call.transpose_b) {
            next_panel.weights = rows_of_b(call, column + product.columns, product.columns);
            pack_transposed(call.k, product.columns, call.b + column * call.ldb, call.ldb, panel,
                            product.b_stride);
        } else if (call.m > tile.rows || product.columns != product.b_stride) {
            pack_rows(call.k, product.columns, call.b + column, call.ldb, panel, product.b_stride);
        } else {  // one tile reads the panel once, so a copy would gain nothing
            product.b = call.b + column;
            product.b_stride = call.ldb;
        }
        if (skips) {
            multiply_nonzeros(product, masks);
        } else {
            multiply(product);
        }
    }
}

/// Like multiply_block(), in bf16.
void multiply_paired_block(const GemmCall& call, const TileShape& tile) {
    float* panel = packing_buffer();
    float* packed = panel + block_depth * widest_panel;
    Prefetch next_panel;
    Product product{.rows = call.m,
                    .run_length = pairs_in(call.k),
                    .a = packed,
                    .b = panel,
                    .c_rows = {call.ldc},
                    .prefetch = &next_panel,
                    .paired = true};
    if (call.transpose_a) {
        product.a_rows = {1};
        product.a_step = aligned(call.m) | aligned(1);
        pair_rows(call.k, call.m, call.a, call.lda, packed, product.a_step);
    } else {
        product.a_rows = {aligned(product.run_length) | aligned(1)};
        pair_columns(call.m, call.k, call.a, call.lda, packed, product.a_rows.stride);
    }
    for (Index column = 0; column < call.n; column += product.columns) {
        product.columns = std::min(tile.panel_width, call.n - column);
        product.c = {call.c + column, call.alpha, call.beta};
        product.b_stride = round_up(product.columns, tile.lanes);
        if (call.transpose_b) {
            next_panel.weights = rows_of_b(call, column + product.columns, product.columns);
            pair_transposed(call.k, product.columns, call.b + column * call.ldb, call.ldb, panel,
                            product.b_stride);
        } else {
            pair_rows(call.k, product.columns, call.b + column, call.ldb, panel, product.b_stride);
        }
        multiply(product);
    }
}

/// Rewrites products with vectors so that choose_kernel has fewer cases. Matrix times vector
/// becomes vector times matrix, by transposing both sides. A contiguous vector is the same whether
/// transposed or not, so it gets the flag that the fast kernels expect.
GemmCall canonical_form(GemmCall call) {
    if (call.n == 1 && call.m > 1 && call.ldc == 1) {
        call = {!call.transpose_b,
                !call.transpose_a,
                1,
                call.m,
                call.k,
                call.alpha,
                call.b,
                call.ldb,
                call.a,
                call.lda,
                call.beta,
                call.c,
                call.m};
    }
    if (call.m == 1 && call.transpose_a && call.lda == 1) {
        call.transpose_a = false;
        call.lda = call.k;
    }
    if (call.k == 1 && call.transpose_b && call.ldb == 1) {
        call.transpose_b = false;
        call.ldb = call.n;
    }
    if (call.n == 1 && !call.transpose_b && call.ldb == 1) {
        call.transpose_b = true;
        call.ldb = call.k;
    }
    return call;
}

void vector_times_matrix(const GemmCall& call) {
    constexpr Index floats_ahead = 2048;
    multiply_by_rows(call, round_up(divide_up(floats_ahead, call.n), 4));
}

/// Computes a product with k = 1. Nearly all its time goes to writing C, so it does that in memory
/// order, row by row.
void outer_product(const GemmCall& call) {
    for (Index row = 0; row < call.m; ++row) {
        multiply_by_rows(output_block(call, {row, row + 1}, {0, call.n}), 0);
    }
}

GemmKernel choose_kernel(const GemmCall& call) {
    constexpr Index long_row = 256;
    if (call.k == 1 && !call.transpose_b && call.n >= long_row) {
        return outer_product;
    }
    if (call.m == 1 && !call.transpose_a && !call.transpose_b) {
        return vector_times_matrix;
    }
    constexpr Index few_rows = 4;
    if (!call.transpose_a && call.transpose_b && call.m <= few_rows) {
        return multiply_by_dots;
    }
    // OpenBLAS's deeper blocking wins by a tenth or so once no operand fits in the cache.
    constexpr Index large_side = 1024;
    const Index lanes = tile_shape().lanes;
    const bool suits_openblas = std::min({call.m, call.n, call.k}) >= large_side || lanes == 1;
    const GemmKernel of_openblas =
        suits_openblas && !skips_zeros(call) && call.precision != Precision::bf16
            ? openblas_kernel_for(call, lanes)
            : nullptr;
    return of_openblas != nullptr ? of_openblas : gemm_by_panels;
}

/// Split-K, for a small C with a large k. Each worker computes all of C over its share of k, and
/// the partial results are added in a fixed order.
void run_split_k(GemmKernel kernel, const GemmCall& call, Index workers) {
    thread_local const Memory memory = host().allocate(partial_result_floats);
    const auto result_of = [&, results = memory.get()](Index worker) {
        return results + (worker - 1) * aligned(call.m * call.n);
    };
    run_workers(workers, [&](Index worker) {
        const Range mine = share(call.k, worker, workers);
        GemmCall part = depth_slice(call, mine.begin, mine.size());
        if (worker > 0) {
            part.beta = 0;
            part.c = result_of(worker);
            part.ldc = call.n;
        }
        kernel(part);
    });
    for (Index worker = 1; worker < workers; ++worker) {
        for (Index i = 0; i < call.m; ++i) {
            float* row = call.c + i * call.ldc;
            std::transform(row, row + call.n, result_of(worker) + i * call.n, row, std::plus{});
        }
    }
}

constexpr Index gemm_worth_a_thread = Index{1} << 17;

/// Divides a product among the threads. It uses split-K if k is much the longest side. Otherwise it
/// cuts C along its longer side, so that the operand that every worker reads whole is the smaller
/// one.
void run_in_parallel(GemmKernel kernel, const GemmCall& call) {
    constexpr Index rows_that_hide_loading = 8;  // with fewer, the time goes to reading B
    const bool by_columns = call.n >= call.m && (kernel != outer_product || call.m == 1);
    const Index column_unit = skips_zeros(call) ? zero_skipping_width() : aligned(1);
    const Index unit = by_columns ? column_unit : tile_shape().rows;
    const Index length = by_columns ? call.n : call.m;
    const Index units = divide_up(length, unit);
    const Index work = std::max(call.m, rows_that_hide_loading) * call.n * call.k;
    const Index wanted = workers_for(work, gemm_worth_a_thread);
    constexpr Index deep = 8;
    const bool is_deep =
        call.k >= deep * length || (call.m == 1 && !call.transpose_b && call.k >= wanted);
    if (wanted > 1 && is_deep && (wanted - 1) * aligned(call.m * call.n) <= partial_result_floats) {
        run_split_k(kernel, call, wanted);
        return;
    }
    const Index workers = std::min(units, wanted);
    run_workers(workers, [&](Index worker) {
        const Range shared = share(units, worker, workers);
        const Range mine{shared.begin * unit, std::min(shared.end * unit, length)};
        kernel(by_columns ? output_block(call, {0, call.m}, mine)
                          : output_block(call, mine, {0, call.n}));
    });
}

}  // namespace

void gemm(const GemmCall& call) {
    const auto multiply_some = [&](Range products, const auto& run) {
        GemmCall one = call;
        one.precision = suits_bf16(call.m, call.n, call.k) ? call.precision : Precision::fp32;
        for (Index i = products.begin; i < products.end; ++i) {
            one.a = call.a + i * call.stride_a;
            one.b = call.b + i * call.stride_b;
            one.c = call.c + i * call.stride_c;
            const GemmCall canonical = canonical_form(one);
            run(choose_kernel(canonical), canonical);
        }
    };
    const Index work = call.m * call.n * call.k;
    if (call.count > 1 && work < 2 * gemm_worth_a_thread) {  // so threads take whole products
        parallel_rows(call.count, work, [&](Range mine) {
            multiply_some(mine, [](GemmKernel kernel, const GemmCall& one) { kernel(one); });
        });
    } else {
        multiply_some({0, call.count}, run_in_parallel);
    }
}

void gemm_by_panels(const GemmCall& call) {
    const TileShape tile = tile_shape();
    const auto multiply_one =
        call.precision == Precision::bf16 ? multiply_paired_block : multiply_block;
    // With a small k, most of the time goes to writing C, which is faster a few rows at a time.
    const Index max_rows = std::clamp(3 * call.k, 4 * tile.rows, block_rows);
    const Index rows = round_up(even_piece(call.m, max_rows), tile.rows);
    const Index depth = aligned(even_piece(std::max<Index>(call.k, 1), block_depth));
    for (Index row = 0; row < call.m; row += rows) {
        const GemmCall band = output_block(call, {row, std::min(row + rows, call.m)}, {0, call.n});
        for (Index k = 0; k == 0 || k < call.k; k += depth) {
            multiply_one(depth_slice(band, k, depth), tile);
        }
    }
}

}  // namespace dusknet::cpu

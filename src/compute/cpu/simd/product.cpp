#include "compute/cpu/simd/product.h"

#include "compute/cpu/simd/half_vectors.h"

#include "compute/cpu/simd/pairs-inl.h"
#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

constexpr int panel_vectors = has_32_registers ? 4 : 2;

/// The sums, one row of the panel and one value of the matrix must all fit in registers. NEON holds
/// a vector of values for each row instead, and WebAssembly's engines keep some registers back.
constexpr int tile_rows(int vectors) {
    if (vectors == panel_vectors) {
        return HWY_ARCH_WASM ? 4 : 6;
    }
    return HWY_ARCH_ARM_A64 && vectors == 3 ? 7 : 8;
}

#if HWY_ARCH_ARM_A64
/// Adds a step for each lane of `values`, from `lane` on. The instructions are kept in this order,
/// in which the panel takes only two registers.
template <int lane, int rows, int vectors>
HWY_INLINE void add_steps_by_lane(Vector (&sums)[rows][vectors], const Vector (&values)[rows],
                                  Vector first, const float*& b, Index b_stride) {
    for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
        const Vector panel = first;
        b += v + 1 == vectors ? b_stride : 0;
        if (v + 1 < vectors || lane + 1 < lanes) {
            first = load(b + (v + 1) % vectors * lanes);
        }
        for_tile<rows, 1>([&](int r, int) DUSKNET_LAMBDA {
            asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                         : "+w"(sums[r][v].raw)
                         : "w"(panel.raw), "w"(values[r].raw), "i"(lane));
        });
    });
    if constexpr (lane + 1 < lanes) {
        add_steps_by_lane<lane + 1>(sums, values, first, b, b_stride);
    }
}
#endif

/// Adds one run to a tile, and moves `b` past it. If `fetching`, `upcoming` moves a line a step.
template <bool fetching, bool paired, int rows, int vectors>
HWY_INLINE void accumulate(Vector (&sums)[rows][vectors], const float* const (&a)[rows],
                           Index start, const Product& p, const float*& b, const float*& upcoming) {
    const Index a_step = p.a_step;
    const Index b_stride = p.b_stride;
    const Index end = start + p.run_length * a_step;
    Index k = start;
#if HWY_ARCH_ARM_A64
    for (; !paired && a_step == 1 && k + lanes <= end; k += lanes) {
        Vector values[rows];
        for_tile<rows, 1>([&](int r, int) DUSKNET_LAMBDA { values[r] = load(a[r] + k); });
        add_steps_by_lane<0>(sums, values, load(b), b, b_stride);
        if constexpr (fetching) {
            upcoming = prefetch(upcoming, lanes * line_floats);
        }
    }
#endif
    for (; k != end; k += a_step, b += b_stride) {
        Vector panel[vectors];
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA { panel[v] = load(b + v * lanes); });
        for_tile<rows, vectors>([&](int r, int v) DUSKNET_LAMBDA {
            sums[r][v] = paired ? add_pair_products(splat(a[r][k]), panel[v], sums[r][v])
                                : hn::MulAdd(splat(a[r][k]), panel[v], sums[r][v]);
        });
        if constexpr (fetching) {
            __builtin_prefetch(upcoming, 0, 2);
            upcoming += line_floats;
        }
    }
}

/// Evenly spaced rows, one run and whole vectors. The products of Winograd and of 1x1 convolutions
/// are like this, and often so shallow that looking up offsets at each tile would show.
bool is_regular(const Product& p) {
    return p.a_rows.table == nullptr && p.c_rows.table == nullptr && p.runs == 1 &&
           p.a_runs.table == nullptr && p.columns % lanes == 0 && p.c.alpha == 1;
}

/// Computes as many tiles of `rows` rows as fit from `row` on, and returns the next row.
template <int rows, int vectors, bool regular = false>
HWY_NOINLINE Index multiply_tiles(const Product& p, Index row) {
    const auto start_of = [](const Offsets& offsets, Index i) DUSKNET_LAMBDA {
        return regular ? i * offsets.stride : offsets[i];
    };
    const bool has_epilogue = !p.c.epilogue.is_empty();
    bool fetches = rows == tile_rows(vectors) && p.prefetch != nullptr;
    for (const Index depth = p.runs * p.run_length; row + rows <= p.rows; row += rows) {
        const float* upcoming = fetches ? p.prefetch->take(depth * line_floats) : nullptr;
        fetches = upcoming != nullptr;
        Vector sums[rows][vectors];
        for_tile<rows, vectors>([&](int r, int v) DUSKNET_LAMBDA { sums[r][v] = zero(); });
        const float* a[rows];
        for_tile<rows, 1>([&](int r, int)
                              DUSKNET_LAMBDA { a[r] = p.a + start_of(p.a_rows, row + r); });
        if (p.c.beta != 0) {  // the sums so far are often beyond the L2 cache
            for_tile<rows, 1>([&](int r, int) DUSKNET_LAMBDA {
                prefetch<Cache::l1>(p.c.data + start_of(p.c_rows, row + r), vectors * lanes);
            });
        }
        const float* b = p.b;
        for (Index run = 0; run < (regular ? 1 : p.runs); ++run) {
            const Index start = start_of(p.a_runs, run);
            if (HWY_TARGET == HWY_AVX3 && p.paired && upcoming != nullptr) {  // others only emulate
                accumulate<true, true>(sums, a, start, p, b, upcoming);
            } else if (p.paired) {
                accumulate<false, true>(sums, a, start, p, b, upcoming);
            } else if (upcoming != nullptr) {
                accumulate<true, false>(sums, a, start, p, b, upcoming);
            } else {
                accumulate<false, false>(sums, a, start, p, b, upcoming);
            }
        }
        Index offsets[rows];
        for_tile<rows, 1>([&](int r, int)
                              DUSKNET_LAMBDA { offsets[r] = start_of(p.c_rows, row + r); });
        if constexpr (!regular) {
            store_tile(sums, p.c, offsets, 0, p.columns - (vectors - 1) * lanes);
        } else if (has_epilogue) {
            store_tile(sums, {p.c.data, 1, p.c.beta, p.c.epilogue}, offsets, 0, AllLanes{});
        } else {
            store_tile(sums, {p.c.data, 1, p.c.beta}, offsets, 0, AllLanes{});
        }
    }
    return row;
}

template <int vectors>
void multiply_panel(const Product& p) {
    if constexpr (vectors > 1) {
        if (p.columns <= (vectors - 1) * lanes) {
            multiply_panel<vectors - 1>(p);
            return;
        }
    }
    constexpr int rows = tile_rows(vectors);
    Index row = is_regular(p) ? multiply_tiles<rows, vectors, true>(p, 0)
                              : multiply_tiles<rows, vectors>(p, 0);
    if (p.rows - row >= 4) {
        row = multiply_tiles<4, vectors>(p, row);
    }
    if (p.rows - row >= 2) {
        row = multiply_tiles<2, vectors>(p, row);
    }
    if (row < p.rows) {
        multiply_tiles<1, vectors>(p, row);
    }
}

}  // namespace

TileShape tile_shape() {
    return {lanes, panel_vectors * lanes, tile_rows(panel_vectors)};
}

void multiply(const Product& product) {
    multiply_panel<panel_vectors>(product);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

TileShape tile_shape() {
    return DUSKNET_DISPATCH(tile_shape)();
}

void multiply(const Product& product) {
    if (product.paired) {  // AVX2 has no instruction for pairs
        DUSKNET_DISPATCH(multiply)(product);
    } else {
        DUSKNET_DISPATCH_BY_WIDTH(multiply, product.columns)(product);
    }
}

void multiply_in_blocks(const Product& product) {
    const Index depth = product.runs * product.run_length;
    if (depth <= panel_depth) {
        multiply(product);
        return;
    }
    // A block is several whole runs, or a piece of one long run.
    const Index piece = even_piece(product.run_length, panel_depth);
    const Index runs_in_block =
        piece < product.run_length ? 1 : even_piece(product.runs, panel_depth / piece);
    for (Index run = 0; run < product.runs; run += runs_in_block) {
        for (Index k = 0; k < product.run_length; k += piece) {
            Product block = product;
            block.runs = std::min(runs_in_block, product.runs - run);
            block.run_length = std::min(piece, product.run_length - k);
            block.a += k * product.a_step + run * product.a_runs.stride;
            block.a_runs.table += product.a_runs.table != nullptr ? run : 0;
            const Index done = run * product.run_length + k;
            const Index size = block.runs * block.run_length;
            block.b += done * product.b_stride;
            block.c.beta = done == 0 ? product.c.beta : 1;
            Prefetch next_block;
            if (done + size < depth) {
                next_block.weights = {block.b + size * product.b_stride,
                                      std::min(size, depth - done - size) * product.b_stride};
                block.prefetch = &next_block;
                block.c.epilogue = {};
            }
            multiply(block);
        }
    }
}

}  // namespace dusknet::cpu
#endif

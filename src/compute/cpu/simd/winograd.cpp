#include "compute/cpu/simd/winograd.h"

#include "compute/cpu/simd/tile-inl.h"
#include "compute/cpu/simd/winograd_matrices.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// One row of a constant matrix times `values`. Once unrolled, its zeros and ones cost nothing.
template <size_t count>
HWY_INLINE Vector combine(const std::array<float, count>& row, const Vector (&values)[count]) {
    Vector sum = zero();
    bool started = false;
    DUSKNET_UNROLL
    for (size_t i = 0; i < count; ++i) {
        if (row[i] == 1) {
            sum = started ? hn::Add(sum, values[i]) : values[i];
            started = true;
        }
    }
    DUSKNET_UNROLL
    for (size_t i = 0; i < count; ++i) {
        if (row[i] == -1 && started) {
            sum = hn::Sub(sum, values[i]);
        } else if (row[i] != 0 && row[i] != 1) {
            const Vector factor = splat(row[i]);
            sum = started ? hn::MulAdd(factor, values[i], sum) : hn::Mul(factor, values[i]);
            started = true;
        }
    }
    return sum;
}

/// Computes y = matrix * x.
template <size_t outputs, size_t inputs>
HWY_INLINE void multiply(const SmallMatrix<outputs, inputs>& matrix, const Vector (&x)[inputs],
                         Vector (&y)[outputs]) {
    for_tile<outputs, 1>([&](int i, int) DUSKNET_LAMBDA { y[i] = combine(matrix[i], x); });
}

/// For Winograd<4>::input. The rows of the points p and -p differ only in the signs of their odd
/// columns, so they are even + p * odd and even - p * odd.
HWY_INLINE void multiply(const SmallMatrix<6, 6>& matrix, const Vector (&x)[6], Vector (&y)[6]) {
    y[0] = combine(matrix[0], x);
    y[5] = combine(matrix[5], x);
    for_tile<2, 1>([&](int pair, int) DUSKNET_LAMBDA {
        const int i = 1 + 2 * pair;
        const Vector factor = splat(matrix[i][2]);
        const Vector point = splat(matrix[i][3]);
        const Vector even = hn::MulAdd(factor, x[2], x[4]);
        const Vector odd = hn::MulAdd(factor, x[1], x[3]);
        y[i] = hn::MulAdd(point, odd, even);
        y[i + 1] = hn::NegMulAdd(point, odd, even);
    });
}

/// For Winograd<4>::output. Row i holds the points to the power i, so even rows take the sums of
/// the values at p and -p, and odd rows their differences.
HWY_INLINE void multiply(const SmallMatrix<4, 6>& matrix, const Vector (&x)[6], Vector (&y)[4]) {
    const Vector sums[] = {x[0], hn::Add(x[1], x[2]), hn::Add(x[3], x[4]), x[5]};
    const Vector differences[] = {x[0], hn::Sub(x[1], x[2]), hn::Sub(x[3], x[4]), x[5]};
    for_tile<4, 1>([&](int i, int) DUSKNET_LAMBDA {
        const std::array row{matrix[i][0], matrix[i][1], matrix[i][3], matrix[i][5]};
        y[i] = combine(row, i % 2 == 0 ? sums : differences);
    });
}

/// Computes matrix * X * transposed(matrix). Takes each column of X from read(x, column), which
/// returns false if it is all zero, and hands each row of the result to write(y, row).
template <size_t outputs, size_t inputs, class Read, class Write>
HWY_INLINE void transform(const SmallMatrix<outputs, inputs>& matrix, const Read& read,
                          const Write& write) {
    Vector half[outputs][inputs];
    for_tile<inputs, 1>([&](int x, int) DUSKNET_LAMBDA {
        Vector column[inputs];
        if (read(x, column)) {
            Vector product[outputs];
            multiply(matrix, column, product);
            for_tile<outputs, 1>([&](int y, int) DUSKNET_LAMBDA { half[y][x] = product[y]; });
        } else {
            for_tile<outputs, 1>([&](int y, int) DUSKNET_LAMBDA { half[y][x] = zero(); });
        }
    });
    for_tile<outputs, 1>([&](int y, int) DUSKNET_LAMBDA {
        Vector product[outputs];
        multiply(matrix, half[y], product);
        Vector row[outputs][1];
        for_tile<outputs, 1>([&](int x, int) DUSKNET_LAMBDA { row[x][0] = product[x]; });
        write(y, row);
    });
}

template <const auto& matrix>
void expand(const float* tensor, Patches patches, Planes planes) {
    constexpr int side = matrix.size();
    constexpr int patch_side = matrix[0].size();
    // A row outside the tensor reads the nearest one inside, and masks it to zero.
    const float* rows[patch_side];
    hn::Mask<Floats> is_inside[patch_side];
    for_tile<patch_side, 1>([&](int y, int) DUSKNET_LAMBDA {
        const Index nearest = std::clamp<Index>(y, patches.rows.begin, patches.rows.end - 1);
        rows[y] = tensor + (patches.corner + nearest * patches.row_stride);
        is_inside[y] = hn::FirstN(Floats{}, nearest == y ? lanes : 0);
    });
    for (Index patch = 0; patch < patches.count; ++patch) {
        const Range columns = patches.columns_of(patch);
        for_each_vector(patches.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            const auto read = [&](int x, Vector(&column)[patch_side]) DUSKNET_LAMBDA {
                if (x < columns.begin || x >= columns.end) {
                    return false;
                }
                const Index at = patch * patches.step + x * patches.pixel_stride + c;
                for_tile<patch_side, 1>([&](int y, int) DUSKNET_LAMBDA {
                    column[y] = hn::IfThenElseZero(is_inside[y], load(rows[y] + at, count));
                });
                return true;
            };
            float* to = planes.data + patch * planes.row_stride + c;
            transform(matrix, read, [&](int, Vector(&row)[side][1]) DUSKNET_LAMBDA {
                for_tile<side, 1>([&](int x, int) DUSKNET_LAMBDA {
                    store(row[x][0], to);
                    to += planes.plane_stride;
                });
            });
        });
    }
}

/// For the rows that the tensor's edge or its last channel cuts short.
HWY_NOINLINE void store_short_row(const float* values, Index pixels, Index pixel_stride,
                                  const Destination& tensor, Index start, Index c, Index count) {
    for (Index x = 0; x < pixels; ++x) {
        Vector pixel[1][1] = {{load(values + x * lanes)}};
        store_tile(pixel, tensor, {start + x * pixel_stride}, c, count);
    }
}

template <const auto& matrix>
void collapse(Planes planes, Patches patches, Destination tensor) {
    constexpr int side = matrix.size();
    constexpr Index planes_in_row = matrix[0].size();
    for (Index patch = 0; patch < patches.count; ++patch) {
        const Index pixels = std::min<Index>(side, patches.columns_of(patch).end);
        for (Index c = 0; c < patches.channels; c += lanes) {
            const float* from = planes.data + patch * planes.row_stride + c;
            const Index count = std::min(lanes, patches.channels - c);
            const auto read = [&](int x, Vector(&column)[planes_in_row]) DUSKNET_LAMBDA {
                for_tile<planes_in_row, 1>([&](int y, int) DUSKNET_LAMBDA {
                    column[y] = load(from + (y * planes_in_row + x) * planes.plane_stride);
                });
                return true;
            };
            transform(matrix, read, [&](int y, Vector(&row)[side][1]) DUSKNET_LAMBDA {
                const Index start = patches.corner + patch * patches.step + y * patches.row_stride;
                if (y < patches.rows.end && pixels == side && count == lanes) {
                    Index offsets[side];
                    for_tile<side, 1>([&](int x, int) DUSKNET_LAMBDA {
                        offsets[x] = start + x * patches.pixel_stride;
                    });
                    store_tile(row, tensor, offsets, c, AllLanes{});
                } else if (y < patches.rows.end) {
                    float values[side * lanes];
                    for_tile<side, 1>([&](int x, int)
                                          DUSKNET_LAMBDA { store(row[x][0], values + x * lanes); });
                    store_short_row(values, pixels, patches.pixel_stride, tensor, start, c, count);
                }
            });
        }
    }
}

template <int m>
struct Transforms {
    static constexpr auto output_gradient = transposed(Winograd<m>::output);
    static constexpr auto filter_gradient = transposed(Winograd<m>::filter);

    static auto to_planes(PatchKind kind) {
        if (kind == PatchKind::input) {
            return &expand<Winograd<m>::input>;
        }
        return kind == PatchKind::weights ? &expand<Winograd<m>::filter> : &expand<output_gradient>;
    }

    static auto from_planes(PatchKind kind) {
        return kind == PatchKind::weights ? &collapse<filter_gradient>
                                          : &collapse<Winograd<m>::output>;
    }
};

}  // namespace

void to_planes(Index m, PatchKind kind, const float* tensor, const Patches& patches,
               const Planes& planes) {
    const auto run = m == 2 ? Transforms<2>::to_planes(kind) : Transforms<4>::to_planes(kind);
    run(tensor, patches, planes);
}

void from_planes(Index m, PatchKind kind, const Planes& planes, const Patches& patches,
                 const Destination& tensor) {
    const auto run = m == 2 ? Transforms<2>::from_planes(kind) : Transforms<4>::from_planes(kind);
    run(planes, patches, tensor);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void to_planes(Index m, PatchKind kind, const float* tensor, const Patches& patches,
               const Planes& planes) {
    DUSKNET_DISPATCH(to_planes)(m, kind, tensor, patches, planes);
}

void from_planes(Index m, PatchKind kind, const Planes& planes, const Patches& patches,
                 const Destination& tensor) {
    DUSKNET_DISPATCH(from_planes)(m, kind, planes, patches, tensor);
}

}  // namespace dusknet::cpu
#endif

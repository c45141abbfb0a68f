#include "compute/cpu/simd/requantize.h"

#include <bit>

#include "compute/cpu/simd/curves-inl.h"
#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// A product that the compiler cannot fuse with a sum.
HWY_INLINE Vector rounded_product(Vector a, Vector b) {
    Vector product = hn::Mul(a, b);
    keep_in_register(product);
    return product;
}

/// It reads a whole vector of bytes, for which every tensor has room.
HWY_INLINE Vector load_centred(const std::uint8_t* bytes, std::int32_t zero_point) {
    return hn::ConvertTo(Floats{}, hn::Sub(load_widened(bytes), hn::Set(Integers{}, zero_point)));
}

template <int vectors>
HWY_INLINE void apply_to_all(Activation activation, Vector (&values)[vectors]) {
    const auto each = [&](const auto& function) DUSKNET_LAMBDA {
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA { values[v] = function(values[v]); });
    };
    if (activation == Activation::linear) {
        return;
    }
    if (activation == Activation::relu) {
        each([](Vector x) DUSKNET_LAMBDA { return relu(x); });
    } else if (is_rectifier(activation)) {
        const Vector slope = splat(negative_slope(activation));
        each([&](Vector x) DUSKNET_LAMBDA { return rectify(x, slope); });
    } else if (activation == Activation::relu6) {
        each([](Vector x) DUSKNET_LAMBDA { return relu6(x); });
    } else {
        each([&](Vector x) DUSKNET_LAMBDA { return curve_out_of_line(activation, x); });
    }
}

/// Rounds to the nearest, or on a tie to the even, and saturates.
template <int vectors>
HWY_INLINE void store_bytes(const Vector (&values)[vectors], std::int32_t zero_point,
                            std::uint8_t* to) {
#if HWY_TARGET == HWY_AVX2
    if constexpr (vectors == 4) {  // packing them together takes a third of the instructions
        const auto words = [&](int first) DUSKNET_LAMBDA {
            const __m256i low = _mm256_cvtps_epi32(hn::Min(values[first], splat(255)).raw);
            const __m256i high = _mm256_cvtps_epi32(hn::Min(values[first + 1], splat(255)).raw);
            return _mm256_adds_epi16(_mm256_packs_epi32(low, high),
                                     _mm256_set1_epi16(static_cast<std::int16_t>(zero_point)));
        };
        const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        const __m256i bytes = _mm256_packus_epi16(words(0), words(2));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                            _mm256_permutevar8x32_epi32(bytes, order));
        return;
    }
#elif HWY_TARGET == HWY_AVX3
    if constexpr (vectors == 4) {
        const auto words = [&](int first) DUSKNET_LAMBDA {
            const __m512i low = _mm512_cvtps_epi32(hn::Min(values[first], splat(255)).raw);
            const __m512i high = _mm512_cvtps_epi32(hn::Min(values[first + 1], splat(255)).raw);
            return _mm512_adds_epi16(_mm512_packs_epi32(low, high),
                                     _mm512_set1_epi16(static_cast<std::int16_t>(zero_point)));
        };
        const __m512i order =
            _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        _mm512_storeu_si512(
            to, _mm512_permutexvar_epi32(order, _mm512_packus_epi16(words(0), words(2))));
        return;
    }
#endif
    // Adding this rounds to a whole number, and leaves that in the sum's lowest bits.
    constexpr float rounder = 0x1.8p23F;
    const auto offset = hn::Set(Integers{}, zero_point - std::bit_cast<std::int32_t>(rounder));
    for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
        const Vector bounded = hn::Max(hn::Min(values[v], splat(255)), splat(-255));
        const auto bits = hn::BitCast(Integers{}, hn::Add(bounded, splat(rounder)));
        hn::StoreU(hn::DemoteTo(NarrowBytes{}, hn::Add(bits, offset)), NarrowBytes{},
                   to + v * lanes);
    });
}

/// Everything from the activation on, for the values from `at` in the tensor. `count` is of the
/// lanes of a single vector.
template <int vectors, class Count>
HWY_INLINE void finish_values(Vector (&values)[vectors], Index at, Count count,
                              const Requantization& to) {
    const auto each = [&](const auto& step) DUSKNET_LAMBDA {
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA { step(values[v], at + v * lanes); });
    };
    apply_to_all(to.activation, values);
    if (to.residual_bytes != nullptr || to.residual_floats != nullptr) {
        each([&](Vector& value, Index i) DUSKNET_LAMBDA {
            const Vector residual =
                to.residual_bytes != nullptr
                    ? load_centred(to.residual_bytes + i, to.residual_zero_point)
                    : load(to.residual_floats + i, count);
            value = hn::Add(value, rounded_product(residual, splat(to.residual_scale)));
        });
        apply_to_all(to.final_activation, values);
    }
    if (to.bytes == nullptr) {
        each([&](Vector value, Index i) DUSKNET_LAMBDA { store(value, to.floats + i, count); });
        return;
    }
    if (to.output_factor != 1) {
        each([&](Vector& value, Index)
                 DUSKNET_LAMBDA { value = hn::Mul(value, splat(to.output_factor)); });
    }
    if constexpr (std::is_same_v<Count, AllLanes>) {
        store_bytes(values, to.zero_point, to.bytes + at);
    } else {
        std::uint8_t padded[lanes];
        store_bytes(values, to.zero_point, padded);
        std::copy_n(padded, count, to.bytes + at);
    }
}

/// A strip of the block that is `vectors` wide, from `column` on.
template <int vectors, class Count>
HWY_NOINLINE void requantize_strip(Block block, Index column, Count count, const std::int32_t* sums,
                                   const Requantization to) {
    Vector factors[vectors];
    Vector shifts[vectors];
    for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
        factors[v] = load(to.factors + column + v * lanes);
        shifts[v] = load(to.shifts + column + v * lanes);
    });
    sums += column - block.columns.begin;
    for (Index row = block.rows.begin; row < block.rows.end; ++row, sums += sums_stride) {
        Vector values[vectors];
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
            const Vector sum = hn::ConvertTo(Floats{}, hn::LoadU(Integers{}, sums + v * lanes));
            values[v] = hn::Add(rounded_product(sum, factors[v]), shifts[v]);
        });
        finish_values(values, row * block.stride + column, count, to);
    }
}

}  // namespace

void requantize(const Block& block, const std::int32_t* sums, const Requantization& to) {
    Index column = block.columns.begin;
    for (; column + 4 * lanes <= block.columns.end; column += 4 * lanes) {
        requantize_strip<4>(block, column, AllLanes{}, sums, to);
    }
    if (column + 2 * lanes <= block.columns.end) {
        requantize_strip<2>(block, column, AllLanes{}, sums, to);
        column += 2 * lanes;
    }
    for_each_vector(block.columns.end - column, [&](Index i, auto count) DUSKNET_LAMBDA {
        requantize_strip<1>(block, column + i, count, sums, to);
    });
}

void requantize_flat(Range values, const FlatSource& source, const Requantization& target) {
    const FlatSource from = source;
    const Requantization to = target;
    for_each_vector(values.size(), [&](Index i, auto count) DUSKNET_LAMBDA {
        const Index at = values.begin + i;
        const Vector x = from.bytes != nullptr ? load_centred(from.bytes + at, from.zero_point)
                                               : load(from.floats + at, count);
        Vector scaled[1] = {rounded_product(x, splat(from.scale))};
        finish_values(scaled, at, count, to);
    });
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void requantize(const Block& block, const std::int32_t* sums, const Requantization& to) {
    DUSKNET_DISPATCH(requantize)(block, sums, to);
}

void requantize_flat(Range values, const FlatSource& from, const Requantization& to) {
    DUSKNET_DISPATCH(requantize_flat)(values, from, to);
}

}  // namespace dusknet::cpu
#endif

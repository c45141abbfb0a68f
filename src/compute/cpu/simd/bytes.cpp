#include "compute/cpu/simd/bytes.h"

#include "compute/cpu/simd/requantize.h"
#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// Calls body(tag, channel) for vectors of bytes that cover the channels. The last may overlap the
/// one before it.
template <class Body>
HWY_INLINE void cover_bytes(Index channels, const Body& body) {
    const auto cover = [&](auto tag) DUSKNET_LAMBDA {
        const auto width = static_cast<Index>(hn::Lanes(tag));
        for (Index c = 0; c < channels; c += width) {
            body(tag, std::min(c, channels - width));
        }
    };
    if (channels >= 32) {
        cover(hn::CappedTag<std::uint8_t, 32>{});
    } else if (channels >= 8) {
        cover(hn::CappedTag<std::uint8_t, 8>{});
    } else {
        cover(hn::CappedTag<std::uint8_t, 1>{});
    }
}

using IntegerVector = hn::Vec<Integers>;

/// Sums of the products of pairs. Some instruction sets keep them in two halves until the end.
struct PairSums {
    IntegerVector first;
    IntegerVector second;

    HWY_INLINE PairSums() : first(hn::Zero(Integers{})), second(first) {}

    HWY_INLINE void add(IntegerVector a, IntegerVector b) {
#if HWY_TARGET == HWY_SCALAR
        const auto low = [](IntegerVector pair) {
            return static_cast<std::int16_t>(pair.raw);
        };
        first.raw += low(a) * low(b) + (a.raw >> 16) * (b.raw >> 16);
#else
        const hn::Repartition<std::int16_t, Integers> halves;
        first = hn::ReorderWidenMulAccumulate(Integers{}, hn::BitCast(halves, a),
                                              hn::BitCast(halves, b), first, second);
        keep_in_register(first);
#endif
    }

    HWY_INLINE IntegerVector total() const {
        return hn::RearrangeToOddPlusEven(first, second);
    }
};

constexpr int paired_tile_vectors = 2;

}  // namespace

void copy_byte_rows(Range rows, Index channels, const std::uint8_t* x, Index x_stride,
                    std::uint8_t* y, Index y_stride) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        cover_bytes(channels, [&](auto tag, Index c) DUSKNET_LAMBDA {
            hn::StoreU(hn::LoadU(tag, x + row * x_stride + c), tag, y + row * y_stride + c);
        });
    }
}

void max_pool_byte_lines(const PoolShape& shape, Range output_lines, const std::uint8_t* x,
                         std::uint8_t* y) {
    const PoolShape pool = shape;
    const Index channels = pool.input.channels;
    for (Index line = output_lines.begin; line < output_lines.end; ++line) {
        const std::uint8_t* image = x + line / pool.output.height * pool.input.size();
        const Range ys = pool.rows_under(line % pool.output.height);
        for (Index column = 0; column < pool.output.width; ++column) {
            const Range xs = pool.columns_under(column);
            std::uint8_t* maxima = y + (line * pool.output.width + column) * channels;
            cover_bytes(channels, [&](auto tag, Index c) DUSKNET_LAMBDA {
                auto best = hn::Zero(tag);
                for (Index i = ys.begin; i < ys.end; ++i) {
                    const std::uint8_t* row = image + i * pool.input.width * channels + c;
                    for (Index j = xs.begin; j < xs.end; ++j) {
                        best = hn::Max(best, hn::LoadU(tag, row + j * channels));
                    }
                }
                hn::StoreU(best, tag, maxima + c);
            });
        }
    }
}

Index paired_width(Index channels) {
    return round_up(channels, paired_tile_vectors * lanes);
}

void pair_pixels(const RowPairing& pairing, std::int32_t* pairs) {
    const RowPairing p = pairing;
    const auto inside = static_cast<size_t>(p.row != nullptr ? p.columns.size() : 0);
    const auto pixel = [&](Index x) DUSKNET_LAMBDA {
        return static_cast<size_t>(x) < inside ? p.row + x * p.pixel_stride : p.padding;
    };
    for (Index i = 0, x = -p.columns.begin; i < p.count; ++i, x += p.spacing) {
        const std::uint8_t* left = pixel(x);
        const std::uint8_t* right = pixel(x + p.gap);
        for (Index c = 0; c < p.width; c += paired_tile_vectors * lanes) {
            for_tile<1, paired_tile_vectors>([&](int, int v) DUSKNET_LAMBDA {
                const IntegerVector high = hn::ShiftLeft<16>(load_widened(right + c + v * lanes));
                hn::StoreU(hn::Or(load_widened(left + c + v * lanes), high), Integers{}, pairs);
                pairs += lanes;
            });
        }
    }
}

void correlate_pairs(const PairedLine& given) {
    constexpr int outputs = paired_tile_outputs;
    constexpr int vectors = paired_tile_vectors;
    const PairedLine line = given;
    for (Index first = 0; first < line.outputs; first += outputs) {
        for (Index c = 0; c < line.width; c += vectors * lanes) {
            PairSums sums[outputs][vectors];
            const std::int32_t* corner = line.rows + first * line.step + c;
            const std::int32_t* weights = line.weights + c;
            for (const std::int32_t offset : line.offsets) {
                const std::int32_t* inputs = settled(corner + offset);
                for_tile<outputs, vectors>([&](int i, int v) DUSKNET_LAMBDA {
                    sums[i][v].add(hn::LoadU(Integers{}, inputs + i * line.step + v * lanes),
                                   hn::LoadU(Integers{}, weights + v * lanes));
                });
                weights += sums_stride;
            }
            for_tile<outputs, vectors>([&](int i, int v) DUSKNET_LAMBDA {
                const IntegerVector start = hn::LoadU(Integers{}, line.start + c + v * lanes);
                hn::StoreU(hn::Add(sums[i][v].total(), start), Integers{},
                           line.sums + (first + i) * sums_stride + c + v * lanes);
            });
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void copy_byte_rows(Range rows, Index channels, const std::uint8_t* x, Index x_stride,
                    std::uint8_t* y, Index y_stride) {
    DUSKNET_DISPATCH(copy_byte_rows)(rows, channels, x, x_stride, y, y_stride);
}

void max_pool_byte_lines(const PoolShape& pool, Range output_lines, const std::uint8_t* x,
                         std::uint8_t* y) {
    DUSKNET_DISPATCH(max_pool_byte_lines)(pool, output_lines, x, y);
}

Index paired_width(Index channels) {
    return DUSKNET_DISPATCH(paired_width)(channels);
}

void pair_pixels(const RowPairing& pairing, std::int32_t* pairs) {
    DUSKNET_DISPATCH(pair_pixels)(pairing, pairs);
}

void correlate_pairs(const PairedLine& line) {
    DUSKNET_DISPATCH(correlate_pairs)(line);
}

}  // namespace dusknet::cpu
#endif

#include "compute/int8/ops.h"

#include "compute/cpu/simd/bytes.h"
#include "compute/cpu/threads.h"

namespace dusknet {

/// Rectifiers commute with a positive factor, so they can work in steps of the output's scale. That
/// saves a multiplication.
float CodedEpilogue::input_factor() const {
    const bool commutes = is_rectifier(activation) && is_rectifier(final_activation);
    return y.coding && commutes ? 1 / y.coding->scale : 1;
}

cpu::Requantization CodedEpilogue::resolve() const {
    cpu::Requantization raw{.activation = activation, .final_activation = final_activation};
    raw.residual_scale = input_factor() * residual.coding.value_or(Coding{}).scale;
    if (residual.coding) {
        raw.residual_bytes = residual.bytes();
        raw.residual_zero_point = residual.coding->zero_point;
    } else {
        raw.residual_floats = residual.values.read();
    }
    if (!y.coding) {
        raw.floats = y.values.overwrite();
        return raw;
    }
    raw.bytes = y.overwrite_bytes();
    raw.zero_point = y.coding->zero_point;
    raw.output_factor = 1 / y.coding->scale / input_factor();
    // Saturating at a zero point of 0 is already a ReLU.
    Activation& last = residual.values ? raw.final_activation : raw.activation;
    if (last == Activation::relu && raw.zero_point == 0) {
        last = Activation::linear;
    }
    return raw;
}

void recode(Index count, const CodedSpan& x, const CodedEpilogue& epilogue) {
    constexpr Index line = 64;  // so that no two threads write to one
    const cpu::Requantization raw = epilogue.resolve();
    const Coding from = x.coding.value_or(Coding{});
    const cpu::FlatSource source{x.coding ? nullptr : x.values.read(),
                                 x.coding ? x.bytes() : nullptr, from.zero_point,
                                 from.scale * epilogue.input_factor()};
    cpu::parallel_rows(divide_up(count, line), line, [&](Range lines) {
        cpu::requantize_flat({lines.begin * line, std::min(lines.end * line, count)}, source, raw);
    });
}

void copy_channel_bytes(Index pixels, Index channels, const ChannelSlice& x,
                        const ChannelSlice& y) {
    const std::uint8_t* from = x.tensor.bytes() + x.first;
    std::uint8_t* to = reinterpret_cast<std::uint8_t*>(y.tensor.values.modify()) + y.first;
    cpu::parallel_rows(pixels, channels, [&](Range mine) {
        cpu::copy_byte_rows(mine, channels, from, x.total, to, y.total);
    });
}

void repeat_pixel_bytes(const Shape& input, Index stride, Index batch, const CodedSpan& x,
                        const CodedSpan& y) {
    const Index channels = input.channels;
    const Index line_size = input.width * channels;
    const std::uint8_t* from = x.bytes();
    std::uint8_t* to = y.overwrite_bytes();
    cpu::parallel_rows(batch * input.height * stride, line_size * stride, [&](Range lines) {
        for (Index line = lines.begin; line < lines.end; ++line) {
            for (Index copy = 0; copy < stride; ++copy) {
                cpu::copy_byte_rows({0, input.width}, channels, from + line / stride * line_size,
                                    channels, to + line * stride * line_size + copy * channels,
                                    stride * channels);
            }
        }
    });
}

void max_pool_bytes(const PoolShape& pool, Index batch, const CodedSpan& x, const CodedSpan& y) {
    const std::uint8_t* from = x.bytes();
    std::uint8_t* to = y.overwrite_bytes();
    cpu::parallel_rows(batch * pool.output.height, pool.input.width * pool.input.channels,
                       [&](Range lines) { cpu::max_pool_byte_lines(pool, lines, from, to); });
}

}  // namespace dusknet

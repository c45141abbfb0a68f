// The int8 kernels against plain integer loops. They must agree to the last bit.

#include <cstring>

#include "compute/int8/int8_convolution.h"
#include "support/testing.h"

namespace dusknet {
namespace {

using ByteValues = std::vector<std::uint8_t>;

/// Every fourth stretch is all 255, which is the worst case for sums in 16 bits.
ByteValues random_bytes(Index count, Index seed) {
    ByteValues bytes;
    for (const float value : random_floats(count, seed)) {
        const bool is_greatest = bytes.size() / 64 % 4 == 0;
        bytes.push_back(is_greatest ? 255 : static_cast<std::uint8_t>(127.9F * (value + 1)));
    }
    return bytes;
}

/// A tensor of bytes, or of the floats that they stand for.
class CodedBuffer {
public:
    CodedBuffer(const ByteValues& bytes, Coding coding, bool as_bytes)
        : count_(std::ssize(bytes)),
          coding_(as_bytes ? std::optional(coding) : std::nullopt),
          buffer_(as_bytes ? floats_for_bytes(count_) : count_, host()) {
        float* values = buffer_.span().modify();
        if (as_bytes) {
            std::memcpy(values, bytes.data(), bytes.size());
            return;
        }
        for (const std::uint8_t byte : bytes) {
            *values++ = coding.scale * static_cast<float>(byte - coding.zero_point);
        }
    }

    CodedSpan span() {
        return {buffer_.span(), coding_};
    }

    /// The bytes as numbers, or the floats.
    Floats values() {
        return coding_ ? Floats(span().bytes(), span().bytes() + count_) : buffer_.values();
    }

private:
    Index count_;
    std::optional<Coding> coding_;
    TestBuffer buffer_;
};

/// Rounded, so that the compiler cannot fuse it with a sum.
float times(float a, float b) {
    const volatile float product = a * b;
    return product;
}

struct Int8Problem {
    static constexpr Coding input_coding{0.02F, 37};
    static constexpr Coding residual_coding{0.05F, 140};

    ConvolutionShape shape;
    Index batch;
    ByteValues x;
    ByteValues residual;
    QuantizedWeights weights;

    Int8Problem(Index batch, const Shape& input, Index filters, const Window& window,
                Index groups = 1)
        : batch(batch) {
        const auto outputs = [](const WindowAxis& axis, Index inputs) {
            return (inputs + 2 * axis.padding - axis.extent()) / axis.stride + 1;
        };
        shape = {input,
                 {filters, outputs(window.y, input.height), outputs(window.x, input.width)},
                 window,
                 groups};
        x = random_bytes(batch * input.size(), 1);
        residual = random_bytes(batch * shape.output.size(), 2);
        Floats exact = random_floats(shape.weight_count(), 3);
        for (float& weight : exact) {
            weight /= std::sqrt(static_cast<float>(shape.fan_in()));
        }
        // The first two filters have equal weights of one sign, whose sums are at the limit.
        std::fill_n(exact.begin(), shape.fan_in(), 0.01F);
        std::fill_n(exact.begin() + shape.fan_in(), shape.fan_in(), -0.01F);
        weights =
            quantize_weights(shape, exact, random_floats(filters, 4), Doubles(input.channels));
    }

    std::int32_t sum_at(const Pixel& out, Index filter) const {
        const Window& window = shape.window;
        const Index channels = shape.group_channels();
        std::int32_t sum = 0;
        for (Index k = 0; k < shape.fan_in(); ++k) {
            const Index y = window.y.input_at(out.y, k / channels / window.x.size);
            const Index across = window.x.input_at(out.x, k / channels % window.x.size);
            if (y >= 0 && y < shape.input.height && across >= 0 && across < shape.input.width) {
                const Index channel = shape.is_depthwise() ? filter : k % channels;
                sum += (x[offset_of(shape.input, {out.sample, y, across}) + channel] -
                        input_coding.zero_point) *
                       weights.values[filter * shape.fan_in() + k];
            }
        }
        return sum;
    }

    Floats expected(const CodedEpilogue& epilogue) const {
        const float factor = epilogue.input_factor();
        const Index filters = shape.output.channels;
        Floats y(residual.size());
        for (Index i = 0; i < std::ssize(y); ++i) {
            const Index filter = i % filters;
            const auto sum =
                static_cast<float>(sum_at(pixel_at(shape.output, i / filters), filter));
            float value = times(sum, input_coding.scale * weights.scales[filter] * factor) +
                          times(weights.biases[filter], factor);
            const volatile float activated = activate(epilogue.activation, value);
            value = activated;
            if (epilogue.residual.values) {
                const auto centred = static_cast<float>(residual[i] - residual_coding.zero_point);
                value += epilogue.residual.coding ? times(centred, factor * residual_coding.scale)
                                                  : times(centred * residual_coding.scale, factor);
                value = activate(epilogue.final_activation, value);
            }
            if (const std::optional<Coding>& coding = epilogue.y.coding) {
                const float steps = std::nearbyint(value * (1 / coding->scale / factor));
                value = std::clamp(steps + static_cast<float>(coding->zero_point), 0.0F, 255.0F);
            }
            y[i] = value;
        }
        return y;
    }

    /// Each variant has other activations, and floats in other places.
    void check_variant(int variant) const {
        constexpr std::array activations{Activation::relu, Activation::leaky, Activation::relu6,
                                         Activation::linear};
        CodedBuffer input(x, input_coding, variant != 1);
        CodedBuffer other(residual, residual_coding, variant != 2);
        const auto epilogue_for = [&](CodedBuffer& output) {
            return CodedEpilogue{activations.at(variant), variant == 0 ? CodedSpan{} : other.span(),
                                 variant == 1 ? Activation::relu : Activation::linear,
                                 output.span()};
        };
        const auto new_output = [&] {
            return CodedBuffer(residual, {0.03F, variant == 0 ? 0 : 101}, variant != 3);
        };
        CodedBuffer any_output = new_output();
        const Floats wanted = expected(epilogue_for(any_output));
        on_every_instruction_set([&](Device& device) {
            for (const cpu::DotKernel& kernel : cpu::dot_kernels()) {
                if (kernel.summed_steps > weights.summed_steps) {
                    continue;
                }
                const auto planned =
                    Int8Convolution::plan(shape, batch, weights, input_coding, kernel);
                TestBuffer packed(planned->packed_size(), device);
                TestBuffer workspace(planned->workspace_size(), device);
                CodedBuffer output = new_output();
                planned->pack(epilogue_for(output), packed.span());
                planned->forward(batch, input.span(), packed.span(), epilogue_for(output),
                                 workspace.span());
                EXPECT_TRUE(all_close(output.values(), wanted, 0)) << planned->kernel_name();
            }
        });
    }

    void check() const {
        for (int variant = 0; variant < 4; ++variant) {
            SCOPED_TRACE(shape.input.text() + ", variant " + std::to_string(variant));
            check_variant(variant);
        }
    }
};

constexpr Window square_window(Index size, Index stride, Index padding, Index dilation = 1) {
    return {{size, stride, padding, dilation}, {size, stride, padding, dilation}};
}

TEST(Int8Kernels, Pointwise) {
    Int8Problem(2, {32, 13, 12}, 133, {}).check();
    Int8Problem(1, {301, 1, 1}, 10, {}).check();
    Int8Problem(3, {5, 20, 21}, 3, {}).check();
}

TEST(Int8Kernels, Windows) {
    Int8Problem(2, {16, 9, 8}, 70, square_window(3, 1, 1)).check();
    Int8Problem(1, {3, 41, 70}, 17, square_window(7, 2, 3)).check();
    Int8Problem(2, {12, 7, 9}, 8, square_window(3, 1, 2, 2)).check();
    Int8Problem(2, {16, 6, 7}, 32, square_window(1, 2, 0)).check();
    Int8Problem(1, {9, 6, 11}, 5, {{1, 1, 0}, {5, 2, 0}}).check();
}

TEST(Int8Kernels, Depthwise) {
    Int8Problem(2, {75, 15, 14}, 75, square_window(3, 1, 1), 75).check();
    Int8Problem(3, {32, 9, 12}, 32, square_window(3, 2, 1), 32).check();
    Int8Problem(1, {5, 9, 11}, 5, square_window(5, 1, 4, 2), 5).check();
    Int8Problem(2, {8, 13, 10}, 8, square_window(2, 3, 0), 8).check();
}

TEST(Int8Kernels, WeightsThatWouldSaturateGetAKernelThatDoesNot) {
    Int8Problem problem(1, {32, 3, 3}, 4, {});
    EXPECT_EQ(problem.weights.summed_steps, most_summed_steps);
    for (const auto& [weight, steps] : {std::pair{64, 1}, {65, 0}, {-128, 0}}) {
        std::ranges::fill(problem.weights.values, weight);
        problem.weights.summed_steps = safe_summed_steps(problem.shape, problem.weights.values);
        EXPECT_EQ(problem.weights.summed_steps, steps);
        EXPECT_LE(cpu::choose_dot_kernel(steps).summed_steps, steps);
        problem.check();
    }
}

TEST(Int8Kernels, BiasesMakeUpForRoundedWeights) {
    const ConvolutionShape shape{{2, 1, 1}, {1, 1, 1}, {}};
    const QuantizedWeights found =
        quantize_weights(shape, Floats{127, -0.25F}, Floats{1}, Doubles{0, 8});
    EXPECT_EQ(found.values, (std::vector<std::int8_t>{127, 0}));
    EXPECT_EQ(found.scales, Floats{1});
    EXPECT_EQ(found.biases, Floats{-1});
}

TEST(Int8Kernels, PoolingUpsamplingAndRoutesMoveBytesAsFloatsMove) {
    for (const Index channels : {3, 12, 45}) {
        const Shape input{channels, 5, 6};
        const PoolShape pool{input, {channels, 3, 3}, square_window(3, 2, 1)};
        const ByteValues x = random_bytes(2 * input.size(), 1);
        on_every_instruction_set([&](Device&) {
            CodedBuffer bytes(x, {}, true);
            CodedBuffer floats(x, {}, false);
            CodedBuffer pooled(ByteValues(2 * pool.output.size()), {}, true);
            TestBuffer expected(2 * pool.output.size(), host());
            max_pool_bytes(pool, 2, bytes.span(), pooled.span());
            max_pool(pool, 2, floats.span().values, expected.span(), {});
            EXPECT_EQ(pooled.values(), expected.values());

            CodedBuffer large(ByteValues(4 * x.size()), {}, true);
            repeat_pixel_bytes(input, 2, 2, bytes.span(), large.span());
            CodedBuffer joined(ByteValues(2 * x.size()), {}, true);
            copy_channel_bytes(2 * input.pixels(), channels - 1, {bytes.span(), channels, 1},
                               {joined.span(), 2 * channels, channels});
            Floats repeated;
            Floats copied;
            for (Index i = 0; i < 4 * std::ssize(x); ++i) {
                const Pixel at = pixel_at({channels, 10, 12}, i / channels);
                repeated.push_back(
                    x[offset_of(input, {at.sample, at.y / 2, at.x / 2}) + i % channels]);
            }
            for (Index i = 0; i < 2 * std::ssize(x); ++i) {
                const Index source = i % (2 * channels) - channels + 1;
                const bool is_copied = source >= 1 && source < channels;
                copied.push_back(is_copied ? x[i / (2 * channels) * channels + source] : 0);
            }
            EXPECT_EQ(large.values(), repeated);
            EXPECT_EQ(joined.values(), copied);
        });
    }
}

}  // namespace
}  // namespace dusknet

// Every convolution kernel against a plain loop, value by value, at sizes that take several bands,
// panels and threads.

#include "compute/cpu/convolution/plan.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/simd/zero_skipping.h"
#include "compute/gpu/plain_device.h"
#include "compute/ops/gpu_convolution.h"
#include "compute/precision.h"
#include "support/testing.h"

namespace dusknet {
namespace {

Precision tested_precision_on(Device& device) {
    return precision_on(device, tested_precision());
}

using Planner = std::function<std::unique_ptr<Convolution>(Device&, Mode)>;

constexpr Window window_of(Index size, Index stride_y, Index stride_x, Index padding,
                           Index dilation = 1) {
    return {{size, stride_y, padding, dilation}, {size, stride_x, padding, dilation}};
}

struct Problem {
    ConvolutionShape shape;
    Index batch;
    Precision precision = Precision::fp32;  // of the CPU's products
    double tolerance = 2e-5;                // Winograd's, of the largest value
    Floats x;
    Floats weights;
    Floats dy;
    Doubles y;
    Doubles dx;
    Doubles dw;

    Problem(Index batch, const Shape& input, Index filters, const Window& window, Index groups = 1,
            Zeros zeros = Zeros::few)
        : batch(batch) {
        const auto outputs = [](const WindowAxis& axis, Index inputs) {
            return (inputs + 2 * axis.padding - axis.extent()) / axis.stride + 1;
        };
        const Shape output{filters, outputs(window.y, input.height),
                           outputs(window.x, input.width)};
        shape = {input, output, window, groups, zeros};
        x = random_floats(batch * input.size(), 1);
        if (zeros == Zeros::many) {
            x = with_many_zeros(x);
        }
        weights = random_floats(shape.weight_count(), 2);
        dy = random_floats(batch * output.size(), 3);
        solve();
    }

    /// The same problem, with the operands of each product rounded.
    Problem in_bf16() const {
        Problem rounded = *this;
        rounded.precision = Precision::bf16;
        rounded.solve();
        return rounded;
    }

    void solve() {
        y.assign(dy.size(), 0);
        dx.assign(x.size(), 0);
        dw.assign(weights.size(), 0);
        for (Index row = 0; row < batch * shape.output.pixels(); ++row) {
            for (Index cell = 0; cell < shape.window.cells(); ++cell) {
                add_cell(row, cell);
            }
        }
    }

    double product(float a, float b) const {
        return precision == Precision::fp32
                   ? double{a} * b
                   : double{round_to(precision, a)} * round_to(precision, b);
    }

    void add_cell(Index row, Index cell) {
        const Window& window = shape.window;
        const Pixel out = pixel_at(shape.output, row);
        const Index in_y =
            out.y * window.y.stride - window.y.padding + cell / window.x.size * window.y.dilation;
        const Index in_x =
            out.x * window.x.stride - window.x.padding + cell % window.x.size * window.x.dilation;
        if (in_y < 0 || in_y >= shape.input.height || in_x < 0 || in_x >= shape.input.width) {
            return;
        }
        const Index filters = shape.output.channels;
        const Index channels = shape.group_channels();
        for (Index f = 0; f < filters; ++f) {
            const Index in = offset_of(shape.input, {out.sample, in_y, in_x}) +
                             f / shape.group_filters() * channels;
            for (Index c = 0; c < channels; ++c) {
                const Index w = (cell * channels + c) * filters + f;
                y[row * filters + f] += product(x[in + c], weights[w]);
                dx[in + c] += product(dy[row * filters + f], weights[w]);
                dw[w] += product(dy[row * filters + f], x[in + c]);
            }
        }
    }

    /// Means, then variances.
    Doubles moments() const {
        const size_t filters = shape.output.channels;
        const auto rows = static_cast<double>(batch * shape.output.pixels());
        Doubles moments(2 * filters);
        for (size_t i = 0; i < y.size(); ++i) {
            moments[i % filters] += y[i] / rows;
        }
        for (size_t i = 0; i < y.size(); ++i) {
            moments[filters + i % filters] += std::pow(y[i] - moments[i % filters], 2) / rows;
        }
        return moments;
    }

    /// With a fused shortcut, or with just ReLU6.
    void check_inference(Device& device, const Convolution& convolution, bool has_shortcut) const {
        const Index filters = shape.output.channels;
        const Floats scales = random_floats(filters, 4);
        TestBuffer input(x, device);
        TestBuffer kernel(weights, device);
        TestBuffer scale(scales, device);
        TestBuffer residual(dy, device);
        TestBuffer packed(convolution.packed_size(), device);
        TestBuffer workspace(convolution.workspace_size(), device);
        TestBuffer output(std::ssize(y), device);
        convolution.pack(kernel.span(), packed.span(), workspace.span());
        Epilogue epilogue{scale.span(), scale.span(), Activation::relu6};
        if (has_shortcut) {
            epilogue = {scale.span(), scale.span(), Activation::leaky, residual.span(),
                        Activation::relu};
        }
        convolution.forward({batch,
                             input.span(),
                             kernel.span(),
                             packed.span(),
                             epilogue,
                             output.span(),
                             {},
                             workspace.span()});
        Doubles expected;
        for (size_t i = 0; i < y.size(); ++i) {
            const double scaled = (y[i] + 1) * scales[i % filters];
            expected.push_back(has_shortcut ? std::max(std::max(scaled, 0.1 * scaled) + dy[i], 0.0)
                                            : std::clamp(scaled, 0.0, 6.0));
        }
        EXPECT_TRUE(all_close(output.values(), expected, tolerance));
    }

    void check_training(Device& device, const Convolution& convolution) const {
        const Index filters = shape.output.channels;
        TestBuffer input(x, device);
        TestBuffer kernel(weights, device);
        TestBuffer workspace(convolution.workspace_size(), device);
        TestBuffer output(std::ssize(y), device);
        TestBuffer measured(2 * filters, device);
        const Moments where{measured.span().part(0, filters), measured.span().from(filters)};
        convolution.forward(
            {batch, input.span(), kernel.span(), {}, {}, output.span(), where, workspace.span()});
        EXPECT_TRUE(all_close(output.values(), y, tolerance));
        EXPECT_TRUE(all_close(measured.values(), moments(), tolerance));

        // The first pass replaces the NaN in the gradients, and the second adds to them.
        TestBuffer gradient(dy, device);
        TestBuffer input_gradient(std::ssize(dx), device);
        TestBuffer weight_gradient(std::ssize(dw), device);
        for (const bool accumulate : {false, true}) {
            convolution.backward({batch,
                                  input.span(),
                                  kernel.span(),
                                  gradient.span(),
                                  {weight_gradient.span(), accumulate},
                                  {input_gradient.span(), accumulate},
                                  workspace.span()});
        }
        EXPECT_TRUE(all_close(halved(input_gradient.values()), dx, tolerance));
        EXPECT_TRUE(all_close(halved(weight_gradient.values()), dw, tolerance));
    }

    static Floats halved(Floats values) {
        std::for_each(values.begin(), values.end(), [](float& value) { value /= 2; });
        return values;
    }

    void check(Device& device, const Planner& plan) const {
        SCOPED_TRACE(shape.input.text() + " to " + shape.output.text());
        const auto tuned = [&](Mode mode) {
            std::unique_ptr<Convolution> convolution = plan(device, mode);
            convolution->tune(fail_on_warning);
            return convolution;
        };
        check_inference(device, *tuned(Mode::inference), true);
        if (shape.is_depthwise()) {  // which has another kernel for simple epilogues
            check_inference(device, *tuned(Mode::inference), false);
        }
        check_training(device, *tuned(Mode::training));
    }

    void check_cpu(cpu::ConvolutionMethod method) const {
        const auto on_each =
            precision == Precision::bf16 ? on_every_bf16_instruction_set : on_every_instruction_set;
        on_each([&](Device& device) {
            check(device, [&](Device&, Mode mode) {
                return cpu::plan_convolution(shape, batch, mode, method, precision);
            });
        });
    }

    void check_gpu() const {
        on_every_gpu([&](Device& gpu) {
            check(gpu, [&](Device& device, Mode mode) {
                return plan_convolution(device, shape, batch, mode, tested_precision_on(device));
            });
            check(gpu, [&](Device& device, Mode) {
                return shape.is_depthwise()
                           ? plan_gpu_depthwise(device, shape, batch)
                           : plan_im2col(device, shape, batch, tested_precision_on(device));
            });
        });
    }

    void check_direct_and_gpu() const {
        check_cpu(cpu::ConvolutionMethod::direct);
        check_gpu();
    }
};

TEST(Convolution, ManyBands) {
    Problem(2, {3, 45, 37}, 18, window_of(3, 1, 1, 1)).check_direct_and_gpu();
    Problem(41, {2, 6, 5}, 7, window_of(3, 1, 1, 0)).check_direct_and_gpu();
    Problem(1, {2, 3, 700}, 3, window_of(2, 1, 1, 1)).check_direct_and_gpu();
}

TEST(Convolution, ManyPanelsAndDeepWindows) {
    Problem(1, {130, 4, 3}, 133, window_of(3, 1, 1, 1)).check_direct_and_gpu();
    Problem(2, {1100, 3, 2}, 21, {}).check_direct_and_gpu();
}

TEST(Convolution, Pointwise) {
    Problem(3, {17, 19, 23}, 32, {}).check_direct_and_gpu();
    Problem(1, {40, 5, 5}, 150, {}, 2).check_direct_and_gpu();
    Problem(1, {259, 5, 5}, 257, {}).check_cpu(cpu::ConvolutionMethod::direct);
}

TEST(Convolution, StridesAndDilation) {
    Problem(3, {9, 21, 18}, 20, window_of(3, 2, 2, 1)).check_direct_and_gpu();
    Problem(2, {16, 10, 10}, 16, window_of(1, 2, 2, 0)).check_direct_and_gpu();
    Problem(2, {3, 23, 20}, 9, window_of(7, 2, 2, 3)).check_direct_and_gpu();
    Problem(2, {4, 13, 14}, 6, window_of(3, 3, 2, 4, 3), 2).check_direct_and_gpu();
    Problem(2, {4, 2, 3}, 5, window_of(2, 5, 4, 3)).check_direct_and_gpu();
}

TEST(Convolution, WindowsThatAreNotSquare) {
    Problem(2, {19, 17, 17}, 21, {{1, 1, 0}, {7, 1, 3}}).check_direct_and_gpu();
    Problem(2, {19, 17, 17}, 21, {{7, 2, 3}, {1, 1, 0}}).check_direct_and_gpu();
    Problem(2, {19, 9, 11}, 19, {{3, 1, 1}, {5, 2, 2}}, 19).check_direct_and_gpu();
}

TEST(Convolution, Depthwise) {
    Problem(3, {37, 31, 29}, 37, window_of(3, 1, 1, 1), 37).check_direct_and_gpu();
    Problem(2, {32, 12, 14}, 32, window_of(3, 2, 2, 1), 32).check_direct_and_gpu();
    Problem(2, {8, 9, 11}, 8, window_of(3, 1, 1, 1), 8).check_direct_and_gpu();
    Problem(1, {259, 5, 16}, 259, window_of(3, 1, 1, 1), 259).check_direct_and_gpu();
    Problem(1, {259, 5, 16}, 259, window_of(3, 2, 2, 1), 259).check_direct_and_gpu();
    Problem(2, {8, 9, 11}, 8, window_of(5, 1, 1, 4, 2), 8).check_direct_and_gpu();
    Problem(2, {17, 12, 11}, 17, window_of(5, 1, 1, 2), 17).check_direct_and_gpu();
    Problem(2, {19, 9, 11}, 19, window_of(5, 2, 2, 2), 19).check_direct_and_gpu();
}

/// Tiles that touch no padding share a table of inputs, and the others each have their own.
TEST(Convolution, DepthwiseOnLongLinesWithAnyPadding) {
    for (const Index size : {3, 5}) {
        for (const Index stride : {1, 2}) {
            for (const Index padding : {Index{0}, size / 2, size - 1}) {
                Problem(1, {19, 6, 28}, 19, window_of(size, stride, stride, padding), 19)
                    .check_direct_and_gpu();
            }
        }
    }
}

/// 128 filters are a whole number of the kernel's panels on every instruction set.
TEST(Convolution, ZeroSkipping) {
    for (const Problem& problem :
         {Problem(3, {70, 15, 14}, 128, {}, 1, Zeros::many),
          Problem(1, {300, 2, 3}, 256, {}, 1, Zeros::many),
          Problem(2, {33, 9, 8}, 128, window_of(1, 2, 2, 0), 1, Zeros::many),
          Problem(2, {35, 7, 6}, 128, window_of(3, 2, 1, 1), 1, Zeros::many),
          Problem(1, {5, 6, 7}, 128, window_of(3, 1, 1, 2, 2), 1, Zeros::many)}) {
        problem.check_cpu(cpu::ConvolutionMethod::zero_skipping);
    }
}

TEST(Convolution, OnlyALayerAfterAReluSkipsZeros) {
    Model model = model_of(
        "[net] width=4 height=4 channels=64 [convolutional] filters=64 activation=relu "
        "[convolutional] filters=64 activation=leaky [convolutional] filters=64 activation=linear "
        "[shortcut] from=0 activation=relu [convolutional] filters=64 activation=relu "
        "[convolutional] filters=65");
    on_every_instruction_set([&](Device&) {
        const Plan plan(model, {});
        const std::string_view after_relu = cpu::zero_skipping_pays() ? "zero-skipping" : "direct";
        for (const Index layer : {0, 1, 2, 4, 5}) {
            EXPECT_EQ(plan.layers()[layer]->kernel_name,
                      layer == 1 || layer == 4 ? after_relu : "direct")
                << layer;
        }
    });
}

TEST(Convolution, GroupsOfAWideTensor) {
    Problem(2, {64, 9, 7}, 64, window_of(3, 1, 1, 1), 4).check_direct_and_gpu();
}

TEST(Convolution, NarrowGroupsAreMerged) {
    for (const Problem& problem : {Problem(2, {32, 7, 6}, 32, window_of(3, 2, 2, 1), 8),
                                   Problem(2, {18, 5, 6}, 36, window_of(3, 1, 1, 1), 18),
                                   Problem(3, {12, 5, 4}, 4, {}, 4)}) {
        on_every_device([&](Device& device) {
            problem.check(device, [&](Device&, Mode mode) {
                return plan_convolution(device, problem.shape, problem.batch, mode,
                                        tested_precision_on(device));
            });
        });
    }
}

TEST(Convolution, Winograd) {
    for (const Problem& problem : {Problem(2, {17, 47, 50}, 9, window_of(3, 1, 1, 1)),
                                   Problem(37, {16, 8, 8}, 16, window_of(3, 1, 1, 1)),
                                   Problem(1, {128, 5, 6}, 133, window_of(3, 1, 1, 1)),
                                   Problem(3, {5, 10, 6}, 3, window_of(3, 1, 1, 0)),
                                   Problem(2, {3, 1, 2}, 4, window_of(3, 1, 1, 3))}) {
        problem.check_cpu(cpu::ConvolutionMethod::winograd2);
        problem.check_cpu(cpu::ConvolutionMethod::winograd4);
    }
}

/// Pixels, tiles and lines come in odd numbers too, which leaves the last without a partner.
TEST(Convolution, DirectInBf16) {
    for (const Problem& problem :
         {Problem(3, {50, 15, 13}, 22, {}), Problem(1, {2100, 1, 3}, 6, {}),
          Problem(1, {12, 5, 5}, 140, {}, 2), Problem(2, {6, 25, 23}, 18, window_of(3, 1, 1, 1)),
          Problem(3, {10, 9, 8}, 4, window_of(1, 2, 2, 0)),
          Problem(2, {64, 7, 6}, 8, window_of(3, 2, 2, 1), 2),
          Problem(5, {4, 8, 9}, 300, window_of(3, 1, 1, 0, 2))}) {
        problem.in_bf16().check_cpu(cpu::ConvolutionMethod::direct);
    }
}

/// It rounds transformed values, so it is compared with the exact result.
TEST(Convolution, WinogradInBf16) {
    for (Problem problem : {Problem(1, {18, 27, 26}, 10, window_of(3, 1, 1, 1)),
                            Problem(3, {34, 4, 4}, 70, window_of(3, 1, 1, 1))}) {
        problem.precision = Precision::bf16;
        problem.tolerance = product_tolerance(Precision::bf16);
        problem.check_cpu(cpu::ConvolutionMethod::winograd2);
    }
}

TEST(Convolution, OnlyWideLayersUseBf16AndNeverWithTheLargerTiles) {
    const Cfg cfg = cfg_of(
        "[net] width=32 height=32 channels=3 precision=bf16 [convolutional] filters=64 "
        "[convolutional] filters=64 [convolutional] filters=64 size=3 pad=1 "
        "[convolutional] filters=64 groups=64 [convolutional] filters=33 stride=8 "
        "[connected] output=32 [connected] output=31 [cost]");
    Model model(cfg, {&host()});
    on_every_instruction_set([&](Device&) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            const Plan plan(model, {.mode = mode, .batch = 32});
            EXPECT_EQ(plan.layers()[2]->kernel_name, "winograd F(4,3)");
            for (const auto& layer : plan.layers()) {
                const bool is_wide = layer->index == 1 || layer->index == 5;
                EXPECT_EQ(layer->kernel_name.ends_with("bf16"), is_wide && cpu::has_bf16())
                    << layer->index;
            }
        }
    });
}

TEST(Convolution, Im2colStaysWithinItsWorkspace) {
    const Problem problem(3, {4, 7, 6}, 6, window_of(3, 1, 2, 1), 2);
    for (const Index limit : {10, 300, 1000}) {
        on_every_gpu([&](Device& gpu) {
            EXPECT_LE(
                plan_im2col(gpu, problem.shape, problem.batch, tested_precision_on(gpu), limit)
                    ->workspace_size(),
                aligned(std::max<Index>(limit, 200)));
            problem.check(gpu, [&](Device& device, Mode) {
                return plan_im2col(device, problem.shape, problem.batch,
                                   tested_precision_on(device), limit);
            });
        });
    }
}

TEST(Convolution, MomentsStayAccurateFarFromZero) {
    constexpr Index rows = 3000;
    Floats values(rows, 1000);
    for (Index i = 0; i < rows; i += 2) {
        values[i] += 0.25F;
    }
    on_every_device([&](Device& device) {
        TestBuffer x(values, device);
        TestBuffer mean(1, device);
        TestBuffer variance(1, device);
        TestBuffer workspace(channel_sums_workspace(device, rows, 1), device);
        measure_moments(rows, 1, x.span(), {mean.span(), variance.span()}, workspace.span());
        EXPECT_FLOAT_EQ(mean.values()[0], 1000.125F);
        EXPECT_NEAR(variance.values()[0], 0.125 * 0.125, 1e-7);
    });
}

}  // namespace
}  // namespace dusknet

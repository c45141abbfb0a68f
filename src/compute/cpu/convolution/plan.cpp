#include "compute/cpu/convolution/plan.h"

#include "compute/cpu/convolution/chain.h"
#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/zero_skipping.h"

namespace dusknet::cpu {
namespace {

/// The side m of the square of output pixels that a method computes at a time.
Index tile_side(ConvolutionMethod method) {
    if (method == ConvolutionMethod::winograd4) {
        return 4;
    }
    return method == ConvolutionMethod::winograd2 ? 2 : 1;
}

/// The time that skipping takes, as a share of direct convolution's, if half of the input is zero.
/// In training, one of the three passes has nothing to skip.
double skipping_share(const ConvolutionShape& shape, Mode mode) {
    const auto unpadded = [](Index side) {
        return 1 - 2 / (3 * static_cast<double>(side));
    };
    const double share = 0.65 * unpadded(shape.output.height) * unpadded(shape.output.width);
    return mode == Mode::inference ? share : (2 * share + 1) / 3;
}

/// A method, and the precision of its products.
struct Arithmetic {
    ConvolutionMethod method;
    Precision precision = Precision::fp32;
};

/// Estimates the time of one pass, in units of one vector multiply-add. Direct convolution counts
/// as m = 1, with a plane for each of its nine taps and no transforms.
double estimate_time(const ConvolutionShape& shape, Index batch, Mode mode, Arithmetic arithmetic) {
    const ConvolutionMethod method = arithmetic.method;
    const bool in_bf16 = arithmetic.precision == Precision::bf16;
    const Index m = tile_side(method);
    const Index lanes = tile_shape().lanes;
    const auto tiles = static_cast<double>(batch * divide_up(shape.output.height, m) *
                                           divide_up(shape.output.width, m));
    const auto inputs = static_cast<double>(divide_up(shape.input.channels, lanes));
    const auto outputs = static_cast<double>(divide_up(shape.output.channels, lanes));
    const auto planes = static_cast<double>((m + 2) * (m + 2));
    const Index depth = in_bf16 ? pairs_in(shape.input.channels) : shape.input.channels;
    const double weights = planes * static_cast<double>(depth) * outputs;

    // These costs were measured. `transform` moves one vector into or out of a Winograd plane, and
    // `fetch` loads one vector of weights. Fetching is cheaper in a small layer, which usually
    // belongs to a small network whose weights stay in the cache.
    constexpr Index small_layer = Index{256} << 10;
    const double transform = m == 1 ? 0 : in_bf16 ? 10 : 8;
    const double fetch =
        static_cast<double>(lanes) * (shape.weight_count() <= small_layer ? 0.5 : 1.5);
    // In inference, weights are fetched while the products run, so only the slower of the two
    // counts. Training repacks the weights in every step, so it pays for both.
    const double steps =
        method == ConvolutionMethod::zero_skipping ? tiles * skipping_share(shape, mode) : tiles;
    const double products = mode == Mode::inference ? std::max(steps, fetch) : steps + fetch;
    return weights * products + tiles * planes * transform * (inputs + outputs);
}

std::unique_ptr<Correlator> make_correlator(const Correlation& correlation, Index batch,
                                            ConvolutionMethod method) {
    if (tile_side(method) > 1) {
        return winograd_correlator(correlation, batch, tile_side(method));
    }
    if (method == ConvolutionMethod::zero_skipping && !correlation.backward) {
        return zero_skipping_correlator(correlation, batch);
    }
    return (correlation.is_depthwise() ? depthwise_correlator : direct_correlator)(correlation,
                                                                                   batch);
}

std::unique_ptr<WeightGradient> make_weight_gradient(const Correlation& correlation, Index batch,
                                                     ConvolutionMethod method) {
    if (tile_side(method) > 1) {
        return winograd_weight_gradient(correlation, batch, tile_side(method));
    }
    if (method == ConvolutionMethod::zero_skipping) {
        return zero_skipping_weight_gradient(correlation, batch);
    }
    return (correlation.is_depthwise() ? depthwise_weight_gradient : direct_weight_gradient)(
        correlation, batch);
}

std::string name_of(const ConvolutionShape& shape, ConvolutionMethod method, Precision precision) {
    constexpr std::array methods{"direct", "zero-skipping", "winograd F(2,3)", "winograd F(4,3)"};
    const std::string name = shape.is_depthwise() ? "depthwise" : methods[static_cast<int>(method)];
    return precision == Precision::bf16 ? name + " bf16" : name;
}

/// A layer's three passes: forward, weight gradient and input gradient. They run one after another,
/// so they share one workspace.
class CpuConvolution final : public Convolution {
public:
    CpuConvolution(const ConvolutionShape& shape, Index batch, Mode mode, ConvolutionMethod method,
                   Precision precision)
        : shape_(shape), name_(name_of(shape, method, precision)) {
        Correlation forward = forward_correlation(shape);
        forward.paired = precision == Precision::bf16;
        forward_ = make_correlator(forward, batch, method);
        workspace_size_ = forward_->workspace_size();
        if (mode == Mode::inference) {
            return;
        }
        weight_gradient_ = make_weight_gradient(forward, batch, method);
        workspace_size_ =
            std::max(workspace_size_ + forward_->packed_size(), weight_gradient_->workspace_size());
        for (Correlation& phase : input_gradient_correlations(shape)) {
            phase.paired = forward.paired;
            const auto& added = input_gradient_.emplace_back(make_correlator(phase, batch, method));
            workspace_size_ =
                std::max(workspace_size_, added->workspace_size() + added->packed_size());
        }
    }

    std::string_view kernel_name() const override {
        return name_;
    }

    Index workspace_size() const override {
        return workspace_size_;
    }

    Index packed_size() const override {
        return forward_->packed_size();
    }

    void pack(Span weights, Span packed, Span workspace) const override {
        forward_->pack(weights.read(), packed.overwrite(), workspace.overwrite());
    }

    void forward(const ConvolutionForward& operands) const override {
        const float* x = operands.x.read();
        const CorrelatorOutput output{.target = operands.y.overwrite(),
                                      .epilogue = resolve(operands.epilogue),
                                      .mean = operands.moments.mean.overwrite(),
                                      .variance = operands.moments.variance.overwrite()};
        if (operands.packed_weights) {
            forward_->run(operands.batch, x, operands.packed_weights.read(), output,
                          floats_of(operands.workspace));
        } else {
            pack_and_run(*forward_, operands.batch, x, operands.weights, output,
                         operands.workspace);
        }
    }

    void backward(const ConvolutionBackward& operands) const override {
        const float* dy = operands.dy.read();
        if (operands.weight_gradient) {
            weight_gradient_->run({operands.batch, operands.x.read(), dy,
                                   operands.weight_gradient.open(),
                                   operands.weight_gradient.accumulate,
                                   operands.workspace.overwrite(), operands.unfinished});
        }
        if (!operands.dx) {
            return;
        }
        const CorrelatorOutput output{operands.dx.open(), operands.dx.accumulate};
        for (const auto& phase : input_gradient_) {
            // A phase with no taps gives zeros, as when the stride is larger than the window.
            const bool adds_nothing = output.accumulate && phase->packed_size() == 0;
            if (!adds_nothing) {
                pack_and_run(*phase, operands.batch, dy, operands.weights, output,
                             operands.workspace);
            }
        }
    }

    ChainLink as_link() const {
        return {shape_, forward_.get()};
    }

private:
    static std::span<float> floats_of(Span workspace) {
        return {workspace.overwrite(), static_cast<size_t>(workspace.size())};
    }

    /// Packs the weights at the start of the workspace, and leaves the rest to the correlator.
    static void pack_and_run(const Correlator& correlator, Index batch, const float* source,
                             Span weights, const CorrelatorOutput& output, Span workspace) {
        float* packed = workspace.overwrite();
        const std::span<float> rest = floats_of(workspace).subspan(correlator.packed_size());
        correlator.pack(weights.read(), packed, rest.data());
        correlator.run(batch, source, packed, output, rest);
    }

    ConvolutionShape shape_;
    std::string name_;
    Index workspace_size_;
    std::unique_ptr<Correlator> forward_;
    std::vector<std::unique_ptr<Correlator>> input_gradient_;
    std::unique_ptr<WeightGradient> weight_gradient_;
};

bool suits_zero_skipping(const ConvolutionShape& shape) {
    constexpr Index least_channels = 32;  // with fewer, starting and storing a row take too long
    return shape.input_zeros == Zeros::many && zero_skipping_pays() && shape.groups == 1 &&
           shape.input.channels >= least_channels &&
           shape.output.channels % zero_skipping_width() == 0;
}

/// Layers with few channels are bound by memory, and would only lose the time of rounding.
bool suits_bf16(const ConvolutionShape& shape) {
    constexpr Index least_channels = 32;
    return shape.group_channels() % 2 == 0 && shape.group_filters() % 2 == 0 &&
           std::min(shape.group_channels(), shape.group_filters()) >= least_channels;
}

/// F(4,3) always runs in float32, because it would magnify bf16's rounding up to fifteen times.
Arithmetic choose_arithmetic(const ConvolutionShape& shape, Index batch, Mode mode,
                             Precision wanted) {
    const Precision precision = suits_bf16(shape) ? wanted : Precision::fp32;
    const bool skips = suits_zero_skipping(shape) && precision != Precision::bf16;
    const Arithmetic direct{skips ? ConvolutionMethod::zero_skipping : ConvolutionMethod::direct,
                            precision};
    if (!forward_correlation(shape).suits_winograd()) {
        return direct;
    }
    return std::min({direct, Arithmetic{ConvolutionMethod::winograd2, precision},
                     Arithmetic{ConvolutionMethod::winograd4}},
                    [&](Arithmetic a, Arithmetic b) {
                        return estimate_time(shape, batch, mode, a) <
                               estimate_time(shape, batch, mode, b);
                    });
}

}  // namespace

std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch, Mode mode,
                                              Precision precision) {
    const ConvolutionShape merged = merge_groups(shape);
    const Arithmetic chosen = choose_arithmetic(merged, batch, mode, precision);
    std::unique_ptr<Convolution> planned =
        plan_convolution(merged, batch, mode, chosen.method, chosen.precision);
    return merged.groups == shape.groups ? std::move(planned)
                                         : with_merged_groups(shape, std::move(planned));
}

std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch, Mode mode,
                                              ConvolutionMethod method, Precision precision) {
    return std::make_unique<CpuConvolution>(shape, batch, mode, method, precision);
}

std::unique_ptr<ConvolutionChain> plan_chain(std::span<const Convolution* const> convolutions,
                                             Index batch) {
    std::vector<ChainLink> links;
    for (const Convolution* convolution : convolutions) {
        const auto* own = dynamic_cast<const CpuConvolution*>(convolution);
        if (own == nullptr) {  // it has merged groups
            return nullptr;
        }
        links.push_back(own->as_link());
    }
    return chain_in_bands(links, batch);
}

}  // namespace dusknet::cpu

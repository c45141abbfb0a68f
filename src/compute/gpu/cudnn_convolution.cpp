#include "compute/gpu/cudnn_convolution.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "compute/gpu/cudnn_calls.h"
#include "compute/launch/divisor.h"
#include "compute/launch/pack.h"
#include "compute/ops/gpu_convolution.h"

namespace dusknet {
namespace {

/// cuDNN pads both sides alike, and counts a tensor's values in 32 bits.
bool suits_cudnn(const ConvolutionShape& shape, Index batch) {
    const auto outputs = [](Index inputs, const WindowAxis& axis) {
        const Index spare = inputs + 2 * axis.padding - axis.extent();
        return spare < 0 ? 0 : spare / axis.stride + 1;
    };
    const Index largest =
        std::max({batch * shape.input.size(), batch * shape.output.size(), shape.weight_count()});
    return largest < dividend_limit &&
           outputs(shape.input.height, shape.window.y) == shape.output.height &&
           outputs(shape.input.width, shape.window.x) == shape.output.width;
}

template <class... Numbers>
std::array<int, sizeof...(Numbers)> as_ints(Numbers... numbers) {
    return {static_cast<int>(numbers)...};
}

Cudnn::Problem describe_for_cudnn(ConvolutionPass pass, const ConvolutionShape& shape, Index batch,
                                  Precision precision) {
    const bool is_bf16 = precision == Precision::bf16;
    const auto type = is_bf16 ? Cudnn::DataType::bfloat16 : Cudnn::DataType::float32;
    const auto float_math = precision == Precision::tf32 ? Cudnn::Math::standard : Cudnn::Math::fma;
    const auto tensor = [&](const Shape& of) {
        return Cudnn::Tensor{type, as_ints(batch, of.channels, of.height, of.width),
                             as_ints(of.size(), 1, of.width * of.channels, of.channels)};
    };
    const auto& [y, x] = shape.window;
    return {pass,
            tensor(shape.input),
            {type, as_ints(shape.output.channels, shape.group_channels(), y.size, x.size)},
            tensor(shape.output),
            {as_ints(y.padding, x.padding), as_ints(y.stride, x.stride),
             as_ints(y.dilation, x.dilation), static_cast<int>(shape.groups),
             is_bf16 ? Cudnn::Math::tensor_op : float_math}};
}

void require_same_cuda(const Cudnn& cudnn) {
    const Cudnn::CudaVersions cuda = cudnn.cuda_versions();
    if (cuda.of_cudnn != cuda.of_program) {
        fail("this cuDNN is for CUDA {0}, but the build uses CUDA {1}; install cuDNN for CUDA {1}",
             cuda.of_cudnn, cuda.of_program);
    }
}

/// The algorithms that give the same bytes every time and fit in the workspace, in cuDNN's own
/// order. Timing them would let noise choose between algorithms that round differently.
std::vector<Cudnn::Algorithm> usable_algorithms(Cudnn& cudnn, const Cudnn::Problem& problem,
                                                Index workspace_size) {
    std::vector<Cudnn::Algorithm> usable;
    for (auto [algorithm, is_deterministic] : cudnn.suggest_algorithms(problem)) {
        // cuDNN may suggest the standard math, which allows tf32, even if fma was asked for.
        if (problem.correlation.math == Cudnn::Math::fma) {
            algorithm.math = Cudnn::Math::fma;
        }
        const std::optional<size_t> bytes = cudnn.workspace_bytes(problem, algorithm);
        if (is_deterministic && bytes && std::cmp_less_equal(*bytes, bytes_of(workspace_size))) {
            usable.push_back(algorithm);
        }
    }
    return usable;
}

/// The floats that cuDNN itself may use. That does not depend on the algorithm, so a plan can be
/// measured without trying any. It has room for padded copies of all operands, as well as for
/// partial weight gradients.
Index cudnn_workspace(const Cudnn& cudnn, const ConvolutionShape& shape, Index batch) {
    constexpr Index most_floats = Index{256} << 20;
    const Index rows = batch * shape.output.pixels();
    const Index x = batch * shape.input.pixels() * round_up(shape.input.channels, 8);
    const Index y = rows * round_up(shape.output.channels, 8);
    const Index w = shape.window.cells() * round_up(shape.group_channels(), 8) *
                    round_up(shape.output.channels, 8);
    const Index partial_gradients = std::min(rows / 128 * shape.weight_count(), im2col_limit);
    return aligned(
        std::clamp(2 * (x + y + w) + partial_gradients, cudnn.least_workspace, most_floats));
}

class CudnnConvolution final : public Convolution {
public:
    CudnnConvolution(Gpu& gpu, const ConvolutionShape& shape, Index batch, Mode mode,
                     Precision precision, std::unique_ptr<Convolution> fallback)
        : gpu_(gpu),
          cudnn_(*gpu.cudnn()),
          shape_(shape),
          batch_(batch),
          mode_(mode),
          precision_(precision),
          fallback_(std::move(fallback)) {}

    std::string_view kernel_name() const override {
        const auto chosen =
            std::ranges::count_if(algorithms_, [](auto& one) { return one.has_value(); });
        if (chosen == 0) {
            return fallback_->kernel_name();
        }
        return chosen == std::ssize(passes()) ? "cudnn" : "partly cudnn";
    }

    Index workspace_size() const override {
        return std::max(fallback_->workspace_size(), packed_size() + rounded_size(shape_.input) +
                                                         rounded_size(shape_.output) +
                                                         library_alignment + library_size_);
    }

    Index packed_size() const override {
        return aligned(divide_up(shape_.weight_count(), is_bf16() ? 2 : 1));
    }

    void pack(Span weights, Span packed, Span /*workspace*/) const override {
        transpose_weights(shape_.fan_in(), shape_.output.channels, weights, packed, is_bf16());
    }

    void tune(const Warn& warn) override {
        const auto turn = gpu_.take_turn();
        for (const ConvolutionPass pass : passes()) {
            const auto known = cudnn_.choices.find(problem(pass));
            algorithm_of(pass) =
                known != cudnn_.choices.end() ? known->second : choose_and_remember(pass, warn);
        }
    }

    void forward(const ConvolutionForward& operands) const override {
        if (!can_run(ConvolutionPass::forward, operands.batch, operands.x, operands.y)) {
            fallback_->forward(operands);
            return;
        }
        const Areas areas = divide(operands.workspace);
        const Span filter = operands.packed_weights ? operands.packed_weights : areas.filter;
        if (!operands.packed_weights) {
            pack(operands.weights, filter, {});
        }
        const Index filters = shape_.output.channels;
        const Span y = is_bf16() ? areas.y : operands.y;
        run(ConvolutionPass::forward, input_for_cudnn(operands.x, areas), filter, y, areas);
        const auto apply = is_bf16() ? apply_epilogue_to_bfloat16 : apply_epilogue;
        apply(output_rows(), filters, y, operands.epilogue, operands.y);
        if (operands.moments.mean) {
            measure_moments(output_rows(), filters, operands.y, operands.moments,
                            operands.workspace);
        }
    }

    void backward(const ConvolutionBackward& operands) const override {
        // The fallback takes whichever gradients cuDNN cannot.
        ConvolutionBackward ours = operands;
        ConvolutionBackward rest = operands;
        const bool takes_dw =
            can_run(ConvolutionPass::backward_filter, operands.batch, operands.x, operands.dy);
        const bool takes_dx = can_run(ConvolutionPass::backward_data, operands.batch,
                                      operands.dx.values, operands.dy);
        (takes_dw ? rest : ours).weight_gradient = {};
        (takes_dx ? rest : ours).dx = {};
        if (rest.weight_gradient || rest.dx) {
            fallback_->backward(rest);
            ours.unfinished = nullptr;  // the fallback has finished dy
        }
        if (ours.weight_gradient || ours.dx) {
            backward_on_cudnn(ours);
        }
    }

private:
    /// In floats. The manual asks for 16 bytes, but other programs have only ever given it 256.
    static constexpr Index library_alignment = 64;

    /// The parts of the workspace. x and y are empty unless cuDNN takes copies in bf16.
    struct Areas {
        Span filter;
        Span x;
        Span y;
        Span library;
    };

    bool is_bf16() const {
        return precision_ == Precision::bf16;
    }

    Index output_rows() const {
        return batch_ * shape_.output.pixels();
    }

    Index rounded_size(const Shape& tensor) const {
        return is_bf16() ? aligned(divide_up(batch_ * tensor.size(), 2)) : 0;
    }

    Areas divide(Span workspace) const {
        Index used = 0;
        const auto take = [&](Index floats) {
            return workspace.part(std::exchange(used, used + floats), floats);
        };
        Areas areas{take(packed_size()),
                    take(rounded_size(shape_.input)),
                    take(rounded_size(shape_.output)),
                    {}};
        const auto next = reinterpret_cast<std::uintptr_t>(workspace.read() + used) / sizeof(float);
        take(static_cast<Index>(-next % library_alignment));
        areas.library = take(library_size_);
        return areas;
    }

    std::vector<ConvolutionPass> passes() const {
        if (mode_ == Mode::inference) {
            return {ConvolutionPass::forward};
        }
        return {ConvolutionPass::forward, ConvolutionPass::backward_data,
                ConvolutionPass::backward_filter};
    }

    Cudnn::Problem problem(ConvolutionPass pass) const {
        return describe_for_cudnn(pass, shape_, batch_, precision_);
    }

    std::optional<Cudnn::Algorithm>& algorithm_of(ConvolutionPass pass) {
        return algorithms_[static_cast<size_t>(pass)];
    }

    /// An algorithm has been checked only for the whole batch, in aligned memory.
    bool can_run(ConvolutionPass pass, Index batch, Span x, Span y) const {
        return algorithms_[static_cast<size_t>(pass)] && batch == batch_ &&
               all_suit_packs(x.read(), y.read());
    }

    Span input_for_cudnn(Span x, const Areas& areas) const {
        if (!is_bf16()) {
            return x;
        }
        round_to_bfloat16(batch_ * shape_.input.size(), x, areas.x);
        return areas.x;
    }

    /// Batch normalization's last step writes bf16 at once, which saves a pass.
    Span gradient_for_cudnn(const ConvolutionBackward& operands, const Areas& areas) const {
        const Span rounded = is_bf16() ? areas.y : Span{};
        if (operands.unfinished != nullptr) {
            centre_gradient(gpu_, output_rows(), shape_.output.channels, *operands.unfinished,
                            rounded);
        } else if (rounded) {
            round_to_bfloat16(batch_ * shape_.output.size(), operands.dy, rounded);
        }
        return rounded ? rounded : operands.dy;
    }

    void run(ConvolutionPass pass, Span x, Span filter, Span y, const Areas& areas,
             bool accumulate = false) const {
        const auto open = [&](Span tensor, ConvolutionPass writer) {
            return pass == writer ? tensor.modify() : const_cast<float*>(tensor.read());
        };
        const Cudnn::Operands operands{open(x, ConvolutionPass::backward_data),
                                       open(filter, ConvolutionPass::backward_filter),
                                       open(y, ConvolutionPass::forward), areas.library.overwrite(),
                                       static_cast<size_t>(bytes_of(areas.library.size()))};
        cudnn_.run(problem(pass), *algorithms_[static_cast<size_t>(pass)], operands,
                   accumulate ? 1 : 0);
    }

    void backward_on_cudnn(const ConvolutionBackward& operands) const {
        const Areas areas = divide(operands.workspace);
        const Span dy = gradient_for_cudnn(operands, areas);
        if (const GradientTarget& dw = operands.weight_gradient) {
            run(ConvolutionPass::backward_filter, input_for_cudnn(operands.x, areas), areas.filter,
                dy, areas);
            transpose_weights_back(shape_.fan_in(), shape_.output.channels, areas.filter, is_bf16(),
                                   dw);
        }
        const GradientTarget& dx = operands.dx;
        if (!dx) {
            return;
        }
        pack(operands.weights, areas.filter, {});
        if (!is_bf16()) {
            run(ConvolutionPass::backward_data, dx.values, areas.filter, dy, areas, dx.accumulate);
            return;
        }
        run(ConvolutionPass::backward_data, areas.x, areas.filter, dy, areas);
        apply_epilogue_to_bfloat16(batch_ * shape_.input.pixels(), shape_.input.channels, areas.x,
                                   {.residual = dx.accumulate ? dx.values : Span{}}, dx.values);
    }

    std::optional<Cudnn::Algorithm> choose_and_remember(ConvolutionPass pass, const Warn& warn) {
        constexpr const char* message =
            "some convolutions will run without cuDNN, and so more slowly: {}";
        std::optional<Cudnn::Algorithm> chosen;
        try {
            require_same_cuda(cudnn_);
            chosen = choose_algorithm(pass, warn);
        } catch (const OutOfMemory&) {
            warn(fmt::format(message, "there is too little memory to try it out"));
            return std::nullopt;  // a later plan may have more
        } catch (const Error& error) {
            warn(fmt::format(message, error.what()));
        }
        cudnn_.choices.emplace(problem(pass), chosen);
        return chosen;
    }

    /// The first usable algorithm that runs, and whose results agree with the fallback's.
    std::optional<Cudnn::Algorithm> choose_algorithm(ConvolutionPass pass, const Warn& warn) {
        std::string fault;
        for (const auto& algorithm : usable_algorithms(cudnn_, problem(pass), library_size_)) {
            algorithm_of(pass) = algorithm;
            try {
                const float error = trial_error(gpu_, shape_, batch_, pass, *this, *fallback_);
                if (error <= product_tolerance(precision_)) {
                    return algorithm;
                }
                fault = fmt::format("is off by {:.2g} of its largest value", error);
            } catch (const OutOfMemory&) {
                throw;
            } catch (const Error& refusal) {
                fault = fmt::format("fails ({})", refusal.what());
            }
        }
        if (!fault.empty()) {
            constexpr std::array results{"output", "input gradient", "weight gradient"};
            warn(fmt::format(
                "cuDNN's {} for the convolution from {} to {} {}, so the {} kernel will compute it",
                results[static_cast<size_t>(pass)], shape_.input.text(), shape_.output.text(),
                fault, fallback_->kernel_name()));
        }
        return std::nullopt;
    }

    Gpu& gpu_;
    Cudnn& cudnn_;
    ConvolutionShape shape_;
    Index batch_;
    Mode mode_;
    Precision precision_;
    Index library_size_ = cudnn_workspace(cudnn_, shape_, batch_);
    std::unique_ptr<Convolution> fallback_;
    std::array<std::optional<Cudnn::Algorithm>, 3> algorithms_;  // for each pass
};

}  // namespace

std::unique_ptr<Convolution> plan_cudnn_convolution(Gpu& gpu, const ConvolutionShape& shape,
                                                    Index batch, Mode mode, Precision precision,
                                                    std::unique_ptr<Convolution> fallback) {
    // Without groups, a 1x1 convolution is one matrix product, which cuBLAS does in place.
    const bool is_one_product = shape.is_pointwise() && shape.groups == 1;
    if (gpu.cudnn() == nullptr || is_one_product || !suits_cudnn(shape, batch)) {
        return fallback;
    }
    return std::make_unique<CudnnConvolution>(gpu, shape, batch, mode, precision,
                                              std::move(fallback));
}

}  // namespace dusknet

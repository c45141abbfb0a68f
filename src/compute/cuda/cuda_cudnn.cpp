// The Cudnn interface on the library itself.

#include "compute/cuda/cuda_cudnn.h"

#ifdef DUSKNET_CUDNN

#include <cudnn.h>

#include <cstdlib>

#include "base/fail.h"

namespace dusknet {
namespace {

void check(cudnnStatus_t status, const char* call) {
    if (status != CUDNN_STATUS_SUCCESS) {
        fail("{} failed: {}", call, cudnnGetErrorString(status));
    }
}

#define CHECKED(function, ...) check(function(__VA_ARGS__), #function)

template <class Struct>
using Owned = std::unique_ptr<Struct, cudnnStatus_t (*)(Struct*)>;

template <class Struct>
Owned<Struct> create(cudnnStatus_t (*make)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
    Struct* made = nullptr;
    check(make(&made), "starting cuDNN");
    return {made, destroy};
}

cudnnDataType_t to_cudnn(Cudnn::DataType type) {
    return type == Cudnn::DataType::bfloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

/// In the order of Cudnn::Math.
constexpr std::array math_types{CUDNN_FMA_MATH, CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH};

Owned<cudnnTensorStruct> describe(const Cudnn::Tensor& tensor) {
    auto made = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    const auto [n, c, h, w] = tensor.lengths;
    const auto [n_stride, c_stride, h_stride, w_stride] = tensor.strides;
    CHECKED(cudnnSetTensor4dDescriptorEx, made.get(), to_cudnn(tensor.type), n, c, h, w, n_stride,
            c_stride, h_stride, w_stride);
    return made;
}

Owned<cudnnFilterStruct> describe(const Cudnn::Filter& filter) {
    auto made = create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
    const auto [k, c, h, w] = filter.lengths;
    CHECKED(cudnnSetFilter4dDescriptor, made.get(), to_cudnn(filter.type), CUDNN_TENSOR_NHWC, k, c,
            h, w);
    return made;
}

Owned<cudnnConvolutionStruct> describe(const Cudnn::Correlation& correlation, Cudnn::Math math) {
    auto made = create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
    const auto& [padding, stride, dilation, groups, usual_math] = correlation;
    CHECKED(cudnnSetConvolution2dDescriptor, made.get(), padding[0], padding[1], stride[0],
            stride[1], dilation[0], dilation[1], CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    CHECKED(cudnnSetConvolutionGroupCount, made.get(), groups);
    CHECKED(cudnnSetConvolutionMathType, made.get(), math_types[static_cast<size_t>(math)]);
    return made;
}

/// They live on the host, and cuDNN has read them by the time that a call returns.
struct Descriptors {
    Owned<cudnnTensorStruct> x;
    Owned<cudnnFilterStruct> w;
    Owned<cudnnTensorStruct> y;
    Owned<cudnnConvolutionStruct> correlation;

    Descriptors(const Cudnn::Problem& problem, Cudnn::Math math)
        : x(describe(problem.x)),
          w(describe(problem.w)),
          y(describe(problem.y)),
          correlation(describe(problem.correlation, math)) {}
};

/// From version 9 on, each status has finer ones, within the same thousand.
bool means_not_supported(cudnnStatus_t status) {
    return CUDNN_MAJOR >= 9 ? status / 1000 * 1000 == CUDNN_STATUS_NOT_SUPPORTED
                            : status == CUDNN_STATUS_NOT_SUPPORTED;
}

/// Calls ask(room, &count, results), one of cuDNN's heuristics. Each pass has its own Result.
template <class Result, class Ask>
std::vector<Cudnn::Suggestion> list_suggestions(const Ask& ask) {
    constexpr int room = 32;  // a pass has at most 8 algorithms, each with two kinds of math
    std::vector<Result> results(room);
    int count = 0;
    const cudnnStatus_t status = ask(room, &count, results.data());
    if (means_not_supported(status)) {
        return {};
    }
    check(status, "asking cuDNN for an algorithm");
    results.resize(count);
    std::vector<Cudnn::Suggestion> suggestions;
    for (const Result& result : results) {
        const auto math = std::find(math_types.begin(), math_types.end(), result.mathType);
        if (result.status == CUDNN_STATUS_SUCCESS && math != math_types.end()) {
            suggestions.push_back(
                {{result.algo, static_cast<Cudnn::Math>(math - math_types.begin())},
                 result.determinism == CUDNN_DETERMINISTIC});
        }
    }
    return suggestions;
}

class CudaCudnn final : public Cudnn {
public:
    CudaCudnn(cudaStream_t stream, SelectGpu select) : stream_(stream), select_(std::move(select)) {
        least_workspace = Index{8} << 20;
    }

    CudaVersions cuda_versions() const override {
        return {static_cast<int>(cudnnGetCudartVersion() / 1000), CUDART_VERSION / 1000};
    }

    std::vector<Suggestion> suggest_algorithms(const Problem& problem) override {
        const auto turn = select_();
        const Descriptors of(problem, problem.correlation.math);
        if (problem.pass == ConvolutionPass::forward) {
            return list_suggestions<cudnnConvolutionFwdAlgoPerf_t>([&](auto... results) {
                return cudnnGetConvolutionForwardAlgorithm_v7(
                    handle(), of.x.get(), of.w.get(), of.correlation.get(), of.y.get(), results...);
            });
        }
        if (problem.pass == ConvolutionPass::backward_data) {
            return list_suggestions<cudnnConvolutionBwdDataAlgoPerf_t>([&](auto... results) {
                return cudnnGetConvolutionBackwardDataAlgorithm_v7(
                    handle(), of.w.get(), of.y.get(), of.correlation.get(), of.x.get(), results...);
            });
        }
        return list_suggestions<cudnnConvolutionBwdFilterAlgoPerf_t>([&](auto... results) {
            return cudnnGetConvolutionBackwardFilterAlgorithm_v7(
                handle(), of.x.get(), of.y.get(), of.correlation.get(), of.w.get(), results...);
        });
    }

    std::optional<size_t> workspace_bytes(const Problem& problem,
                                          const Algorithm& algorithm) override {
        const auto turn = select_();
        const Descriptors of(problem, algorithm.math);
        size_t bytes = 0;
        cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
        if (problem.pass == ConvolutionPass::forward) {
            status = cudnnGetConvolutionForwardWorkspaceSize(
                handle(), of.x.get(), of.w.get(), of.correlation.get(), of.y.get(),
                static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number), &bytes);
        } else if (problem.pass == ConvolutionPass::backward_data) {
            status = cudnnGetConvolutionBackwardDataWorkspaceSize(
                handle(), of.w.get(), of.y.get(), of.correlation.get(), of.x.get(),
                static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number), &bytes);
        } else {
            status = cudnnGetConvolutionBackwardFilterWorkspaceSize(
                handle(), of.x.get(), of.y.get(), of.correlation.get(), of.w.get(),
                static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number), &bytes);
        }
        return status == CUDNN_STATUS_SUCCESS ? std::optional(bytes) : std::nullopt;
    }

    /// alpha and beta are floats on the host, for bfloat16 tensors too.
    void run(const Problem& problem, const Algorithm& algorithm, const Operands& at,
             float beta) override {
        const auto turn = select_();
        const Descriptors of(problem, algorithm.math);
        const float alpha = 1;
        if (problem.pass == ConvolutionPass::forward) {
            CHECKED(cudnnConvolutionForward, handle(), &alpha, of.x.get(), at.x, of.w.get(), at.w,
                    of.correlation.get(), static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number),
                    at.workspace, at.workspace_bytes, &beta, of.y.get(), at.y);
        } else if (problem.pass == ConvolutionPass::backward_data) {
            CHECKED(cudnnConvolutionBackwardData, handle(), &alpha, of.w.get(), at.w, of.y.get(),
                    at.y, of.correlation.get(),
                    static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number), at.workspace,
                    at.workspace_bytes, &beta, of.x.get(), at.x);
        } else {
            CHECKED(cudnnConvolutionBackwardFilter, handle(), &alpha, of.x.get(), at.x, of.y.get(),
                    at.y, of.correlation.get(),
                    static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number), at.workspace,
                    at.workspace_bytes, &beta, of.w.get(), at.w);
        }
    }

private:
    /// Made at first use. So a job without convolutions does not pay for it, and if cuDNN cannot
    /// start, the convolution that asked falls back.
    cudnnHandle_t handle() {
        if (!handle_) {
            Owned<cudnnContext> made = create(cudnnCreate, cudnnDestroy);
            CHECKED(cudnnSetStream, made.get(), stream_);
            handle_ = std::move(made);
        }
        return handle_.get();
    }

    cudaStream_t stream_;
    SelectGpu select_;
    Owned<cudnnContext> handle_{nullptr, cudnnDestroy};
};

}  // namespace

std::unique_ptr<Cudnn> open_cudnn(cudaStream_t stream, const SelectGpu& select) {
    const char* wanted = std::getenv("DUSKNET_CUDNN");
    if (wanted != nullptr && std::string_view(wanted) == "0") {
        return nullptr;
    }
    return std::make_unique<CudaCudnn>(stream, select);
}

}  // namespace dusknet

#else

std::unique_ptr<dusknet::Cudnn> dusknet::open_cudnn(cudaStream_t /*stream*/,
                                                    const SelectGpu& /*select*/) {
    return nullptr;
}

#endif

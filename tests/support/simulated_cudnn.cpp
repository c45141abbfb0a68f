#include "support/simulated_cudnn.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/fail.h"
#include "compute/formulas/bfloat16.h"
#include "compute/gpu/plain_device.h"
#include "support/simulated_gpu.h"

namespace dusknet {
namespace {

constexpr int algorithm_count = 2;  // the others take only NCHW

void refuse_unless(bool holds, const char* status, const char* rule) {
    if (!holds) {
        fail("CUDNN_STATUS_{}: {}", status, rule);
    }
}

/// A filter's descriptor has no strides, since its format settles them.
Cudnn::Tensor as_tensor(const Cudnn::Filter& filter) {
    const auto [k, c, h, w] = filter.lengths;
    return {filter.type, filter.lengths, {h * w * c, 1, w * c, c}};
}

Index value_count(const Cudnn::Tensor& tensor) {
    const auto [n, c, h, w] = tensor.lengths;
    return Index{n} * c * h * w;
}

Index byte_count(const Cudnn::Tensor& tensor) {
    return value_count(tensor) * (tensor.type == Cudnn::DataType::bfloat16 ? 2 : 4);
}

void check_tensor(const Cudnn::Tensor& tensor) {
    const auto [n, c, h, w] = tensor.lengths;
    refuse_unless(std::min({n, c, h, w}) > 0, "BAD_PARAM", "lengths must be positive");
    refuse_unless(value_count(tensor) < Index{1} << 31, "NOT_SUPPORTED", "the tensor is too large");
    refuse_unless(tensor.strides == std::array{h * w * c, 1, w * c, c}, "NOT_SUPPORTED",
                  "with an NHWC filter, tensors must be NHWC without gaps");
}

void check_descriptors(const Cudnn::Problem& problem) {
    const auto& [pass, x, w, y, correlation] = problem;
    for (const Cudnn::Tensor& tensor : {x, as_tensor(w), y}) {
        check_tensor(tensor);
    }
    refuse_unless(x.type == w.type && y.type == w.type, "BAD_PARAM", "the types must match");
    refuse_unless(x.lengths[0] == y.lengths[0], "BAD_PARAM", "the batches must match");
    refuse_unless(correlation.groups > 0 && x.lengths[1] == w.lengths[1] * correlation.groups,
                  "BAD_PARAM", "x must have the filter's channels for each group");
    refuse_unless(y.lengths[1] == w.lengths[0] && w.lengths[0] % correlation.groups == 0,
                  "BAD_PARAM", "y must have a channel for each filter, and each group as many");
    for (int axis = 0; axis < 2; ++axis) {
        refuse_unless(correlation.padding[axis] >= 0 && correlation.stride[axis] > 0 &&
                          correlation.dilation[axis] > 0,
                      "BAD_PARAM",
                      "padding must not be negative, nor a stride or dilation below 1");
        const int extent = (w.lengths[2 + axis] - 1) * correlation.dilation[axis] + 1;
        const int spare = x.lengths[2 + axis] + 2 * correlation.padding[axis] - extent;
        refuse_unless(spare >= 0 && y.lengths[2 + axis] == 1 + spare / correlation.stride[axis],
                      "BAD_PARAM", "y must have the size that the convolution gives");
    }
}

/// A tensor in the GPU's memory, and its values as floats at the same offsets.
struct LoadedTensor {
    Cudnn::Tensor descriptor;
    void* memory;
    std::vector<float> values = std::vector<float>(value_count(descriptor));

    float* at(int n, int c, int h, int w) {
        const auto& strides = descriptor.strides;
        return &values[n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3]];
    }

    float stored(size_t i) const {
        return descriptor.type == Cudnn::DataType::bfloat16
                   ? static_cast<float>(static_cast<const Bfloat16*>(memory)[i])
                   : static_cast<const float*>(memory)[i];
    }

    void read(Precision precision) {
        for (size_t i = 0; i < values.size(); ++i) {
            values[i] = round_to(precision, stored(i));
        }
    }

    void write(float beta) const {
        for (size_t i = 0; i < values.size(); ++i) {
            const float value = beta == 0 ? values[i] : values[i] + beta * stored(i);
            if (descriptor.type == Cudnn::DataType::bfloat16) {
                static_cast<Bfloat16*>(memory)[i] = Bfloat16(value);
            } else {
                static_cast<float*>(memory)[i] = value;
            }
        }
    }
};

/// One cell of one window, for one filter. Its channels lie side by side in x and in w.
void multiply_channels(ConvolutionPass pass, int channels, float* x, float* w, float& y) {
    if (pass == ConvolutionPass::forward) {
        y += std::inner_product(x, x + channels, w, 0.0F);
        return;
    }
    float* result = pass == ConvolutionPass::backward_data ? x : w;
    const float* other = pass == ConvolutionPass::backward_data ? w : x;
    const float gradient = y;
    for (int c = 0; c < channels; ++c) {
        result[c] += gradient * other[c];
    }
}

void correlate(const Cudnn::Problem& problem, LoadedTensor& x, LoadedTensor& w, LoadedTensor& y) {
    const auto& [padding, stride, dilation, groups, math] = problem.correlation;
    const auto [filters, channels, window_height, window_width] = problem.w.lengths;
    const int height = problem.y.lengths[2];
    const int width = problem.y.lengths[3];
    for (int pixel = 0; pixel < problem.y.lengths[0] * height * width; ++pixel) {
        const int n = pixel / (height * width);
        const int p = pixel / width % height;
        const int q = pixel % width;
        for (int cell = 0; cell < window_height * window_width; ++cell) {
            const int r = cell / window_width;
            const int s = cell % window_width;
            const int in_y = p * stride[0] + r * dilation[0] - padding[0];
            const int in_x = q * stride[1] + s * dilation[1] - padding[1];
            if (in_y < 0 || in_y >= problem.x.lengths[2] || in_x < 0 ||
                in_x >= problem.x.lengths[3]) {
                continue;
            }
            for (int k = 0; k < filters; ++k) {
                multiply_channels(problem.pass, channels,
                                  x.at(n, k / (filters / groups) * channels, in_y, in_x),
                                  w.at(k, 0, r, s), *y.at(n, k, p, q));
            }
        }
    }
}

bool is_deterministic(ConvolutionPass pass, int algorithm) {
    return pass == ConvolutionPass::forward || algorithm == 1;
}

}  // namespace

void SimulatedCudnn::check_start() const {
    EXPECT_FALSE(is_for_an_older_cuda) << "cuDNN would abort the process";
    refuse_unless(!fails_to_start, "NOT_INITIALIZED", "the library cannot start");
}

void SimulatedCudnn::check_memory(const Problem& problem, const Operands& operands) const {
    const std::array<std::pair<void*, Index>, 4> areas{
        {{operands.x, byte_count(problem.x)},
         {operands.w, byte_count(as_tensor(problem.w))},
         {operands.y, byte_count(problem.y)},
         {operands.workspace, operands.workspace_bytes}}};
    for (const auto& area : areas) {
        const auto* first = static_cast<const char*>(area.first);
        refuse_unless(
            gpu_.is_inside(static_cast<const float*>(area.first), divide_up(area.second, 4)),
            "EXECUTION_FAILED", "an operand is not within an allocation on this GPU");
        refuse_unless(reinterpret_cast<std::uintptr_t>(first) % 16 == 0, "BAD_PARAM",
                      "an operand is not aligned to 16 bytes");
        for (const auto& other : areas) {
            refuse_unless(
                &other == &area || other.first < first || other.first >= first + area.second,
                "EXECUTION_FAILED", "two operands overlap");
        }
    }
}

Cudnn::CudaVersions SimulatedCudnn::cuda_versions() const {
    return {is_for_an_older_cuda ? 12 : 13, 13};
}

std::vector<Cudnn::Suggestion> SimulatedCudnn::suggest_algorithms(const Problem& problem) {
    ++searches;
    const Math math = problem.correlation.math;
    const int fastest = problem.pass == ConvolutionPass::forward ? 1 : 0;
    std::vector<Suggestion> suggestions;
    for (const int number : {fastest, 1 - fastest}) {
        const Algorithm algorithm{number, math == Math::fma ? Math::standard : math};
        if (workspace_bytes(problem, algorithm)) {
            suggestions.push_back({algorithm, is_deterministic(problem.pass, number)});
        }
    }
    return suggestions;
}

std::optional<size_t> SimulatedCudnn::workspace_bytes(const Problem& problem,
                                                      const Algorithm& algorithm) {
    check_start();
    check_descriptors(problem);
    const bool lacks_type = problem.x.type == DataType::bfloat16 && !gpu_.has_tf32_and_bf16();
    if (algorithm.number >= algorithm_count || problem.pass == unsupported_pass || lacks_type) {
        return std::nullopt;
    }
    size_t padded_copies = 0;
    for (Tensor tensor : {problem.x, as_tensor(problem.w), problem.y}) {
        tensor.lengths[1] = static_cast<int>(round_up(tensor.lengths[1], 8));
        padded_copies += byte_count(tensor);
    }
    return algorithm.number == 0 ? 0 : padded_copies;
}

void SimulatedCudnn::run(const Problem& problem, const Algorithm& algorithm,
                         const Operands& operands, float beta) {
    const auto turn = gpu_.take_turn();
    const std::optional<size_t> needed = workspace_bytes(problem, algorithm);
    refuse_unless(needed && algorithm.number != refused_algorithm, "NOT_SUPPORTED",
                  "the algorithm cannot solve this problem");
    refuse_unless(*needed <= operands.workspace_bytes, "BAD_PARAM", "the workspace is too small");
    check_memory(problem, operands);
    const bool takes_tf32 = algorithm.math != Math::fma && gpu_.has_tf32_and_bf16();
    const Index bytes =
        byte_count(problem.x) + byte_count(as_tensor(problem.w)) + byte_count(problem.y);
    const Index result_bytes = byte_count(
        std::array{problem.y, problem.x, as_tensor(problem.w)}[static_cast<size_t>(problem.pass)]);
    gpu_.enqueue_library_call(bytes + (beta != 0 ? result_bytes : 0), [=, this] {
        std::memset(operands.workspace, 0xff, *needed);
        // In the order of the passes that write them.
        std::array tensors{LoadedTensor{problem.y, operands.y}, LoadedTensor{problem.x, operands.x},
                           LoadedTensor{as_tensor(problem.w), operands.w}};
        LoadedTensor& result = tensors[static_cast<size_t>(problem.pass)];
        for (LoadedTensor& tensor : tensors) {
            if (&tensor != &result) {
                tensor.read(takes_tf32 ? Precision::tf32 : Precision::fp32);
            }
        }
        correlate(problem, tensors[1], tensors[2], tensors[0]);
        if (!is_deterministic(problem.pass, algorithm.number)) {
            result.values[0] *= 1 + 1e-6F * gpu_.draw();
        }
        result.values.back() += problem.pass == spoiled_pass ? 1000 : 0;
        result.write(beta);
    });
}

}  // namespace dusknet

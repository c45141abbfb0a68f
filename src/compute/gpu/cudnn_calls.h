#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "compute/convolution.h"

namespace dusknet {

/// cuDNN's convolutions, with its descriptors as plain structs. This class only passes calls on.
/// What to call, and with what, is decided in cudnn_convolution.cpp, which runs without a GPU too.
class Cudnn {
public:
    enum class DataType { float32, bfloat16 };

    /// Whether tensor cores may be used: never, with tf32, or with 16-bit types too.
    enum class Math { fma, standard, tensor_op };

    // NOLINTBEGIN(modernize-use-nullptr): it takes the 0 in a defaulted comparison for a pointer

    /// Lengths and strides are listed as [sample][channel][y][x], whatever the order in memory.
    struct Tensor {
        DataType type;
        std::array<int, 4> lengths;
        std::array<int, 4> strides;

        auto operator<=>(const Tensor&) const = default;
    };

    /// Lengths are listed as [filter][channel in a group][y][x]. Memory is [filter][y][x][channel].
    struct Filter {
        DataType type;
        std::array<int, 4> lengths;

        auto operator<=>(const Filter&) const = default;
    };

    /// A cross-correlation whose sums are float32. Each pair is y, then x.
    struct Correlation {
        std::array<int, 2> padding;  // on both sides
        std::array<int, 2> stride;
        std::array<int, 2> dilation;
        int groups;
        Math math;

        auto operator<=>(const Correlation&) const = default;
    };

    struct Problem {
        ConvolutionPass pass;
        Tensor x;
        Filter w;
        Tensor y;
        Correlation correlation;

        auto operator<=>(const Problem&) const = default;
    };

    // NOLINTEND(modernize-use-nullptr)

    /// In the GPU's memory. A pass writes one of the tensors, and reads the other two. In the
    /// backward passes, y and the one that is written are gradients.
    struct Operands {
        void* x;
        void* w;
        void* y;
        void* workspace;
        std::size_t workspace_bytes;
    };

    struct Algorithm {
        int number;
        Math math;  // which takes the place of the problem's
    };

    struct Suggestion {
        Algorithm algorithm;
        bool is_deterministic;
    };

    /// Major versions of CUDA.
    struct CudaVersions {
        int of_cudnn;
        int of_program;
    };

    virtual ~Cudnn() = default;

    /// If these differ, any other call may abort the process.
    virtual CudaVersions cuda_versions() const = 0;

    /// The algorithms that seem to suit the problem, with the one that should be fastest first.
    /// Nothing is run or timed, so the same GPU and cuDNN always give the same list.
    virtual std::vector<Suggestion> suggest_algorithms(const Problem& problem) = 0;

    /// Nothing if the algorithm cannot solve the problem.
    virtual std::optional<std::size_t> workspace_bytes(const Problem& problem,
                                                       const Algorithm& algorithm) = 0;

    /// Queues result = the pass + beta * result. With beta = 0, the result is not read.
    virtual void run(const Problem& problem, const Algorithm& algorithm, const Operands& operands,
                     float beta) = 0;

    /// In floats: what a convolution of any size should offer as its workspace.
    Index least_workspace = 0;

    /// The algorithm that was chosen for each problem so far, or nothing if none will do.
    std::map<Problem, std::optional<Algorithm>> choices;
};

}  // namespace dusknet

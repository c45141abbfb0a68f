#pragma once

#include "compute/gpu/cudnn_calls.h"

namespace dusknet {

class SimulatedGpu;

/// Stands in for cuDNN. It computes from the descriptors alone, and refuses what the manual says
/// that cuDNN refuses for filters in NHWC order. The faster algorithm of each backward pass gives
/// different bytes each time, as one that uses atomic additions does.
class SimulatedCudnn final : public Cudnn {
public:
    explicit SimulatedCudnn(SimulatedGpu& gpu) : gpu_(gpu) {}

    CudaVersions cuda_versions() const override;
    std::vector<Suggestion> suggest_algorithms(const Problem& problem) override;
    std::optional<size_t> workspace_bytes(const Problem& problem,
                                          const Algorithm& algorithm) override;
    void run(const Problem& problem, const Algorithm& algorithm, const Operands& operands,
             float beta) override;

    Index searches = 0;

    // Faults, for showing that they are caught.
    std::optional<ConvolutionPass> spoiled_pass;      // one value of its result is wrong
    std::optional<ConvolutionPass> unsupported_pass;  // no algorithm works
    std::optional<int> refused_algorithm;             // it is suggested, but fails when it is run
    bool fails_to_start = false;
    bool is_for_an_older_cuda = false;  // using it fails the test, where the real one would abort

private:
    void check_start() const;
    void check_memory(const Problem& problem, const Operands& operands) const;

    SimulatedGpu& gpu_;
};

}  // namespace dusknet

#pragma once

#include "compute/gpu/gpu.h"

namespace dusknet {

/// The CPU's plain path, which other devices are checked against. It poses as a Gpu, so ops give it
/// their portable functors and none of the tuned kernels runs. Everything happens at once.
class PlainDevice final : public Gpu {
public:
    std::string name() const override;
    std::string description() const override;
    Index available_bytes() const override;
    Memory allocate(Index floats) override;
    Memory allocate_pinned(Index floats) override;
    void copy(float* to, const float* from, Index floats, Stream stream) override;
    void launch(const KernelCall& call) override;
    void column_major_gemm(const GemmCall& call) override;
    bool has_tf32_and_bf16() const override;
    Cudnn* cudnn() override;
    bool is_plain() const override;
    void synchronize() override;
    std::unique_ptr<Event> make_event() override;
    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override;
};

/// Rounds as a tensor core rounds the operands of a product.
float round_to(Precision precision, float value);

/// Column-major products by three plain loops, on the host.
void plain_gemm(const GemmCall& call);

}  // namespace dusknet

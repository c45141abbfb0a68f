#pragma once

#include <algorithm>

#include "compute/gpu/gpu.h"

namespace dusknet {

/// Rounds as a tensor core rounds the operands of a product.
float round_to(Precision precision, float value);

/// Column-major products by three plain loops, on the host.
void plain_gemm(const GemmCall& call);

/// The CPU's plain path, which other devices are checked against. It poses as a Gpu, so ops give it
/// their portable functors and none of the tuned kernels runs. Everything happens at once.
class PlainDevice final : public Gpu {
public:
    std::string name() const override {
        return "cpu";
    }
    std::string description() const override {
        return "the CPU's plain path";
    }
    Index available_bytes() const override {
        return host().available_bytes();
    }
    Memory allocate(Index floats) override {
        return host().allocate(floats);
    }
    Memory allocate_pinned(Index floats) override {
        return host().allocate(floats);
    }
    void copy(float* to, const float* from, Index floats, Stream /*stream*/) override {
        std::copy_n(from, floats, to);
    }
    void launch(const KernelCall& call) override;
    void column_major_gemm(const GemmCall& call) override {
        plain_gemm(call);
    }
    bool has_tf32_and_bf16() const override {
        return true;
    }
    Cudnn* cudnn() override {
        return nullptr;
    }
    bool is_plain() const override {
        return true;
    }
    void synchronize() override {}
    std::unique_ptr<Event> make_event() override;
    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& /*work*/) override {
        return nullptr;
    }
};

}  // namespace dusknet

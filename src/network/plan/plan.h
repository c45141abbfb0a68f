#pragma once

#include <deque>
#include <functional>

#include "network/architecture.h"
#include "network/parameter_store.h"
#include "network/plan/execution_order.h"
#include "network/plan/memory_plan.h"

namespace dusknet {

struct PlanOptions {
    Mode mode = Mode::inference;
    Index batch = 1;  // the most samples in a pass

    /// Whether to fuse layers and reuse memory. Without that, every layer's output can be read.
    bool fused = true;
};

/// An Architecture with memory and kernels planned for one use. Its parameters start at zero;
/// weights.h gives them values. Tensors are [sample][height][width][channel].
class Plan {
public:
    /// Throws, before it allocates, if the memory is not there.
    Plan(Architecture architecture, const PlanOptions& plan);

    /// The memory that such a network would take, on all of its devices together.
    static double bytes_needed(Architecture architecture, const PlanOptions& plan);

    const Architecture& architecture() const {
        return architecture_;
    }

    const NetOptions& options() const {
        return architecture_.options;
    }

    const Layers& layers() const {
        return architecture_.layers;
    }

    const PlanOptions& plan() const {
        return plan_;
    }

    std::deque<ParameterStore>& parameter_stores() {
        return stores_;
    }

    /// The GPU that runs every layer, if there is one.
    Gpu* sole_gpu() const;

    /// Call this after changing parameters, other than by training.
    void prepare();

    /// A fused training plan stops at the layer that the loss reads.
    void forward(Span input, const Pass& pass);

    /// After forward(): a layer's output. A fused plan keeps only the last layer's, the loss's and
    /// the heads'.
    Span output_of(Index layer) const;

    /// After forward(): sums the samples' losses into `total`. In training, also sets the gradient
    /// that backward() starts from to `weight` times that of the sum.
    void measure_loss(const Pass& pass, Span targets, const GradientTarget& total,
                      float weight = 1);

    /// After forward(): counts the samples whose class is right into `total`.
    void count_correct(const Pass& pass, Span targets, const GradientTarget& total);

    /// The device on which the last two work.
    Device& loss_device() const;

    /// Calls `passed`, if it is given, as soon as each layer has its gradients.
    void backward(const Pass& pass, const std::function<void(const Layer&)>& passed = nullptr);

    enum class Direction { forward, backward };

    /// If set, called after each layer has run.
    std::function<void(const Layer&, Direction)> layer_observer;

private:
    struct WithoutMemory {};

    Plan(Architecture architecture, const PlanOptions& plan, WithoutMemory);
    void wire();
    MemoryPlan plan_memory(Index batch);
    void reserve_memory();
    void connect_inputs();
    void connect_gradients();
    Layer& loss_source() const;

    Architecture architecture_;
    PlanOptions plan_;
    ExecutionOrder order_;
    std::vector<Index> kept_;  // the layers whose outputs the caller reads
    std::deque<ParameterStore> stores_;
    MemoryPlan memory_;
    Span loss_workspace_;
};

}  // namespace dusknet

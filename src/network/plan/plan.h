#pragma once

#include <deque>
#include <functional>

#include "network/model.h"
#include "network/plan/chains.h"
#include "network/plan/execution_order.h"
#include "network/plan/memory_plan.h"

namespace dusknet {

/// The targets of a pass, as a plan takes them.
struct TargetBatch {
    Span values;
    TargetSpec form;
};

struct PlanOptions {
    Mode mode = Mode::inference;
    Index batch = 1;  // the most samples in a pass

    /// Whether to fuse layers and reuse memory. Without that, every layer's output can be read.
    bool fused = true;

    /// In place of the cfg's, if no layer's parameters depend on it.
    std::optional<Shape> input{};

    /// Whether the input is one token, and the layers keep their state from pass to pass.
    bool is_streaming = false;

    /// In inference: a layer whose output is wanted in place of the network's.
    std::optional<Index> last_layer{};

    /// In inference: whether to pack each layer's weights as it runs, and so keep no copy of them.
    bool is_for_one_pass = false;
};

/// One way to run a model: its layers with their kernels chosen and their tensors placed, for a
/// mode, a batch and an input size. It reads the model's parameters in place, and in training owns
/// their gradients. Tensors are [sample][height][width][channel].
class Plan {
public:
    /// Throws, before it allocates, if the memory is not there.
    Plan(Model& model, const PlanOptions& options);

    /// A twin of an inference plan that does not stream, for another thread. It reads the packed
    /// weights of `original`, which must outlive it, and must be refreshed before twins run at
    /// once.
    explicit Plan(Plan* original);

    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    /// The floats that such a plan's tensors would take on each device.
    static std::map<Device*, double> measure(Model& model, const PlanOptions& options);

    Model& model() const {
        return model_;
    }

    /// The model's architecture, at this plan's input size.
    const Architecture& architecture() const {
        return architecture_;
    }

    const Layers& layers() const {
        return architecture_.layers;
    }

    const PlanOptions& options() const {
        return options_;
    }

    /// The layers whose objectives it measures. Inference leaves out the auxiliary ones.
    const std::vector<const Layer*>& objectives() const {
        return objectives_;
    }

    /// Plans again for another size of input, with new layers. The gradients stay where they are.
    /// No step may be under way, and the memory is not checked: start with the largest size.
    void resize(const Shape& input);

    /// In training: the gradients of a store's groups, at the same offsets as their values.
    Span gradients_of(const ParameterStore& store) {
        return {gradients_.at(store.device), *store.device};
    }

    /// The GPU that runs every layer, if there is one.
    Gpu* sole_gpu() const;

    /// Packs the weights of the layers in inference mode again, if the model has changed them, and
    /// runs the layers that depend only on constants. Call it before each step and not within one,
    /// since a GPU replays a step without the host's code.
    void refresh();

    /// A fused training plan stops at the layers that the losses read.
    void forward(Span input, const Pass& pass);

    /// A forward pass without chains, which calls `run` in place of each layer's forward(). It must
    /// leave the layer's output, if a layer that it runs later reads that.
    void forward_by(Span input, const std::function<void(Layer&)>& run);

    /// The layers that forward() runs, in order.
    const std::vector<Layer*>& running_layers() const {
        return order_.forward;
    }

    /// The groups of layers that forward() runs together.
    const std::vector<LayerChain>& chains() const {
        return chains_;
    }

    /// The layer that gives this one's output, which is another if it is skipped or fused.
    Index stand_in_for(Index layer) const {
        return order_.resolve(layer);
    }

    /// Whether a running layer has an output that is read after forward().
    bool keeps_output_of(const Layer& layer) const;

    /// After forward(): a layer's output. A fused plan keeps only those that the losses read and,
    /// in inference, those of the last layer and of the objectives' layers.
    Span output_of(Index layer) const;

    /// After forward(): sums the samples' losses over all objectives into `total`, which has room
    /// for the loss and for each of its parts. In training, it also sets the gradients that
    /// backward() starts from, to `weight` times those of that sum.
    void measure_loss(const Pass& pass, const TargetBatch& targets, GradientTarget total,
                      float weight = 1, Span class_weights = {});

    /// The device that computes the last objective.
    Device& loss_device() const;

    /// Calls `passed`, if it is given, as soon as each layer has its gradients.
    void backward(const Pass& pass, const std::function<void(const Layer&)>& passed = nullptr);

    enum class Direction { forward, backward };

    /// If set, called after each layer has run. The layers of a chain then run one by one.
    std::function<void(const Layer&, Direction)> layer_observer;

private:
    /// An objective's loss, and where it reads and writes.
    struct PlannedLoss {
        const Objective* objective;
        std::vector<Layer*> layers{};       // that it reads
        std::vector<LossSource> sources{};  // their tensors
        Span workspace{};

        Device& device() const {
            return *layers.front()->device;
        }
    };

    struct WithoutMemory {};

    Plan(Model& model, const PlanOptions& options, WithoutMemory);
    void choose_order();
    std::vector<Range> output_lifetimes() const;
    void allocate();
    std::vector<TensorRequests> plan_layers();
    void place_tensors();
    void allocate_gradients();
    void connect_inputs();
    void connect_gradients();

    Model& model_;
    PlanOptions options_;
    Architecture architecture_;
    std::vector<const Layer*> objectives_;
    std::vector<Index> kept_;  // the layers whose outputs are read after forward()
    ExecutionOrder order_;
    std::vector<bool> is_constant_;  // for each layer: whether refresh() gives its output for good
    std::vector<LayerChain> chains_;
    std::vector<PlannedLoss> losses_;
    MemoryPlan memory_;
    std::map<Device*, Buffer> gradients_;
    std::optional<Index> packed_version_;  // of the model
    std::vector<Span*> kept_tensors_;      // of all layers
    Plan* original_ = nullptr;
};

}  // namespace dusknet

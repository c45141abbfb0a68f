#pragma once

#include "layers/recurrent/projection.h"

namespace dusknet {

/// What passes from step to step. Entry t is the state before step t, so there is one more than
/// there are steps. It starts at zero, or in a streaming plan where the last pass left it.
struct RecurrentState : StepTensor {
    Span carried;
};

/// What [rnn], [gru] and [lstm] share. The input's pixels are the time steps, row by row. Inside,
/// all tensors go by steps and then by samples.
struct Recurrent : Layer {
    explicit Recurrent(const LayerSetup& setup);

    void plan(Index batch, TensorRequests& tensors) final;
    void prepare() final;
    void forward(const Pass& pass) final;
    void backward(const Pass& pass) final;
    std::string summary() const override;

protected:
    // Set by a kind's constructor.
    std::vector<Projection*> projections;
    std::vector<RecurrentState*> states;
    Index state_channels;

    /// Sets `projections`, and counts their work.
    void set_projections(std::vector<Projection*> all);

    Index input_channels() const {
        return inputs[0].shape.channels;
    }

    /// Asks for the kind's own tensors.
    virtual void plan_steps(const Steps& all, TensorRequests& tensors) = 0;

    /// Returns the output of all steps.
    virtual Span forward_steps(const Steps& all, Span x) = 0;

    /// `dy` is the gradient of that output, which this may overwrite. `dx` may be absent.
    virtual void backward_steps(const Pass& pass, const Steps& all, Span x, const StepTensor& dy,
                                const GradientTarget& dx) = 0;

private:
    bool is_streaming_;
    StepTensor input_;
    StepTensor input_gradient_;
    StepTensor gradient_;
};

/// Each fork of Darknet has its own, in weights files.
enum class GateOrder { alexeyab, pjreddie };

/// What [gru] and [lstm] share besides.
struct Gated : Recurrent {
    std::optional<GateOrder> stated_order;  // by the key `weights_order`

    explicit Gated(const LayerSetup& setup);

    virtual std::vector<Parameter*> parameters_in(GateOrder order) = 0;

    std::vector<Parameter*> parameters() final {
        return parameters_in(stated_order.value_or(GateOrder::alexeyab));
    }
};

}  // namespace dusknet

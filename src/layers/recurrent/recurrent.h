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

    Reach reach() const final {
        return Reach::past;
    }

    void plan(Index batch, TensorRequests& tensors) final;
    void prepare() final;
    void forward(const Pass& pass) final;
    void backward(const Pass& pass) final;
    std::string summary() const override;
    double multiply_adds() const final;

protected:
    // Set by a kind's constructor.
    std::vector<Projection*> projections;
    std::vector<RecurrentState*> states;
    Index state_channels;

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
    StepTensor input_;
    StepTensor input_gradient_;
    StepTensor gradient_;
};

/// By the key `weights_order`: whether a gated layer's weights lie as in pjreddie's Darknet, and
/// not as in AlexeyAB's.
bool has_pjreddies_order(Section& options);

}  // namespace dusknet

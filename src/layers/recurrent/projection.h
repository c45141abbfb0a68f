#pragma once

#include <deque>

#include "compute/ops/normalization.h"
#include "compute/weight_stack.h"
#include "layers/recurrent/steps.h"

namespace dusknet {

/// The [connected] layers that Darknet builds a recurrent layer from. Those that read the same
/// tensor, one for each gate, run side by side as one product.
///
/// In training, batch normalization takes each time step as a population of its own, as in Darknet.
class Projection {
public:
    /// One of those layers.
    struct Gate {
        std::array<std::string, 5> names;  // which its parameters point to
        Parameter biases;
        Parameter weights;  // [output][input]
        Parameter scales;
        Parameter rolling_mean;
        Parameter rolling_variance;
    };

    /// `gates` begin the parameters' names. Each has that many outputs.
    Projection(const Layer& layer, Section& options, Keys gates, Index inputs, Index outputs,
               Activation activation = Activation::linear);

    /// Adds one gate's parameters to a list, in the order of files.
    void list_parameters(Index gate, std::vector<Parameter*>& all);

    bool is_normalized() const {
        return is_normalized_;
    }

    /// The outputs of all gates.
    Index width() const {
        return stack_.width();
    }

    /// For one step of one sample.
    double multiply_adds() const {
        return static_cast<double>(width()) * static_cast<double>(stack_.inputs);
    }

    void plan(const Steps& all, TensorRequests& tensors);

    /// Gathers and packs the parameters. Training calls it before each pass.
    void prepare();

    /// `x` and `y` hold just these steps.
    void forward(const Steps& steps, Span x, const GradientTarget& y);

    /// After a training pass's last forward().
    void store_statistics();

    /// Takes the gradient of these steps' y to `dx`, unless that is absent.
    void backward(const Steps& steps, Span dy, const GradientTarget& dx);

    /// Once all steps have gone back: gives the parameters' gradients, with one product for each
    /// gate.
    void finish_backward(const Pass& pass, const Steps& all, Span x, Span dy);

private:
    bool is_training() const {
        return layer_.mode == Mode::training;
    }

    bool uses_batch_statistics() const {
        return is_training() && is_normalized_ && gates_[0].scales.learns();
    }

    /// Then the product's kernel does everything, and its gradient is that of y.
    bool is_affine() const {
        return !is_normalized_ && activation_ == Activation::linear;
    }

    /// What normalization finds at one step.
    struct StepStatistics {
        Moments moments;
        Epilogue epilogue;
    };

    StepStatistics statistics_at(Index step) const;
    Epilogue fixed_epilogue() const;
    Span of_gate(Span joined, Index gate) const;
    void gather(Parameter Gate::*parameter, Span joined) const;
    void give_gradients(const Pass& pass, Parameter Gate::*parameter, Span joined) const;
    void finish_forward(const Steps& steps);
    void back_to_products(const Steps& steps);

    const Layer& layer_;
    std::deque<Gate> gates_;
    bool is_normalized_;
    Activation activation_;
    WeightStack stack_;
    WeightStack backward_stack_;
    Span packed_;
    Span packed_for_backward_;
    Normalization joined_;  // all gates' vectors, side by side

    // Normalization by the rolling statistics.
    Span folded_scale_;
    Span folded_shift_;

    // Unless it is affine.
    StepTensor products_;
    StepTensor outputs_;
    StepTensor gradients_;  // of the products
    Span step_statistics_;  // [step][mean, variance, scale, shift][output]

    Span sums_;  // see epilogue_backward()
    Span bias_gradient_;
    Span scale_gradient_;
};

}  // namespace dusknet

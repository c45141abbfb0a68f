#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cfg/section.h"
#include "compute/activation.h"
#include "compute/convolution.h"
#include "compute/ops/loss.h"
#include "compute/sparse_view.h"
#include "layers/outputs/box_coder.h"
#include "layers/parameter.h"
#include "onnx/graph.h"

namespace dusknet {

/// The number that stands for the network's input where a layer's is expected.
constexpr Index network_input = -1;

/// A tensor that a layer reads.
struct Input {
    Index layer = network_input;
    Shape shape;

    // Set by the network.
    Span values{};
    GradientTarget gradient{};  // absent if nothing before this point learns
};

/// One trip through the network with part of a batch.
struct Pass {
    Index batch = 0;
    Index first_sample = 0;          // in the whole batch
    Span step_state{};               // a StepState, in training
    SparseView sparse_input{};       // in place of the input, if the first layer has accepted that
    bool adds_to_gradients = false;  // as every pass of a step does, after the first

    /// Where a parameter's gradient goes. It is absent if the parameter is frozen.
    GradientTarget gradient_of(const Parameter& parameter) const {
        return {parameter.gradient, adds_to_gradients || parameter.adds_to_gradient};
    }
};

/// What training minimizes if a layer ends the network: a loss on the output of layer `source`.
struct Objective {
    Loss loss;
    Index source;
};

/// The memory that a layer wants besides its output, in floats. See the spans of the same names.
struct MemoryNeeds {
    Index saved = 0;
    Index prepared = 0;
    Index workspace = 0;
};

/// What every layer has. A kind of layer adds its options, forward() and backward().
struct Layer {
    // Set by the layer's constructor.
    std::vector<Input> inputs;
    Shape shape;  // of the output
    std::optional<Objective> objective;
    std::optional<BoxCoder> head;  // if boxes are read from the output
    Layer* shares_with = nullptr;  // the earlier layer whose parameters it uses

    // Set by the network.
    std::string_view type;
    Index index = 0;
    Device* device = nullptr;
    Mode mode = Mode::inference;
    Span output;
    Span output_gradient;  // backward() may overwrite it
    Span saved;            // kept from forward() to backward()
    Span prepared;         // kept from prepare() on
    Span workspace;        // kept for one call

    virtual ~Layer() = default;

    virtual void forward(const Pass& pass) = 0;

    /// Gives the gradients of the parameters and of the inputs, from the last input to the first.
    virtual void backward(const Pass& pass) = 0;

    /// In the order of the weights file.
    virtual std::vector<Parameter*> parameters() {
        return {};
    }

    /// The layer that the parameters belong to.
    Layer& owner() {
        return shares_with != nullptr ? *shares_with : *this;
    }

    /// Its parameters, but none if they are another layer's.
    std::vector<Parameter*> own_parameters() {
        return shares_with != nullptr ? std::vector<Parameter*>{} : parameters();
    }

    /// Whether training changes any of its parameters.
    bool learns();

    /// Chooses kernels for passes of up to `batch` samples. It may be called more than once.
    virtual MemoryNeeds plan(Index /*batch*/) {
        return {};
    }

    /// Called in inference when the parameters have changed.
    virtual void prepare() {}

    /// Whether the output equals the only input, so that the network may skip the layer.
    virtual bool is_identity() const {
        return false;
    }

    /// If the layer is activation(first input + second input) and no more: that activation.
    virtual std::optional<Activation> as_plain_sum() const {
        return std::nullopt;
    }

    /// Offers the layer to do such a sum on its own output. Returns whether it will.
    virtual bool absorb_sum(const Input& /*other*/, Activation /*activation*/) {
        return false;
    }

    /// Asks a first layer to read Pass::sparse_input. Returns its weights if it will. They then
    /// have a row for each feature, and backward() always adds to their gradient.
    virtual Parameter* accept_sparse_input() {
        return nullptr;
    }

    /// Adds the layer's inference to an ONNX graph, where tensors are [sample][channel][y][x].
    /// `from` has a value for each input. The plan is unfused, and has been prepared.
    virtual onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const;

    /// The main options, for `net info`.
    virtual std::string summary() const {
        return {};
    }

    /// For one sample's forward pass, counted as in the textbook form of the operation.
    virtual double multiply_adds() const {
        return 0;
    }

    virtual std::string_view kernel_name() const {
        return {};
    }

    /// "from 3 7", of the inputs from number `first` on.
    std::string list_inputs(size_t first) const;
};

using Layers = std::vector<std::unique_ptr<Layer>>;

/// What a layer's constructor has to go on.
struct LayerSetup {
    Section& options;
    const Layers& earlier;
    Shape input_shape;  // the network's

    Input previous() const;

    /// The layer that `number`, a value of `key`, refers to: counted back if it is negative.
    Input referred_to(std::string_view key, Index number) const;

    /// Throws unless `shape` is small enough to be a tensor.
    Shape checked(const Shape& shape) const;
};

/// Copies the only input to the output, and the gradient back, for layers that change nothing.
struct IdentityLayer : Layer {
    void forward(const Pass& pass) override;
    void backward(const Pass& pass) override;

    bool is_identity() const override {
        return true;
    }

    onnx::Value export_to(onnx::Graph& /*graph*/, const onnx::Values& from) const override {
        return from[0];
    }
};

}  // namespace dusknet

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cfg/section.h"
#include "compute/convolution.h"
#include "compute/dims.h"
#include "compute/formulas/activation.h"
#include "compute/int8/coding.h"
#include "layers/names.h"
#include "layers/objective.h"
#include "layers/outputs/box_coder.h"
#include "layers/parameter.h"
#include "layers/tensor_requests.h"

namespace dusknet {

class Int8Product;
class OutputStage;

/// The number that stands for the network's input where a layer's is expected.
constexpr Index network_input = -1;

/// A tensor that a layer reads.
struct Input {
    Index layer = network_input;
    Shape shape;
    Dims dims{};

    // A first layer changes these if it reads the network's input in another form.
    InputKind kind = InputKind::dense;
    Index vocabulary = 0;  // of ids

    // Set by the plan.
    Zeros zeros = Zeros::few;
    Span values{};
    GradientTarget gradient{};       // absent if nothing before this point learns
    std::optional<Coding> coding{};  // if the values are bytes

    CodedSpan coded() const {
        return {values, coding};
    }
};

/// What a layer without weights can do in a quantized model, when all of its tensors hold bytes.
enum class ByteWork {
    none,
    copies,   // it moves or selects them, so all must have one coding
    computes  // each may have its own
};

/// The tokens of a sequence that one pixel of a layer's output depends on. A network can generate a
/// token at a time if no layer has `window` or `all`. The network's receptive field is the last of
/// these that any has.
enum class ReceptiveField {
    token,    // its own alone
    past,     // that and the earlier ones, through a state that serves for any length
    context,  // the same, for no more than LayerSetup::streamed_context tokens
    window,   // that and some earlier ones, of which the layer keeps no state
    all
};

/// One trip through the network with part of a batch.
struct Pass {
    Index batch = 0;
    Index first_sample = 0;          // in the whole batch
    Span step_state{};               // a StepState, in training
    bool adds_to_gradients = false;  // as every pass of a step does, after the first

    /// In a streaming plan: how many tokens came before this one. At 0, a layer's state is void.
    Index position = 0;

    /// Where a parameter's gradient goes. It is absent if the parameter is frozen.
    GradientTarget gradient_of(const Parameter& parameter) const {
        return {parameter.gradient, adds_to_gradients || parameter.adds_to_gradient};
    }
};

/// What every layer has. A kind of layer adds its options, forward() and backward(). What only some
/// can do is in capabilities.h.
struct Layer {
    // Set by the layer's constructor.
    std::vector<Input> inputs;
    Shape shape;  // of the output
    Dims dims;    // the same values by their axes; only a general layer need set them
    std::optional<Objective> objective;
    std::optional<BoxCoder> box_coder;  // if boxes are read from the output
    std::string_view size_key;          // the key that sets the output's channels, if one does
    Layer* shares_with = nullptr;       // the earlier layer whose parameters it uses
    ReceptiveField receptive_field = ReceptiveField::all;
    double multiply_adds = 0;  // for one sample's forward pass, in the operation's textbook form
    bool is_random = false;    // it draws random numbers in training, even if it is frozen
    bool is_identity = false;  // apart from those, the output has the only input's values in order
    bool is_general = false;   // see general/general_layer.h
    bool is_named_output = false;  // inference keeps it, and its input's axes are its own in files

    /// If it ends a network, and other layers' channels go by the number of classes: those layers.
    std::vector<Index> class_sources;

    // Set by the constructor, if plans may fuse or quantize the layer.
    std::optional<Activation> sum_activation;  // if it is just activation(input 0 + input 1)
    OutputStage* output_stage = nullptr;       // can take in such a sum that follows it
    Int8Product* int8_product = nullptr;       // can run in place of its product with its weights
    ByteWork byte_work = ByteWork::none;

    // Set by the constructor or by plan().
    Zeros output_zeros = Zeros::few;  // how many of the output's values will be exactly zero
    std::string_view kernel_name;

    // Set by the architecture.
    std::string_view type;
    std::string name;  // may be empty
    Index index = 0;
    Device* device = nullptr;

    // Set by the plan.
    Mode mode = Mode::inference;            // also in a training plan, for a frozen backbone
    Precision precision = Precision::fp32;  // of its products; one that the device has
    Span output;
    std::optional<Coding> coding;  // if the output is bytes
    Span output_gradient;          // backward() may overwrite it
    Span workspace;                // shared with other layers, so it keeps nothing between calls
    std::vector<TensorRequests::Request> saved;  // what it keeps from forward() for backward()

    Layer() = default;
    Layer(const Layer&) = delete;  // plans point to its members
    Layer& operator=(const Layer&) = delete;
    virtual ~Layer() = default;

    virtual void forward(const Pass& pass) = 0;

    /// Gives the gradients of the parameters and of the inputs, from the last input to the first.
    virtual void backward(const Pass& pass) = 0;

    /// In the order of the weights file.
    virtual std::vector<Parameter*> parameters() {
        return {};
    }

    /// Chooses kernels for passes of up to `batch` samples, and asks for the tensors that they
    /// need.
    virtual void plan(Index /*batch*/, TensorRequests& /*tensors*/) {}

    /// In inference, derives from the parameters what need not be derived at each pass, such as
    /// packed weights. It is called again when they have changed.
    virtual void prepare() {}

    /// The main options, for `net info`.
    virtual std::string summary() const {
        return {};
    }

    /// The layer that the parameters belong to.
    Layer& owner() {
        return shares_with != nullptr ? *shares_with : *this;
    }

    /// The layer's parameters, but none if they are another layer's.
    std::vector<Parameter*> own_parameters() {
        return shares_with != nullptr ? std::vector<Parameter*>{} : parameters();
    }

    /// If it ends a network: the layers whose channels go by the number of classes.
    std::vector<Index> layers_with_classes() const {
        return class_sources.empty() ? std::vector{index} : class_sources;
    }

    /// Whether training changes any of its parameters.
    bool learns();

    /// Keeps training from changing them.
    void freeze();

    CodedSpan coded_output() const {
        return {output, coding};
    }

    /// For summaries: "from 3 7", the layers of inputs[first] and of those after it.
    std::string list_inputs(size_t first) const;
};

using Layers = std::vector<std::unique_ptr<Layer>>;

/// The [output] layers.
std::vector<const Layer*> named_outputs(const Layers& layers);

/// What a layer's constructor has to go on.
struct LayerSetup {
    Section& options;
    const Layers& earlier;
    InputSpec input;  // the network's
    const LayerNames& names;

    /// If not 0, the plan is streaming: each pass has the next token of one sequence, and a layer
    /// keeps what it needs of the earlier ones. This is then the length of the cfg's own input.
    Index streamed_context = 0;

    Input previous() const;

    /// Whether this is the first layer, and the data can supply this kind of input.
    bool is_offered(InputKind kind) const {
        return earlier.empty() && input.kind == kind;
    }

    /// The layers that `key` lists: by name, by number, or by a negative number that counts back.
    std::vector<Input> all_referred_to(std::string_view key) const;

    /// The one layer that a key refers to. The key must be present.
    Input referred_to(std::string_view key) const;

    /// Throws unless `shape` is small enough to be a tensor.
    Shape checked(const Shape& shape) const {
        return checked_shape(options, shape);
    }
};

}  // namespace dusknet

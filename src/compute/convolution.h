#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/warn.h"
#include "compute/ops/epilogue.h"
#include "compute/ops/normalization.h"
#include "compute/shape.h"

namespace dusknet {

enum class Mode { inference, training };

/// The passes that give the output, the gradient of the input, and that of the weights.
enum class ConvolutionPass { forward, backward_data, backward_filter };

/// A cross-correlation with zero padding. Weights are laid out [y][x][group_channels][filters].
struct ConvolutionShape {
    Shape input;
    Shape output;
    Window window;
    Index groups = 1;
    Zeros input_zeros = Zeros::few;

    constexpr Index group_channels() const {
        return input.channels / groups;
    }

    constexpr Index group_filters() const {
        return output.channels / groups;
    }

    /// The inputs of one output value.
    constexpr Index fan_in() const {
        return window.cells() * group_channels();
    }

    constexpr Index weight_count() const {
        return fan_in() * output.channels;
    }

    /// A 1x1 window on every pixel, which makes the convolution a plain matrix product.
    constexpr bool is_pointwise() const {
        return window.cells() == 1 && window.y.stride == 1 && window.x.stride == 1 &&
               window.y.padding == 0 && window.x.padding == 0 && output.pixels() == input.pixels();
    }

    /// One filter for each channel.
    constexpr bool is_depthwise() const {
        return groups > 1 && groups == input.channels && groups == output.channels;
    }
};

struct ConvolutionForward {
    Index batch = 0;
    Span x;
    Span weights;
    Span packed_weights;  // from pack(); without them, inference needs that much more workspace
    Epilogue epilogue;
    Span y;
    Moments moments;  // if given, receives those of y
    Span workspace;
};

struct ConvolutionBackward {
    Index batch = 0;
    Span x;
    Span weights;
    Span dy;
    GradientTarget weight_gradient;  // may be absent, unless dy is unfinished
    GradientTarget dx;               // may be absent
    Span workspace;
    const CentreGradient* unfinished = nullptr;  // if given, still to be applied to dy
};

/// One way to compute a convolution, planned for a shape, a device and a greatest batch.
class Convolution {
public:
    virtual ~Convolution() = default;

    virtual std::string_view kernel_name() const = 0;

    /// In floats.
    virtual Index workspace_size() const = 0;
    virtual Index packed_size() const = 0;

    /// Tries out what cannot be chosen from the shape alone. It may allocate, and wait for the
    /// device.
    virtual void tune(const Warn& /*warn*/) {}

    /// Rearranges weights that will not change, so that forward() need not do it each time.
    virtual void pack(Span weights, Span packed, Span workspace) const = 0;

    virtual void forward(const ConvolutionForward& operands) const = 0;
    virtual void backward(const ConvolutionBackward& operands) const = 0;
};

/// Picks the fastest way for the shape, in a precision that the device has.
std::unique_ptr<Convolution> plan_convolution(Device& device, const ConvolutionShape& shape,
                                              Index batch, Mode mode, Precision precision);

/// Convolutions in inference, of which each reads only the one before, run as one. The tensors
/// between them are never whole, and so stay in the cache. The result has the same bytes.
class ConvolutionChain {
public:
    static constexpr size_t longest = 3;

    virtual ~ConvolutionChain() = default;

    virtual Index workspace_size() const = 0;

    /// Takes each convolution's operands, but only the first's x and the last's y and residual.
    virtual void forward(std::span<const ConvolutionForward> operands, Span workspace) const = 0;
};

/// Null unless it is faster than running them one by one. They must have been planned for this
/// device and batch, and must outlive the chain.
std::unique_ptr<ConvolutionChain> plan_chain(Device& device,
                                             std::span<const Convolution* const> convolutions,
                                             Index batch);

}  // namespace dusknet

#pragma once

// A network on its way from another framework to a cfg. A reader adds one layer for each of the
// source's operations, in any order in which inputs come first. fusion.h then merges them into the
// layers that a person would write, and cfg_writer.h writes those.

#include "base/error.h"
#include "base/host_tensor.h"
#include "compute/dims.h"
#include "layers/parts/window.h"

namespace dusknet {

/// An input of another size might get past this fault. import_model() adds how to ask for one.
struct WrongSize : Error {
    using Error::Error;
};

/// In a handler: throws the error on as the type that it has, with `place` before its message.
[[noreturn]] void rethrow_at(const std::string& place, Error& error);

/// Batch normalization's values for each channel, other than the biases.
struct DraftNormalization {
    std::vector<float> scales;
    std::vector<float> mean;
    std::vector<float> variance;
    float epsilon = variance_epsilon;
};

/// One pixel of each block of an image.
struct PixelPhase {
    struct Axis {
        Index first = 0;
        Index step = 1;
    };

    Axis rows;
    Axis columns;
};

struct DraftLayer {
    std::string type;           // as in a cfg
    std::vector<Index> inputs;  // earlier layers, or network_input
    Shape shape;
    std::vector<std::string> keys{};  // such as "size=3"; only those that no field here implies
    std::string name{};               // a suggestion, in any form

    /// Absent if nothing that follows can be merged into the layer.
    std::optional<Activation> activation{};

    // In the order of files.
    std::vector<float> weights{};
    std::vector<float> biases{};
    std::optional<DraftNormalization> normalization{};

    /// In place of those three, for other kinds of layer: its parameters, as a weights file has
    /// them.
    std::vector<std::vector<float>> parameters{};

    /// Whether its parameters only stand for an operation that the source does not learn.
    bool is_frozen = false;

    /// If all that the layer does is to add zeros around its input: how many.
    std::optional<PaddedWindow> padding{};

    /// If all that it does is to take one of several equal groups of channels: which.
    std::optional<Range> channels_taken{};

    /// If all that it does is to take one pixel of each block: which.
    std::optional<PixelPhase> pixels_taken{};

    /// If it lists all of its inputs: the keys that do so, each with an equal share of them.
    std::vector<std::string> input_keys{};
    std::string last_input_key{};  // if there is one more input after those

    /// The axes of a sample, without leading ones of length 1. Draft::add() finds those of a layer
    /// that is not one of general_layers.h.
    Dims dims{};
    bool is_general = false;

    /// Whether it just multiplies each channel by its scale, and adds its bias.
    bool is_affine() const {
        return type == "batchnorm" && is_frozen;
    }
};

/// One axis always stays.
Dims without_leading_ones(Dims dims);

/// Each method that returns an Index adds a layer that reads `x`, and returns its number. It throws
/// if the operands do not fit together.
class Draft {
public:
    Shape input;
    std::vector<DraftLayer> layers;
    std::vector<Index> outputs;

    explicit Draft(const Shape& input);

    Shape shape_of(Index layer) const {
        return layer == network_input ? input : layers[layer].shape;
    }

    Dims dims_of(Index layer) const;

    bool is_general(Index layer) const {
        return layer != network_input && layers[layer].is_general;
    }

    Index add(DraftLayer layer);

    /// `weights` are [filter][channel][y][x], and give the window its size. `biases` may be empty.
    Index convolution(Index x, HostTensor weights, std::vector<float> biases, PaddedWindow window);

    /// `weights` are [output][input].
    Index connected(Index x, HostTensor weights, std::vector<float> biases);

    Index normalization(Index x, DraftNormalization values, std::vector<float> biases);
    Index affine(Index x, std::vector<float> scales, std::vector<float> shifts);
    Index activation(Index x, Activation function);
    Index zero_padding(Index x, const PaddedWindow& sides);
    Index max_pool(Index x, const PaddedWindow& window);
    Index average_pool(Index x, const PaddedWindow& window, bool counts_padding);
    Index global_max_pool(Index x);
    Index global_average_pool(Index x);
    Index sum(Index x, Index other);

    /// `factors` has one for each channel of x, for each pixel, or for each value.
    Index product(Index x, Index factors);

    Index concatenation(const std::vector<Index>& parts);
    Index channel_slice(Index x, Range channels);

    /// Whether the layer is a convolution without groups or normalization.
    bool has_separable_filters(Index layer) const;

    /// Another such convolution, with these of its filters. -1 stands for a filter of zeros.
    Index with_filters(Index convolution, const std::vector<Index>& filters);

    Index channel_shuffle(Index x, Index groups);
    Index pixel_slice(Index x, PixelPhase phase);
    Index upsampling(Index x, Index factor);
    Index softmax(Index x);

    Index layer_norm(Index x, std::vector<float> scales, std::vector<float> biases, float epsilon);

    /// `table` is [token][channel], and starts with the class token.
    Index positions_with_class_token(Index x, std::vector<float> table);

    /// x holds the queries, the keys and the values.
    Index attention(Index x, Index heads);

    Index first_token(Index x);

    /// Suggests a name for a layer, and returns its number.
    Index named(Index layer, std::string name);

private:
    Index pool(const std::string& type, Index x, const PaddedWindow& window);
    Index take_phases(Index x, const std::vector<PixelPhase>& phases);
    std::optional<Index> as_one_affine(const std::vector<Index>& parts);
    std::optional<Index> as_one_pixel_slice(const std::vector<Index>& parts);
};

}  // namespace dusknet

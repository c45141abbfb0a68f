#pragma once

#include "convert/draft/general_layers.h"
#include "convert/hub/modules.h"

namespace dusknet {

/// One channel of a pixel's position: the sine or the cosine of a coordinate times a frequency.
struct PositionWave {
    bool is_vertical;
    double frequency;
    bool is_cosine;
};

/// The parts of the transformers in DETR and its successors, which normalize after each sum. A
/// `prefix` is a layer's part of its modules' names, and `name` is its part of the cfg's.
struct TransformerModules : Modules {
    Index heads = 1;
    Activation activation = Activation::relu;

    /// Adds to x what its queries find among the keys, and normalizes the sum.
    Index attend(Index x, Index queries, Index keys, Index values, const std::string& module,
                 const std::string& name) const;

    /// Positions are added to the queries and the keys, but not to the values.
    Index attend_to_itself(Index x, Index positions, const std::string& prefix,
                           const std::string& name) const;

    Index feed_forward(Index x, const std::string& prefix, const std::string& name) const;

    /// All layers of an encoder, whose prefixes are `module`.0. and so on.
    Index encode(Index x, Index positions, const std::string& module,
                 const std::string& name) const;

    /// Linear modules with ReLU between them.
    Index perceptron(Index x, const std::string& module, const std::string& name) const;

    /// A linear module that gives logits for sigmoids. A class that is added later starts at 1%.
    Index class_scores(Index x, const std::string& module, const std::string& name) const;

    /// Runs a chain of earlier layers again, on x, with the same parameters.
    Index repeat(Index x, Range chain, const std::string& name) const;

    /// The x and y of each pixel of an image. `keys` are those of [coordinates].
    Index coordinates(Index image, std::vector<std::string> keys) const;

    /// A channel for each wave.
    Index sine_positions(Index coordinates, const std::vector<PositionWave>& waves) const;

    /// `shape` is as in a cfg, where 0 and -1 stand for the lengths that follow the input's size.
    Index reshape(Index x, const Dims& shape) const;
};

}  // namespace dusknet

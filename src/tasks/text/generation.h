#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/random.h"
#include "network/model.h"

namespace dusknet {

/// How a token is drawn from a model's probabilities.
struct Sampling {
    double temperature = 0.8;  // 1 keeps them as they are, and 0 takes the likeliest
    Index top = 0;             // if not 0, only this many of the likeliest take part

    /// `uniform` is a random number from 0 up to 1.
    Index draw(std::span<const float> probabilities, double uniform) const;
};

struct GenerationRequest {
    std::string prompt{};
    Index length = 500;  // in bytes
    Sampling sampling{};
    Index seed = default_seed;
};

/// Is given each character as it is completed, and how many bytes have been drawn by then. Returns
/// whether to go on.
using TextReceiver = std::function<bool(const std::string& character, Index bytes)>;

/// Continues the prompt. The text is UTF-8, with U+FFFD in place of bytes that form no character,
/// and of control characters other than white space. Throws unless the model is one of text.
void generate_text(Model& model, const GenerationRequest& request, const TextReceiver& receive);

}  // namespace dusknet

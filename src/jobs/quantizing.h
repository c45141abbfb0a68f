#pragma once

// From a float model and some data to a file of its 8-bit copy.

#include "convert/quantize/quantize.h"
#include "jobs/validation.h"

namespace dusknet {

struct QuantizeRequest {
    std::string output{};
    ValidationRequest data{};    // says what to calibrate on and score
    double most_points = 1;      // of accuracy or mAP50 to lose
    Warn note = ignore_warning;  // is told of each step, as a sentence
    OutputGuard guard{};

    OptionList options();
};

/// The model before or after.
struct ModelFigures {
    double milliseconds;  // for one sample
    Index bytes;
    double score;
};

struct QuantizeReport {
    QuantizeResult result;
    ModelFigures before;
    ModelFigures after;

    // Each layer that has a product with weights is in one of these.
    std::vector<Index> int8_layers;
    std::vector<Index> float_layers;

    /// What `quantize --json` prints.
    Json as_json() const;
};

/// The model must be on the CPU, and is left quantized.
QuantizeReport quantize_to_file(Model& model, const QuantizeRequest& request);

}  // namespace dusknet

#pragma once

// From a float model and some data to a file of its 8-bit copy.

#include "base/output_guard.h"
#include "convert/quantize/quantize.h"
#include "jobs/validation.h"

namespace dusknet {

struct QuantizeRequest {
    static constexpr double usual_points = 1;

    std::string output;
    Validation::Options data;           // whose path may be empty, for the cfg's
    double most_points = usual_points;  // of accuracy or mAP50 to lose
    Warn note = ignore_warning;         // is told of each step, as a sentence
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

    // Of the layers that have products with weights.
    std::vector<Index> int8_layers;
    std::vector<Index> float_layers;

    /// What `quantize --json` prints.
    Json as_json() const;
};

/// Throws if quantize_to_file() may not write to `path`.
void check_quantized_output(const std::string& path, const OutputGuard& guard);

/// The model must be on the CPU, and is left quantized.
QuantizeReport quantize_to_file(Model& model, const QuantizeRequest& request);

}  // namespace dusknet

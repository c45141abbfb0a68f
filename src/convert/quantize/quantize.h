#pragma once

#include "convert/quantize/scorer.h"
#include "data/data_set.h"

namespace dusknet {

/// Samples to calibrate on, and others to score on.
struct QuantizingData {
    DataSet data;  // its `train` and `valid`; without the latter, the former is scored
    bool has_labels;

    /// `path` is a data set, or else a folder with images in or below it.
    static QuantizingData load(const std::string& path, const Model& model,
                               const DataOptions& options);
};

struct QuantizeOptions {
    double most_drop = 0.01;  // a fraction

    /// Is told of each step, as a sentence.
    std::function<void(const std::string&)> report = [](const std::string& /*sentence*/) {
    };
    Warn warn = ignore_warning;
};

struct QuantizeResult {
    MetricName metric;
    Index samples;  // that were scored
    double float_score;
    Score score;
    std::vector<Index> spared;  // the layers that were left in float to keep the drop small
};

/// Gives a float model on the CPU its quantization. The layers that hurt most stay in float, until
/// the drop is small enough. Throws if that would be all of them.
QuantizeResult quantize_model(Model& model, const QuantizingData& data,
                              const QuantizeOptions& options);

}  // namespace dusknet

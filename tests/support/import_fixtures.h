#pragma once

// The miniature models that other frameworks wrote, each with its output for one input.

#include "base/npy.h"
#include "network/predictor.h"
#include "support/testing.h"

namespace dusknet {

inline const std::string import_fixtures = "tests/fixtures/import/";

/// The last layer's, for the input that the fixtures' outputs are of.
inline Floats output_for_probe(Model& model) {
    const Shape& input = model.architecture().input_shape();
    Floats planar;
    for (Index i = 0; i < input.size(); ++i) {
        planar.push_back(static_cast<float>(i * 37 % 101) / 100);
    }
    Plan plan(model, {});
    Predictor predictor(plan);
    interleave_channels(input, planar.data(), predictor.next_input());
    const float* output = predictor.predict(1);
    return {output, output + model.architecture().output_shape().size()};
}

inline Floats recorded_output(const std::string& framework) {
    const Array stored = read_npy(import_fixtures + framework + ".npy");
    Floats values(stored.row_size());
    stored.read(0, stored.row_size(), values.data());
    return values;
}

}  // namespace dusknet

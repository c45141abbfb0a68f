#pragma once

// The last convolutions of a detector with grids, and what its graph made of their probes.

#include "compute/formulas/activation.h"
#include "compute/formulas/anchor_free_head.h"
#include "convert/onnx/probes.h"

namespace dusknet {

/// One of the last convolutions, and the probe that stood in for its output.
struct ProbedLayer {
    Index layer;
    Shape shape;
    const float* probe;

    float at(Index channel, Index pixel) const {
        return probe[channel * shape.pixels() + pixel];
    }

    float squashed(Index channel, Index pixel) const {
        return logistic_of(at(channel, pixel));
    }
};

/// Those that have the same grid.
struct ProbedLevel {
    std::vector<ProbedLayer> layers;
    float cell_width;
    float cell_height;
    BoxCoding coding = BoxCoding::distribution;
    std::vector<float> anchors{};  // widths and heights in pixels, once they are found

    const Shape& grid() const {
        return layers[0].shape;
    }
};

/// The graph's result for the first sample, from some row on. It has a row for each box.
struct BoxTable {
    const HostTensor& tensor;
    bool has_fields_first;
    Index first_row = 0;

    Index rows() const {
        return tensor.lengths.end()[has_fields_first ? -1 : -2];
    }

    Index fields() const {
        return tensor.lengths.end()[has_fields_first ? -2 : -1];
    }

    /// NaN past its end.
    float at(Index row, Index field) const {
        row += first_row;
        if (row >= rows() || field >= fields()) {
            return NAN;
        }
        return tensor.values[has_fields_first ? field * rows() + row : row * fields() + field];
    }

    bool holds(Index row, const std::vector<float>& expected) const {
        for (Index field = 0; const float value : expected) {
            if (!agrees_with_probe(at(row, field++), value)) {
                return false;
            }
        }
        return std::ssize(expected) == fields();
    }
};

/// If what follows the last convolutions may be a decoding, puts a probe after each. The graph's
/// outputs are then its results, and each convolution with its probe.
bool insert_grid_probes(onnx::ModelFile& model);

/// Ends the draft with a [detect]. Each level's layers are its boxes, its scores and any
/// objectness.
void draft_detect_layer(const std::vector<ProbedLevel>& levels, Draft& draft);

/// From raw_heads.cpp, for the graphs that leave decoding to their callers. Each ends the draft
/// with that model's head, if the graph's results are as that model gives them.
bool draft_nanodet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                        SourceModel& source);
bool draft_fastestdet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                           SourceModel& source);

}  // namespace dusknet

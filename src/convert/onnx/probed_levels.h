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

struct ProbedLevel;

/// How a graph decodes the last of a level's layers, if that holds figures.
struct FigureForm {
    FigureKind kind = FigureKind::none;

    // A keypoint has so many numbers. It lies at origin + reach * number from its cell's corner.
    Index in_point = 0;
    float reach = 0;
    float origin = 0;

    bool is_squashed = false;  // whether an angle is (logistic(number) - 1/4) * pi

    /// Those that a layer of so many channels may have, in a graph with so many prototypes.
    static std::vector<FigureForm> all_for(Index channels, Index prototypes);

    /// Of [detect].
    std::string key() const;

    /// `row` has a cell's box and scores.
    void add_to_row(const ProbedLevel& level, Index pixel, std::vector<float>& row) const;

    /// Returns a layer that has the numbers as [detect] takes them.
    Index convert(Index layer, Draft& draft) const;
};

/// Those that have the same grid.
struct ProbedLevel {
    std::vector<ProbedLayer> layers;
    float cell_width;
    float cell_height;
    BoxCoding coding = BoxCoding::distribution;
    std::vector<float> anchors{};  // widths and heights in pixels, once they are found
    FigureForm figure{};
    std::optional<ProbedLayer> prototypes{};  // which have no probe

    bool has_objectness() const {
        return layers.size() == (figure.kind == FigureKind::none ? 3 : 4);
    }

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
/// outputs are then its results, each convolution with its probe, and any prototypes.
bool insert_grid_probes(onnx::ModelFile& model);

/// Ends the draft with a [detect]. Each level's layers are its boxes, its scores, any
/// objectness and any figures.
void draft_detect_layer(const std::vector<ProbedLevel>& levels, Draft& draft);

/// From raw_heads.cpp, for the graphs that leave decoding to their callers. Each ends the draft
/// with that model's head, if the graph's results are as that model gives them.
bool draft_nanodet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                        SourceModel& source);
bool draft_fastestdet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                           SourceModel& source);

}  // namespace dusknet

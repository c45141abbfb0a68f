#pragma once

// The part that a [detect]'s loss gains if its objects have figures. Like the box's, it is measured
// at the assigned cells, and weighted by their qualities.

#include "layers/losses/loss_tensor.h"
#include "layers/losses/task_alignment.h"

namespace dusknet {

/// A cell that is to find an object.
struct AssignedCell {
    Index sample;
    Index cell;  // among those of all levels
    Index object;
    Index row;  // in its level's tensors
    float x;    // of its centre, in pixels
    float y;
    float width;  // likewise
    float height;
    float factor;  // of its slopes
};

struct FigurePass {
    CellsAndObjects scene;
    Index batch;
    const float* objects;
    const float* qualities;
    const float* total_quality;
    float weight;
    float gradient_weight;
    float* losses;  // [sample][cell]: the sums, which this part is added to
    float* own_losses;

    /// Of a cell's loss.
    DUSKNET_PORTABLE float scale_at(Index place) const {
        return weight * qualities[place] * static_cast<float>(batch) /
               std::max(float{*total_quality}, 1.0F);
    }
};

/// Writes one level's losses and gradients. measure(pass, cell, numbers) gives an assigned cell's
/// loss, and sets the slopes of its numbers.
template <class Measure>
struct MeasureFigures {
    FigurePass pass;
    Level level;
    LossTensor numbers;
    Measure measure;

    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const auto [sample, y, x] = level.grid.place_of(row);
        const Index cell = level.number_of(y, x);
        const Index at = sample * pass.scene.head.cells + cell;
        if (!(pass.qualities[at] > 0)) {
            const Index count = pass.scene.head.figure_channels;
            for (Index i = 0; i < count; ++i) {
                numbers.set_slope(row * count + i, 0);
            }
            pass.own_losses[at] = 0;
            return;
        }
        const float scale = pass.scale_at(at);
        const AssignedCell assigned{sample,
                                    cell,
                                    static_cast<Index>(pass.objects[at]),
                                    row,
                                    level.centre_x(x),
                                    level.centre_y(y),
                                    level.cell_width,
                                    level.cell_height,
                                    scale * pass.gradient_weight};
        pass.own_losses[at] = scale * measure(pass, assigned, numbers);
        pass.losses[at] += pass.own_losses[at];
    }
};

struct FigureOperands {
    FigurePass pass;
    std::span<const Level> levels;
    std::span<const LossSource> sources;  // of the loss, level by level, and then any prototypes
    Assignment assignment;
    Index cells_for_object;
    Index most_objects;
    Span workspace;  // has room for the numbers of all cells

    template <class Measure>
    void measure_each_level(const Measure& measure) const {
        const size_t for_level = pass.scene.head.layers_in_level();
        for (size_t i = 0; i < levels.size(); ++i) {
            const LossTensor numbers = LossTensor::of(sources[(i + 1) * for_level - 1]);
            for_each_cell(workspace.device(), pass.batch * levels[i].cells(), 1,
                          MeasureFigures<Measure>{pass, levels[i], numbers, measure});
        }
    }
};

class FigureLoss {
public:
    std::string name;  // of its part
    float weight = 1;

    virtual ~FigureLoss() = default;
    virtual void measure(const FigureOperands& operands) const = 0;
};

}  // namespace dusknet

#pragma once

// Which cells of an anchor-free head are to find which objects, by the task-aligned assignment of
// Feng et al., "TOOD" (2021). A cell's alignment with an object is score^alpha * IoU^beta, and each
// object takes the best aligned of the cells whose centres lie within it. For turned boxes, ProbIoU
// takes the place of IoU.

#include <span>

#include "compute/buffer.h"
#include "layers/losses/gaussian_distance.h"
#include "spec/box_targets.h"
#include "spec/figure_targets.h"

namespace dusknet {

struct AlignmentRule {
    Index cells_for_object;
    float alpha;
    float beta;
};

/// A batch's decoded cells and its objects, as a kernel sees them.
struct CellsAndObjects {
    AnchorFreeHead head;
    float width;  // of the input
    float height;
    const float* decoded;
    const float* targets;
    Index target_floats;                  // for each sample
    const float* with_figures = nullptr;  // the same cells, after decode_figures()
    Index figure_floats = 0;

    constexpr const float* cell(Index sample, Index number) const {
        return decoded + (sample * head.cells + number) * head.floats_in_cell();
    }

    constexpr Edges predicted(Index sample, Index number) const {
        const float* box = cell(sample, number);
        return {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2};
    }

    constexpr BoxTargets objects(Index sample) const {
        return {targets + sample * target_floats};
    }

    constexpr const float* figure_in(Index sample, Index number) const {
        return with_figures + (cell(sample, number) - decoded) + head.first_of_figure();
    }

    constexpr const float* figure_of(Index sample, Index object) const {
        return objects(sample).figure(object, figure_floats);
    }

    constexpr Turned<float> turned_cell(Index sample, Index number) const {
        const float* box = figure_in(sample, number) - head.first_of_figure();
        return {box[0], box[1], box[2], box[3], box[head.first_of_figure()]};
    }

    DUSKNET_PORTABLE Turned<float> turned_object(Index sample, Index object) const {
        const Transform box = TurnedTarget{figure_of(sample, object)}.transform().then(
            {{0, 0}, {width, 0}, {0, height}});
        const Point centre = box(Point{0.5F, 0.5F});
        return {centre.x, centre.y, std::hypot(box.across.x, box.across.y),
                std::hypot(box.down.x, box.down.y), std::atan2(box.across.y, box.across.x)};
    }

    constexpr Edges edges_of(const Box& box) const {
        return {box.left() * width, box.top() * height, box.right() * width, box.bottom() * height};
    }
};

struct Assignment {
    Span objects;    // [sample][cell]: the number of the cell's object, or -1
    Span qualities;  // likewise: the score that the cell should give that object's class, up to 1
    Span cells{};    // if wanted, [sample][object][rank]: each cell that the object has kept, or -1
};

Index alignment_workspace_size(const AlignmentRule& rule, const AnchorFreeHead& head, Index batch);

/// A cell that several objects take goes to the one that it overlaps most. An object's best aligned
/// cell gets the best IoU among its cells as its quality, and the others less, in proportion.
void assign_cells(const AlignmentRule& rule, const CellsAndObjects& scene,
                  std::span<const Level> levels, Index batch, Index most_objects,
                  const Assignment& assignment, Span workspace);

}  // namespace dusknet

#pragma once

// Which cells of an anchor-free head are to find which objects, by the task-aligned assignment of
// Feng et al., "TOOD" (2021). A cell's alignment with an object is score^alpha * IoU^beta, and each
// object takes the best aligned of the cells whose centres lie within it.

#include <span>

#include "compute/buffer.h"
#include "compute/formulas/anchor_free_head.h"
#include "spec/box_targets.h"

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
    Index target_floats;  // for each sample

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

    constexpr Edges edges_of(const Box& box) const {
        return {box.left() * width, box.top() * height, box.right() * width, box.bottom() * height};
    }
};

/// Each is [sample][cell].
struct Assignment {
    Span objects;    // the number of the cell's object, or -1
    Span qualities;  // the score that the cell should give that object's class, from 0 to 1
};

Index alignment_workspace_size(const AlignmentRule& rule, const AnchorFreeHead& head, Index batch);

/// A cell that several objects take goes to the one that it overlaps most. An object's best aligned
/// cell gets the best IoU among its cells as its quality, and the others less, in proportion.
void assign_cells(const AlignmentRule& rule, const CellsAndObjects& scene,
                  std::span<const Level> levels, Index batch, Index most_objects,
                  const Assignment& assignment, Span workspace);

}  // namespace dusknet

#include "layers/losses/task_alignment.h"

#include "compute/launch/kernel.h"
#include "layers/losses/complete_iou.h"

namespace dusknet {
namespace {

struct Candidate {
    float alignment;  // 0 in a place that is not filled
    float iou;
    int cell;
};

constexpr Index floats_in_candidate = sizeof(Candidate) / sizeof(float);

/// What the three passes share.
struct Aligner {
    AlignmentRule rule;
    CellsAndObjects scene;
    Index most_objects;
    float least_side;       // of the area that an object takes its cells from
    Candidate* candidates;  // [sample][object][rank]
    float* objects;
    float* qualities;
    float* kept_cells;

    constexpr Index count_objects(Index sample) const {
        return std::min(scene.objects(sample).size(), most_objects);
    }

    constexpr Candidate* candidates_of(Index sample, Index object) const {
        return candidates + (sample * most_objects + object) * rule.cells_for_object;
    }

    /// The object's box, grown if it is so small that it could miss the centres of all cells.
    constexpr Edges area_of(Box box) const {
        box.width = std::max(box.width, least_side / scene.width);
        box.height = std::max(box.height, least_side / scene.height);
        return scene.edges_of(box);
    }

    static constexpr bool holds(const Edges& area, float x, float y) {
        return x > area.left && x <= area.right && y > area.top && y <= area.bottom;
    }

    DUSKNET_PORTABLE bool turned_box_holds(const Turned<float>& box, float x, float y) const {
        const float along = (x - box.x) * cosine(box.angle) + (y - box.y) * sine(box.angle);
        const float aside = (y - box.y) * cosine(box.angle) - (x - box.x) * sine(box.angle);
        const float least = 1.5F * least_side;  // which spans a cell at any angle
        return 2 * std::abs(along) <= std::max(box.width, least) &&
               2 * std::abs(aside) <= std::max(box.height, least);
    }
};

/// For each object: merges one level's cells into its list of the best aligned.
struct RankCells : Aligner {
    Level level;

    DUSKNET_PORTABLE void operator()(Index sample, Index object) const {
        if (object >= count_objects(sample)) {
            return;
        }
        Candidate* list = candidates_of(sample, object);
        for (Index rank = 0; level.first_cell == 0 && rank < rule.cells_for_object; ++rank) {
            list[rank] = {0, 0, -1};
        }
        const LabelledBox truth = scene.objects(sample)[object];
        const Edges area = area_of(truth.box);
        const bool is_turned = scene.head.figure == FigureKind::angle;
        const Turned<float> turned =
            is_turned ? scene.turned_object(sample, object) : Turned<float>{};
        const int left = cell_at(area.left / level.cell_width, level.grid.width());
        const int right = cell_at(area.right / level.cell_width, level.grid.width());
        const int top = cell_at(area.top / level.cell_height, level.grid.height());
        const int bottom = cell_at(area.bottom / level.cell_height, level.grid.height());
        for (int y = top; y <= bottom; ++y) {
            for (int x = left; x <= right; ++x) {
                const Index cell = level.number_of(y, x);
                if (holds(area, level.centre_x(x), level.centre_y(y)) &&
                    (!is_turned ||
                     turned_box_holds(turned, level.centre_x(x), level.centre_y(y)))) {
                    const float iou =
                        is_turned
                            ? std::max(
                                  1 - gaussian_distance(scene.turned_cell(sample, cell), turned),
                                  0.0F)
                            : CompleteIou(scene.predicted(sample, cell), scene.edges_of(truth.box))
                                  .iou();
                    insert(judge(sample, cell, truth.number, iou), list);
                }
            }
        }
    }

    static constexpr int cell_at(float place, int cells) {
        return static_cast<int>(std::min(std::max(place, 0.0F), static_cast<float>(cells - 1)));
    }

    DUSKNET_PORTABLE Candidate judge(Index sample, Index cell, Index number, float iou) const {
        const float score = scene.cell(sample, cell)[AnchorFreeHead::first_class + number];
        return {std::pow(score, rule.alpha) * std::pow(iou, rule.beta), iou,
                static_cast<int>(cell)};
    }

    constexpr void insert(const Candidate& candidate, Candidate* list) const {
        for (Index rank = rule.cells_for_object - 1;
             rank >= 0 && candidate.alignment > list[rank].alignment; --rank) {
            if (rank + 1 < rule.cells_for_object) {
                list[rank + 1] = list[rank];
            }
            list[rank] = candidate;
        }
    }
};

/// For each cell of a level: which of the objects that list it it overlaps most.
struct ChooseObject : Aligner {
    Level level;

    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const auto [sample, y, x] = level.grid.place_of(row);
        const Index cell = level.number_of(y, x);
        Index chosen = -1;
        float best_iou = -1;
        for (Index object = 0; object < count_objects(sample); ++object) {
            if (!holds(area_of(scene.objects(sample)[object].box), level.centre_x(x),
                       level.centre_y(y))) {
                continue;
            }
            const Candidate* list = candidates_of(sample, object);
            for (Index rank = 0; rank < rule.cells_for_object; ++rank) {
                if (list[rank].cell == cell && list[rank].iou > best_iou) {
                    chosen = object;
                    best_iou = list[rank].iou;
                }
            }
        }
        objects[sample * scene.head.cells + cell] = static_cast<float>(chosen);
        qualities[sample * scene.head.cells + cell] = 0;
    }
};

/// For each object: the qualities of the cells that it has kept.
struct RateCells : Aligner {
    DUSKNET_PORTABLE void operator()(Index sample, Index object) const {
        if (object >= count_objects(sample)) {
            return;
        }
        const Candidate* list = candidates_of(sample, object);
        const Index first = sample * scene.head.cells;
        const auto is_kept = [&](Index rank) {
            return list[rank].cell >= 0 &&
                   objects[first + list[rank].cell] == static_cast<float>(object);
        };
        float best_alignment = 0;
        float best_iou = 0;
        for (Index rank = 0; rank < rule.cells_for_object; ++rank) {
            if (is_kept(rank)) {
                best_alignment = std::max(best_alignment, float{list[rank].alignment});
                best_iou = std::max(best_iou, float{list[rank].iou});
            }
        }
        for (Index rank = 0; rank < rule.cells_for_object; ++rank) {
            if (is_kept(rank)) {
                qualities[first + list[rank].cell] =
                    list[rank].alignment / best_alignment * best_iou;
            }
            if (kept_cells != nullptr) {
                kept_cells[list - candidates + rank] =
                    static_cast<float>(is_kept(rank) ? list[rank].cell : -1);
            }
        }
    }
};

}  // namespace

/// It has room for as many objects as cells. More could not all be found.
Index alignment_workspace_size(const AlignmentRule& rule, const AnchorFreeHead& head, Index batch) {
    return batch * head.cells * rule.cells_for_object * floats_in_candidate;
}

void assign_cells(const AlignmentRule& rule, const CellsAndObjects& scene,
                  std::span<const Level> levels, Index batch, Index most_objects,
                  const Assignment& assignment, Span workspace) {
    float least_side = INFINITY;
    for (const Level& level : levels) {
        least_side = std::min(least_side, std::max(level.cell_width, level.cell_height));
    }
    const Aligner aligner{rule,
                          scene,
                          std::min(most_objects, scene.head.cells),
                          least_side,
                          reinterpret_cast<Candidate*>(workspace.modify()),
                          assignment.objects.modify(),
                          assignment.qualities.modify(),
                          assignment.cells ? assignment.cells.modify() : nullptr};
    Device& device = workspace.device();
    for (const Level& level : levels) {
        for_each_cell(device, batch, aligner.most_objects, RankCells{aligner, level});
    }
    for (const Level& level : levels) {
        for_each_cell(device, batch * level.cells(), 1, ChooseObject{aligner, level});
    }
    for_each_cell(device, batch, aligner.most_objects, RateCells{aligner});
}

}  // namespace dusknet

#include "convert/hub/detr/query_selection.h"

#include <cmath>

#include "base/fail.h"

namespace dusknet {
namespace {

/// A square around each cell, as [cell][4]. Its side doubles from each level to the next.
Index add_cell_anchors(const TransformerModules& modules, const std::vector<Index>& levels) {
    constexpr double finest_side = 0.05;
    Draft& draft = modules.draft;
    std::vector<Index> anchors;
    for (int i = 0; const Index level : levels) {
        const std::string name = fmt::format("level{}.", i + 1);
        const Index centres = draft.named(modules.coordinates(level, {}), name + "centres");
        const Index sides =
            add_elementwise(draft, "copy", {centres},
                            {"scale=0", fmt::format("shift={}", std::ldexp(finest_side, i++))});
        const Index squares = draft.concatenation({centres, draft.named(sides, name + "sides")});
        anchors.push_back(draft.named(modules.reshape(squares, {-1, 4}), name + "anchors"));
    }
    return draft.named(add_concat(draft, anchors, -2), "anchors");
}

/// 1 for an anchor that has a value within 0.01 of 0 or 1, even if only just, and otherwise 0.
Index mark_border_anchors(Draft& draft, Index anchors) {
    Index x = add_elementwise(draft, "subtract", {anchors}, {"value=0.5"});
    x = add_reduce(draft, "max", add_elementwise(draft, "abs", {x}), -1);
    return draft.named(add_elementwise(draft, "greater", {x}, {"value=0.489999"}), "at_border");
}

}  // namespace

Index refine_boxes(Draft& draft, Index changes, Index boxes, const std::string& name) {
    const Index logits = add_elementwise(draft, "logit", {boxes}, {"value=1e-5"});
    return draft.activation(draft.named(draft.sum(changes, logits), name), Activation::logistic);
}

/// A cell at the border has features of zero, and all of its box's values are 1.
Queries select_queries(const TransformerModules& modules, const std::vector<Index>& levels,
                       Index count) {
    Draft& draft = modules.draft;
    Index anchors = add_cell_anchors(modules, levels);
    if (const Index cells = draft.dims_of(anchors)[0]; cells < count) {
        throw WrongSize(fmt::format("it picks {} of its cells, but has only {}", count, cells));
    }
    const Index at_border = mark_border_anchors(draft, anchors);
    const Index inside =
        draft.named(add_elementwise(draft, "copy", {at_border}, {"scale=-1", "shift=1"}), "inside");
    anchors = add_elementwise(draft, "maximum", {anchors, at_border});
    anchors =
        draft.named(add_elementwise(draft, "logit", {anchors}, {"value=1e-30"}), "anchor_logits");

    std::vector<Index> cells;
    cells.reserve(levels.size());
    for (const Index level : levels) {
        cells.push_back(draft.named(modules.reshape(level, {-1, draft.shape_of(level).channels}),
                                    fmt::format("level{}.cells", cells.size() + 1)));
    }
    Index x = add_elementwise(draft, "multiply", {add_concat(draft, cells, -2), inside});
    x = modules.layer_norm(modules.linear(x, "model.enc_output.0", "cells.projection"),
                           "model.enc_output.1", "cells");
    const Index scores = modules.class_scores(x, "model.enc_score_head", "cells.scores");
    const Index best =
        draft.named(add_topk(draft, add_reduce(draft, "max", scores, -1), -2, count), "best_cells");

    const auto select = [&](Index rows, const std::string& name) {
        return draft.named(add_gather(draft, rows, best, -2), "proposals." + name);
    };
    const Index best_scores = select(scores, "scores");
    const Index best_anchors = select(anchors, "anchors");
    const Index features = select(x, "features");
    x = modules.perceptron(features, "model.enc_bbox_head", "proposals.changes");
    x = draft.named(draft.sum(x, best_anchors), "proposals.boxes");
    return {features, draft.activation(x, Activation::logistic), best_scores};
}

}  // namespace dusknet

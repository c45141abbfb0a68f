#pragma once

// What a [detect] reads besides boxes and scores, if its objects have masks, keypoints or angles.

#include "compute/formulas/anchor_free_head.h"
#include "layers/capabilities.h"
#include "layers/losses/detector_losses.h"

namespace dusknet {

struct FigureBranch {
    FigureKind kind = FigureKind::none;
    std::string_view key{};            // that lists a layer for each level
    std::string_view task = "detect";  // that the network then has
    Index channels = 0;
    std::optional<Input> prototypes{};
    std::shared_ptr<const Skeleton> skeleton{};

    explicit FigureBranch(const LayerSetup& setup);

    /// The room that an object's figure takes in a batch.
    Index target_floats() const;

    std::shared_ptr<const FigureLoss> make_loss(Section& options) const;

    /// Gives a level's decoded figures, and turns its `boxes`. All are [sample][field][cell].
    onnx::Value export_level(onnx::Graph& graph, const Level& level, const onnx::Value& numbers,
                             onnx::Value& boxes) const;
};

}  // namespace dusknet

#pragma once

#include <memory>

#include "compute/formulas/anchor_free_head.h"
#include "compute/formulas/query_head.h"
#include "layers/losses/loss.h"
#include "layers/outputs/box_coder.h"

namespace dusknet {

// Each reads its own keys. `grid` is the shape of the layer's output.

/// `anchors` are those of all the network's [yolo] layers, and `mask` says which are this one's.
std::unique_ptr<Loss> make_yolo_loss(Section& options, const Shape& grid, const BoxCoder& coder,
                                     const std::vector<BoxCoder::Anchor>& anchors,
                                     const std::vector<Index>& mask);

std::unique_ptr<Loss> make_region_loss(Section& options, const Shape& grid, const BoxCoder& coder);

class FigureLoss;

std::shared_ptr<FigureLoss> make_prototype_loss(Section& options, const Shape& prototypes);
std::shared_ptr<FigureLoss> make_keypoint_loss(Section& options, const std::vector<double>& sigmas);
std::shared_ptr<FigureLoss> make_angle_loss(Section& options);

/// `input` is the network's.
std::unique_ptr<Loss> make_anchor_free_loss(Section& options, const Shape& input,
                                            const AnchorFreeHead& head, std::vector<Level> levels,
                                            std::shared_ptr<const FigureLoss> figures = nullptr);

/// A prediction is a layer of boxes and one of scores.
std::unique_ptr<Loss> make_set_prediction_loss(Section& options, const QueryHead& head,
                                               Index predictions);

}  // namespace dusknet

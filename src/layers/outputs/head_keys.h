#pragma once

// What the heads share whose targets lie on the image.

#include "layers/layer.h"

namespace dusknet {

inline TargetSpec box_targets(const Shape& output, Index classes) {
    return {.kind = TargetKind::boxes,
            .shape = output,
            .classes = classes,
            .are_on_image = true,
            .class_noun = "class",
            .task = "detect"};
}

/// It has no loss or sources yet.
Objective head_objective(const LayerSetup& setup, const Shape& output, const BoxCoder& coder);

/// Settles the keys of [net] for targets that move with the pixels.
void adapt_to_scenes(Section& net, SceneAugmentation scene, DataSpec& spec);

SceneAugmentation read_jitter_and_resize(Section& options);

/// For a detector.
void read_scene_augmentation(Section& options, Objective& objective);

/// A head's backward(). Its loss reads its inputs, so that is reached only if a later layer reads
/// the boxes.
[[noreturn]] void refuse_to_train_through(const Layer& head);

OverlapMeasure read_overlap_measure(Section& options);

}  // namespace dusknet

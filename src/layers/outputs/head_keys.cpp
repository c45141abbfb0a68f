#include "layers/outputs/head_keys.h"

#include "base/fail.h"

namespace dusknet {

void adapt_to_scenes(Section& net, SceneAugmentation scene, DataSpec& spec) {
    if (spec.input.resize == Resize::crop && !net.has("resize")) {
        spec.input.resize = Resize::stretch;
    }

    // Only classifiers have these.
    if (spec.input.crop.fraction != 1) {
        net.reject("crop_fraction", "this network must see all of its image; remove the key");
    }
    spec.input.crop = {};
    net.refuse_in_training({"cutmix"});
    net.skip_in_training(
        {"min_crop", "max_crop", "min_area", "shift", "cutout", "label_smooth_eps"});
    net.skip_in_training({"aspect"}, "1");

    const Section::TrainingKeys only_for_training(net);
    scene.mosaic = net.flag("mosaic");
    scene.close_mosaic = net.real("close_mosaic", 0, {0, 1});
    if (!net.has("resize_step")) {  // even a small input must suit the coarsest cells
        spec.augmentation.size_step = Augmentation{}.size_step;
    }
    spec.augmentation.geometry = scene;
}

/// A box that is turned no longer fits its object, unless that has a figure to go by.
static void adapt_to_boxes(Section& net, SceneAugmentation scene, DataSpec& spec) {
    if (spec.targets.figure_floats > 0) {
        scene.angle = spec.augmentation.whole().angle;
    } else {
        net.skip_in_training({"angle"});
    }
    adapt_to_scenes(net, scene, spec);
}

SceneAugmentation read_jitter_and_resize(Section& options) {
    return {.jitter = options.real("jitter", 0, {0, 0.5}),
            .resize = options.real("resize", 1, {0.1, 10})};
}

Objective head_objective(const LayerSetup& setup, const Shape& output, const BoxCoder& coder) {
    const auto clashes = [&](const auto& layer) {
        return layer->box_coder && (coder.decoded_in || layer->box_coder->decoded_in);
    };
    if (std::ranges::any_of(setup.earlier, clashes)) {
        const auto is_set = [](const auto& layer) {
            return layer->box_coder && layer->box_coder->set_size;
        };
        setup.options.reject(coder.set_size || std::ranges::any_of(setup.earlier, is_set)
                                 ? "[detr] must be the only head; list all predictions in it"
                                 : "[detect] must be the only head; list all levels in it");
    }
    Objective objective{.targets = box_targets(output, coder.fields.classes), .is_head = true};
    if (!coder.anchors.empty()) {
        objective.class_channels = {std::ssize(coder.anchors), BoxFields::first_class, "classes"};
    }
    objective.adapt_data = [](Section& net, DataSpec& spec) {
        adapt_to_boxes(net, {}, spec);
    };
    return objective;
}

void read_scene_augmentation(Section& options, Objective& objective) {
    constexpr float usual_size_factor = 1.4F;
    const float random = options.real("random", 0, {0, 4});
    const float size_factor = random == 0 ? 1 : std::max(random, 1 / random);
    SceneAugmentation scene = read_jitter_and_resize(options);
    scene.size_factor = random == 1 ? usual_size_factor : size_factor;
    objective.adapt_data = [scene](Section& net, DataSpec& spec) {
        adapt_to_boxes(net, scene, spec);
    };
}

void refuse_to_train_through(const Layer& head) {
    fail("layer {} [{}] cannot be trained, because a later layer reads its output", head.index,
         head.type);
}

OverlapMeasure read_overlap_measure(Section& options) {
    constexpr float usual_exponent = 0.6F;
    const auto chosen = options.real("beta_nms", usual_exponent, at_least_zero);
    return options.choice<OverlapMeasure>(
        "nms_kind", {}, {{"default", {}}, {"greedynms", {usual_exponent}}, {"diounms", {chosen}}});
}

}  // namespace dusknet

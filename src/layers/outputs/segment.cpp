// [segment], the head of a network that gives each pixel a class.

#include "base/text.h"
#include "compute/ops/axpby.h"
#include "image/mask.h"
#include "layers/capabilities.h"
#include "layers/losses/class_losses.h"
#include "layers/outputs/head_keys.h"

namespace dusknet {
namespace {

/// Passes on its input, which is a grid of any size over the image, with a logit for each class.
struct Segment final : Layer, Exportable {
    explicit Segment(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        is_identity = true;
        if (std::ranges::count(setup.earlier, "segment", &Layer::type) > 0) {
            options.reject("a network may have only one [segment]");
        }
        if (shape.channels < 2 || shape.channels > Mask::ignored) {
            options.reject("the layer before it needs a channel for each class, from 2 to 255");
        }
        const Section::TrainingKeys only_for_training(options);
        const float dice_weight = options.real("dice_weight", 1, at_least_zero);
        objective = Objective::of(make_mask_loss(shape, dice_weight), inputs[0].layer, shape);
        objective->is_head = true;
        objective->adapt_data = std::bind_front(adapt_to_masks, read_jitter_and_resize(options));
        TargetSpec& targets = objective->targets;
        targets.task = "segment";
        targets.classes = shape.channels;
        targets.class_noun = "class";
        targets.is_per_pixel = targets.are_on_image = true;
    }

    static void adapt_to_masks(SceneAugmentation scene, Section& net, DataSpec& spec) {
        if (spec.input.is_proportional) {
            net.reject("resize", "[segment] needs an input of one size; set resize=stretch");
        }
        if (spec.input.resize == Resize::crop && net.has("resize")) {
            net.reject("resize", "[segment] must see all of its image; set resize=stretch");
        }
        net.refuse_in_training({"mixup"});  // masks cannot be blended
        scene.angle = spec.augmentation.whole().angle;
        adapt_to_scenes(net, scene, spec);
    }

    void forward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& /*graph*/, const onnx::Values& from) const override {
        return from[0];
    }

    std::string summary() const override {
        return count_of(shape.channels, "class");
    }
};

}  // namespace

std::unique_ptr<Layer> make_segment(const LayerSetup& setup) {
    return std::make_unique<Segment>(setup);
}

}  // namespace dusknet

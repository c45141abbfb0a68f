// The losses of [yolo] and [region].

#include <fmt/format.h>

#include "spec/box_targets.h"
#include "support/testing.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

const std::string yolo = "[yolo] classes=2 num=2 anchors=8,10,30,30 mask=0 ";
const std::vector<LabelledBox> two_objects{{0, {0.53F, 0.47F, 0.3F, 0.22F}},
                                           {1, {0.2F, 0.8F, 0.16F, 0.36F}}};

/// A head on a grid of 4x4, whose outputs in every cell are its seven biases.
struct BiasesOnly {
    Floats biases{0.3F, -0.2F, 0.1F, -0.15F, -1, 0.5F, -0.4F};
    Floats changes{};
    Floats losses{};  // the sum, and then the parts

    void take_step(const std::string& head, const std::vector<LabelledBox>& objects, Device& device,
                   Index step = 1) {
        Model model = model_of(
            fmt::format("[net] width=32 height=32 channels=3 batch=2 learning_rate=1 decay=0 "
                        "[convolutional] filters=7 size=8 stride=8 activation={} {}",
                        mentions(head, {"new_coords"}) ? "logistic" : "linear", head),
            device);
        Floats values = biases;
        values.resize(count_parameters(model.architecture().layers));
        set_parameters(model, values);
        Plan plan(model, training_plan(model));
        const TargetSpec form{.kind = TargetKind::boxes, .most_boxes = std::ssize(objects)};
        Trainer trainer(plan, {.targets = form});
        const HostBatch batch = trainer.next_batch();
        std::fill_n(batch.inputs, 2 * model.architecture().input_shape().size(), 0.0F);
        BoxTargets::store(objects, batch.targets);
        BoxTargets::store(objects, batch.targets + form.floats());
        trainer.start_step(step, 2);
        losses = {trainer.finish_step()};
        losses.insert(losses.end(), trainer.loss_parts().begin(), trainer.loss_parts().end());
        changes = parameter_values(model);
        changes.resize(biases.size());
        std::transform(changes.begin(), changes.end(), biases.begin(), changes.begin(),
                       std::minus());
    }
};

TEST(DetectorLoss, AStepChangesTheBiasesAsDarknetDoes) {
    // From `detector train` in AlexeyAB's Darknet 59596d7, on a black image.
    const std::vector<std::pair<std::string, Doubles>> cases{
        {yolo + "iou_loss=mse",
         {-0.33058, 0.25903, -0.67642, 0.13314, -2.30306, -0.24492, 0.19738}},
        {yolo + "iou_loss=iou",
         {-1.06433, -0.53080, -1.75285, 0.44724, -2.30306, -0.24492, 0.19738}},
        {yolo + "iou_loss=giou",
         {-1.87427, -0.29962, -2.09684, 1.59047, -2.30306, -0.24492, 0.19738}},
        {yolo + "iou_loss=diou",
         {-1.45566, -0.32051, -1.58474, 0.55166, -2.30306, -0.24492, 0.19738}},
        {yolo + "iou_loss=ciou",
         {-1.45566, -0.32051, -1.59102, 0.55669, -2.30306, -0.24492, 0.19738}},
        {yolo + "new_coords=1 scale_x_y=2",
         {-0.13372, 0.09998, -0.03718, 0.01131, -0.45281, -0.05756, 0.04742}},
        {yolo + "new_coords=1 scale_x_y=2 iou_loss=ciou max_delta=2 objectness_smooth=1 "
                "ignore_thresh=0.3",
         {-0.36069, -0.02751, -0.38226, 0.12066, -0.75298, -0.05756, 0.04742}},
        {yolo + "focal_loss=1 truth_thresh=0.3",
         {-0.00198, -0.10541, -1.47225, 0.55780, -2.30306, -0.17913, 0.52538}},
        {yolo + "label_smooth_eps=0.2 counters_per_class=9,3 cls_normalizer=0.5",
         {0.32661, -0.46985, -2.26809, 0.98245, -0.84095, -0.38369, 0.44672}},
        {"[region] classes=2 num=1 anchors=1,1.25 softmax=1 rescore=1 object_scale=5",
         {-0.05850, 0.04620, -0.47797, 0.11152, -0.63446, -0.42190, 0.42190}},
    };
    on_every_device([&](Device& device) {
        for (const auto& [head, expected] : cases) {
            BiasesOnly step;
            step.take_step(head, two_objects, device);
            // The values have five decimals, and the largest of each case is above 0.4.
            EXPECT_TRUE(all_close(step.changes, expected, 2e-5)) << head;
        }
    });
}

TEST(DetectorLoss, AnImageWithoutObjectsLowersOnlyObjectness) {
    BiasesOnly step;
    step.take_step(yolo, {}, host());
    const double objectness = 1 / (1 + std::exp(1.0));
    EXPECT_TRUE(all_close(step.changes, Doubles{0, 0, 0, 0, -16 * objectness, 0, 0}, 1e-6));
    const double loss = 2 * 16 * objectness * objectness;
    EXPECT_TRUE(all_close(step.losses, Doubles{loss, 0, loss, 0}, 1e-6));
}

TEST(DetectorLoss, ThePartsAddUpToTheLoss) {
    BiasesOnly step;
    step.take_step(yolo + "iou_loss=ciou", two_objects, host());
    EXPECT_GT(*std::min_element(step.losses.begin(), step.losses.end()), 0);
    EXPECT_FLOAT_EQ(step.losses[0], step.losses[1] + step.losses[2] + step.losses[3]);
}

TEST(DetectorLoss, EveryBoxCountsWhateverMaxSays) {
    BiasesOnly one;
    one.take_step(yolo + "max=1", {two_objects[0]}, host());
    BiasesOnly many;
    many.take_step(yolo + "max=1", std::vector(512, two_objects[0]), host());
    EXPECT_NEAR(many.changes[0] / one.changes[0], 512, 0.01);
}

TEST(DetectorLoss, RegionDrawsBoxesToTheirAnchorsOnlyEarlyInARun) {
    for (const auto& [step, expected] : {std::pair{6399, -16 * 0.01 * 0.1}, {6400, 0.0}}) {
        BiasesOnly region;
        region.take_step("[region] classes=2 num=1 anchors=1,1", {}, host(), step);
        EXPECT_NEAR(region.changes[BoxFields::size], expected, 1e-6);
    }
}

TEST(DetectorLoss, AnInfiniteOutputIsNotHiddenByItsLogistic) {
    BiasesOnly step;
    step.biases[BoxFields::first_class] = INFINITY;
    step.take_step(yolo, {}, host());
    EXPECT_TRUE(std::isnan(step.losses[0]));
}

TEST(DetectorLoss, AFaultInItsKeysStopsOnlyTraining) {
    for (const char* key : {"iou_loss=cious", "ignore_thresh=0,7", "counters_per_class=1,2,3",
                            "jitter=0.9", "map=classes.map"}) {
        const Architecture network = architecture_of(
            "[net] width=32 height=32 channels=3 [convolutional] filters=7 " + yolo + key);
        EXPECT_TRUE(network.warnings.empty());
        EXPECT_TRUE(mentions(error_of([&] { network.require_trainable(); }), {"test.cfg:", key}));
    }
}

}  // namespace
}  // namespace dusknet

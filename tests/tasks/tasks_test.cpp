#include <set>

#include "support/testing.h"
#include "tasks/task.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

const std::string three_outputs = "[net] inputs=2 [connected] output=3 activation=linear ";
const std::string one_box =
    "[net] width=1 height=1 channels=6 mosaic=1 angle=9 [yolo] anchors=1,1 classes=1";

/// The JSON of what the cfg's task makes of these outputs.
std::string decoded(const std::string& cfg, const Floats& outputs,
                    std::optional<Shape> image = {}) {
    const Model model = model_of(cfg);
    const float* values = outputs.data();
    const SharedResult result =
        task_of(model).decode({model, model.architecture(), {&values, 1}, image}, {.top = 1});
    if (!result) {
        return "nothing";
    }
    Json object = Json::object({});
    result->add_to(object, Legend(model));
    return object.text();
}

TEST(Tasks, EachDecodesItsOwnResult) {
    const auto same = [](const char* json) {
        return Json::parse(json).text();
    };
    EXPECT_EQ(decoded(three_outputs + "[softmax]", {0.25, 0.5, 0.25}),
              same(R"({"predictions": [{"class": 1, "name": "1", "probability": 0.5}]})"));
    EXPECT_EQ(decoded("[net] inputs=2 [connected] output=1 [cost]", {2.5}),
              same(R"({"value": 2.5})"));
    EXPECT_EQ(decoded(one_box, {0, 0, 0, 0, 0, 0}, Shape{3, 8, 8}), same(R"({"detections": []})"));
    EXPECT_EQ(decoded(three_outputs + "[softmax]", {0, NAN, 0}), "nothing");
}

TEST(Tasks, TheOutputLayerChoosesBothHalves) {
    const std::vector<std::string> cfgs{three_outputs + "[softmax]", three_outputs + "[cost]",
                                        one_box, "[net] inputs=256 time_steps=2 [softmax]"};
    std::set<const Task*> tasks;
    std::set<const TaskTraining*> trainings;
    for (const std::string& cfg : cfgs) {
        tasks.insert(&task_of(architecture_of(cfg).data));
        trainings.insert(&training_of(architecture_of(cfg).data));
    }
    EXPECT_EQ(tasks.size(), cfgs.size());
    EXPECT_EQ(trainings.size(), cfgs.size());
    EXPECT_EQ(&task_of(architecture_of(cfgs[0] + " [cost]").data),
              &task_of(architecture_of(cfgs[0]).data));
}

TEST(Tasks, ADetectorKeepsOnlyTheAugmentationOfScenes) {
    const Augmentation augmentation = architecture_of(one_box).data.augmentation;
    EXPECT_TRUE(augmentation.scene().mosaic);
    EXPECT_EQ(augmentation.whole().angle, 0);
}

}  // namespace

}  // namespace dusknet

#include "base/files.h"
#include "jobs/model_source.h"
#include "network/open_model.h"
#include "support/box_sets.h"
#include "support/steps.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

std::vector<std::string> cfgs_in(const std::string& folder) {
    std::vector<std::string> paths = list_files(folder);
    std::erase_if(paths, [](const std::string& path) { return !path.ends_with(".cfg"); });
    return paths;
}

TEST(BundledCfgs, ReadWithoutWarnings) {
    for (const char* folder : {"cfg", "bench/cfg"}) {
        ASSERT_GE(cfgs_in(folder).size(), 6);
        for (const std::string& path : cfgs_in(folder)) {
            const Architecture read(read_cfg(path));
            EXPECT_TRUE(read.warnings.empty()) << path;
            EXPECT_EQ(error_of([&] { read.require_trainable(); }), "no error");
        }
    }
}

TEST(BundledCfgs, EachTakesATrainingStep) {
    for (const std::string& path : cfgs_in("cfg")) {
        Cfg cfg = read_cfg(path);
        for (const char* key : {"batch=2", "subdivisions=1", "burn_in=0", "max_batches=100",
                                "freeze=0", "freeze_normalization=0"}) {
            cfg.set(key);
        }
        if (Architecture(cfg).input_shape().width > 64) {
            cfg.set("width=64");  // the same layers, for a twelfth of the work
            cfg.set("height=64");
        }
        Model model(cfg);
        size_input_by_data(model);
        TrainingRig rig{std::move(model)};
        const std::vector<Parameter*> all = list_parameters(rig.plan.layers());
        const Span first = (*std::ranges::find_if(all, &Parameter::learns))->values;
        const float before = *first.read();
        EXPECT_TRUE(std::isfinite(rig.take_steps(1)[0])) << path;
        EXPECT_NE(*first.read(), before) << path;
    }
}

using DigitScenes = BoxSetTest;

TEST_F(DigitScenes, LoadWithoutWarnings) {
    const DataSet data = load_data_set("data/digit-scenes", spec, options);
    EXPECT_EQ(data.train->size(), 200);
    EXPECT_EQ(data.valid->size(), 50);
    EXPECT_EQ(data.names.names, (std::vector<std::string>{"zero", "one", "eight"}));
    EXPECT_EQ(warnings, "");
}

TEST(BundledCfgs, ResidualNetworksHaveTheirDepth) {
    for (const Index depth : {34, 50, 152}) {
        const Architecture network(read_cfg("cfg/msr_" + std::to_string(depth) + ".cfg"));
        const auto has_weights = [](const auto& layer) {
            return !layer->parameters().empty();
        };
        EXPECT_EQ(std::count_if(network.layers.begin(), network.layers.end(), has_weights), depth);
        EXPECT_EQ(network.classes(), 1000);
    }
}

}  // namespace
}  // namespace dusknet

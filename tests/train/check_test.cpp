// `net check`, which compares a device with the plain path.

#include "base/json.h"
#include "compute/cpu/instruction_set.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/simulated_gpu.h"
#include "train/check/device_check.h"

namespace dusknet {
namespace {

const std::string checked_network =
    "[net] width=10 height=10 channels=3 batch=6 learning_rate=0.05 "
    "[convolutional] filters=8 size=3 pad=1 batch_normalize=1 activation=relu "
    "[convolutional] filters=8 size=3 pad=1 batch_normalize=1 activation=relu "
    "[shortcut] from=0 activation=leaky [maxpool] size=2 stride=2 "
    "[convolutional] filters=8 groups=8 size=3 stride=2 activation=relu6 [dropout] [avgpool] "
    "[connected] output=12 batch_normalize=1 activation=relu "
    "[connected] output=3 activation=linear [softmax]";

Model model_to_check(Device& device, const std::string& precision) {
    Cfg cfg = cfg_of(checked_network);
    cfg.set("precision=" + precision);
    Model model(cfg, {&device});
    initialize_weights(model, default_seed);
    return model;
}

/// "layer:stage" for each that disagrees.
std::string mismatches(const DeviceCheck& check) {
    std::string list;
    for (const CheckedLayer& layer : check.layers) {
        for (const auto& [stage, error] : layer.comparison.errors) {
            if (!layer.agrees_in(stage)) {
                list += std::to_string(layer.index) + ":" + "ifbu"[static_cast<int>(stage)] + " ";
            }
        }
    }
    return list;
}

TEST(Check, EveryDeviceAgreesWithThePlainPathInEachPrecision) {
    on_every_device([](Device& device) {
        for (const char* precision : {"fp32", "tf32", "bf16"}) {
            Model model = model_to_check(device, precision);
            const DeviceCheck check = check_device(model);
            EXPECT_EQ(mismatches(check), "") << precision;
            EXPECT_TRUE(check.agrees());
            EXPECT_EQ(check.layers.front().comparison.errors.size(), stage_count);
        }
    });
}

TEST(Check, BlamesTheFaultyLayersAndStagesAlone) {
    for (const char* precision : {"fp32", "bf16"}) {
        for (const auto& [pass, blamed] : {std::pair{ConvolutionPass::forward, "0:i 0:f 1:i 1:f "},
                                           {ConvolutionPass::backward_data, "1:b "},
                                           {ConvolutionPass::backward_filter, "0:b 1:b "}}) {
            SimulatedGpu gpu;
            Model model = model_to_check(gpu, precision);
            const Plan tries_cudnn_while_it_is_sound(model, {Mode::training, 6});
            gpu.library.spoiled_pass = pass;
            const DeviceCheck check = check_device(model);
            EXPECT_EQ(mismatches(check), blamed) << precision;
            EXPECT_FALSE(check.agrees());
        }
    }
}

TEST(Check, FindsProductsThatRoundThoughFloat32WasAskedFor) {
    SimulatedGpu gpu;
    gpu.forced_precision = Precision::bf16;
    Model model = model_to_check(gpu, "fp32");
    EXPECT_TRUE(mentions(mismatches(check_device(model)), {"7:i 7:f 7:b 8:i 8:f 8:b"}));
}

TEST(Check, TheCommandPrintsEachLayer) {
    const Scratch scratch;
    const std::string cfg = scratch.write_cfg("a.cfg", checked_network);
    const Outcome table = run_net({"check", cfg});
    EXPECT_EQ(table.status, 0);
    EXPECT_TRUE(mentions(table.out,
                         {"inference", "update", "maxpool", "loss", "at batch 6", "agrees with"}));

    const Json json =
        Json::parse(run_shell(net_command({"check", cfg, "--json", "--batch", "5"}, "cpu")).out);
    EXPECT_EQ(json.field("agrees").as_word(), "true");
    EXPECT_EQ(json.field("batch").as_number(), 5);
    const Json first = json.field("layers").items().front();
    EXPECT_GT(first.field("errors").field("backward").as_number(), 0);
    EXPECT_GT(first.field("ms").field("forward").as_number(), 0);

    const Outcome untrainable =
        run_net({"check", scratch.write_cfg("b.cfg", "[net] inputs=4 [connected]")});
    EXPECT_TRUE(mentions(untrainable.out, {"agrees", "cannot be trained"}));
    EXPECT_TRUE(
        fails_with(run_net({"check", cfg, "--set", "learning_rate=1e30", "--set", "decay=1e30"}), 1,
                   {"plain path", "learning_rate"}));
}

TEST(Check, TheCpusBf16AgreesWithThePlainPath) {
    if (!cpu::has_bf16()) {
        GTEST_SKIP() << "needs a CPU with AVX512-BF16";
    }
    const Outcome outcome = run_shell(
        net_program() + " check cfg/cifar10.cfg --batch 2 --device cpu --set precision=bf16");
    EXPECT_EQ(outcome.status, 0) << outcome.out;
    EXPECT_EQ(outcome.err, "");
    EXPECT_TRUE(mentions(outcome.out, {"In bf16", " bf16  "}));
}

TEST(Check, ACpuSaysThatItHasNoBf16) {
    const Outcome outcome = run_shell(
        "DUSKNET_ISA=" + std::string(cpu::instruction_sets().back()) + " " + net_program() +
        " check cfg/mnist-mlp.cfg --batch 2 --device cpu --set precision=bf16");
    EXPECT_TRUE(mentions(outcome.err, {"warning", "bf16", "float32"}));
    EXPECT_TRUE(mentions(outcome.out, {"In fp32"}));
}

}  // namespace
}  // namespace dusknet

#include <fmt/format.h>

#include "base/files.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

const std::string net = "[net] width=8 height=6 channels=4 ";

std::string cfg_error(const std::string& words) {
    return error_of([&] { Architecture(cfg_of(words)); });
}

Architecture architecture_from_text(const std::string& text) {
    const Scratch scratch;
    return Architecture(read_cfg(scratch.write("a.cfg", text)));
}

TEST(Cfg, TextAsPeopleSaveItReadsTheSame) {
    for (const std::string text : {
             "[net]\ninputs=3\nsteps=1,2\n[connected]\noutput=5\nactivation=leaky\n",
             "\xef\xbb\xbf[net]\r\ninputs=3\r\nsteps=1,2\r\n\r\n[connected]\r\noutput="
             "5\r\nactivation=leaky",
             "[net]\rinputs=3\rsteps=1,2,\r[connected]\routput=5\ractivation=leaky\r",
             " [ Network ] # a\n\tInputs = +3 \nsteps = 1 , 2 ; a, b\n; b\n[CONN]\noutput=5 # was "
             "16\nActivation = Leaky#x",
         }) {
        const Architecture read = architecture_from_text(text);
        EXPECT_EQ(read.input_shape(), (Shape{3, 1, 1}));
        EXPECT_EQ(read.options.rate.steps, (std::vector<Index>{1, 2}));
        EXPECT_EQ(read.output_shape(), (Shape{5, 1, 1}));
        EXPECT_EQ(read.layers[0]->summary(), "leaky");
        EXPECT_TRUE(read.warnings.empty());
    }
}

TEST(Cfg, PathsAreKeptAsWrittenAndStartAtTheCfg) {
    Cfg cfg = parse_cfg({"[net]", "inputs=1", "data = Año #2/\"x\"; y ", "names=a.names", "[cost]"},
                        "in/a.cfg");
    cfg.set("names=mine.names");
    const Architecture read(cfg);
    EXPECT_EQ(read.data.data_path, "in/Año #2/\"x\"; y");
    EXPECT_EQ(read.data.names_path, "mine.names");
}

TEST(Cfg, BadValuesNameTheLineTheValueAndWhatIsAccepted) {
    EXPECT_TRUE(mentions(cfg_error(net + "[convolutional] filters=32x"),
                         {"test.cfg:6", "[convolutional] filters=32x", "whole number from 1"}));
    EXPECT_TRUE(
        mentions(cfg_error(net + "learning_rate=0,01 [cost]"), {"test.cfg:5", "0,01", "0.01"}));
    for (const std::string value :
         {"stride=0", "filters=-1", "filters=", "size=2.5", "pad=yes", "groups=3"}) {
        EXPECT_TRUE(mentions(cfg_error(fmt::format("{}[convolutional] {}", net, value)),
                             {"test.cfg:6", value}));
    }
    for (const std::string value : {"batch=1e99", "momentum=nan", "steps=1,,2", "inputs=7"}) {
        EXPECT_TRUE(mentions(cfg_error(net + value + " [cost]"), {"test.cfg:5", value}));
    }
    EXPECT_TRUE(mentions(cfg_error(net + "[connected] output=5\xc2\xa0"), {"5\\xc2\\xa0"}));
}

TEST(Cfg, UnsuitableTrainingValuesStopOnlyTraining) {
    const auto obstacles = [](const std::string& keys) {
        const Architecture runs(cfg_of(fmt::format("{}{} [connected] [cost]", net, keys)));
        return error_of([&] { runs.require_trainable(); });
    };
    EXPECT_TRUE(mentions(obstacles("decay=1e99"), {"test.cfg:5", "decay=1e99"}));
    EXPECT_TRUE(mentions(obstacles("policy=steps steps=1,2 scales=.1"), {"2 steps and 1 scales"}));
    EXPECT_EQ(obstacles("policy=steps steps=4800.0 scales=.1"), "no error");
}

TEST(Cfg, LayersCanBeReferredToByName) {
    const Architecture read(cfg_of(net +
                                   "[conv] filters=4 name=Stem.1 [conv] filters=4 name=b "
                                   "[shortcut] from=stem.1 [route] layers=B,-1,0 [sam] from=3"));
    EXPECT_EQ(read.layers[2]->list_inputs(0), "from 1 0");
    EXPECT_EQ(read.layers[3]->list_inputs(0), "from 1 2 0");
    EXPECT_TRUE(read.warnings.empty());
}

TEST(Cfg, BadNamesOfLayersAreExplained) {
    const std::string stem = net + "[conv] name=stem ";
    EXPECT_TRUE(mentions(cfg_error(stem + "[route] layers=stme"),
                         {"no layer is named", "Did you mean stem?"}));
    EXPECT_TRUE(mentions(cfg_error(stem + "[conv] name=Stem"), {"name=Stem", "layer 0 already"}));
    EXPECT_TRUE(
        mentions(cfg_error(stem + "[shortcut] from=b [conv] name=b"), {"earlier", "b is layer 2"}));
    EXPECT_TRUE(mentions(cfg_error(stem + "[sam] from=stem,stem"), {"one layer"}));
    for (const std::string name : {"name=7", "name=-1", "name=1e3", "name=", "name=a,b"}) {
        EXPECT_TRUE(
            mentions(cfg_error(fmt::format("{}[conv] {}", stem, name)), {name, "not a number"}));
    }
}

TEST(Cfg, MisspeltNamesGetASuggestion) {
    EXPECT_TRUE(mentions(cfg_error(net + "[connected] activation=silu"), {"swish"}));
    EXPECT_TRUE(
        mentions(cfg_error(net + "[convolutinal]"), {"test.cfg:5", "Did you mean convolutional?"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[connected] activation=leeky"),
                         {"leeky", "Did you mean leaky?"}));
    EXPECT_TRUE(mentions(cfg_error(net + "policy=polly [cost]"), {"Did you mean poly?"}));
    EXPECT_TRUE(mentions(cfg_error(net + "policy=cosin [cost]"), {"Did you mean cosine?"}));
    EXPECT_TRUE(
        mentions(cfg_error("[net] widht=8 height=6 channels=1 [cost]"), {"Did you mean width?"}));
}

TEST(Cfg, UnknownAndRepeatedKeysWarn) {
    const Architecture read(cfg_of(net + "[convolutional] fliters=32 size=3 size=5"));
    ASSERT_EQ(read.warnings.size(), 2);
    EXPECT_TRUE(mentions(read.warnings[0], {"test.cfg:8", "size is set twice"}));
    EXPECT_TRUE(mentions(read.warnings[1], {"test.cfg:6", "fliters", "Did you mean filters?"}));
    EXPECT_EQ(read.output_shape(), (Shape{1, 4, 6}));
}

TEST(Cfg, WhatWeLackIsRefusedByName) {
    EXPECT_TRUE(mentions(cfg_error(net + "[convolutional] xnor=1"), {"xnor=1", "not supported"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[reorg] extra=1"), {"extra=1", "not supported"}));
    EXPECT_TRUE(
        mentions(cfg_error(net + "[region] tree=9k.tree"), {"tree=9k.tree", "not supported"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[region] coords=5"), {"coords=5", "not supported"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[crnn]"), {"[crnn]", "not supported"}));
    EXPECT_EQ(cfg_error(net + "[convolutional] xnor=0"), "no error");
}

TEST(Cfg, KeysThatOnlyAffectTrainingStopOnlyTraining) {
    const Architecture read(cfg_of(net + "max_batches=1 mosaic=1 hue=0.0 [connected] [cost]"));
    EXPECT_TRUE(read.warnings.empty());
    EXPECT_EQ(read.training_obstacles.size(), 1);
    EXPECT_TRUE(mentions(error_of([&] { read.require_trainable(); }),
                         {"test.cfg:6", "mosaic=1", "not supported"}));
}

TEST(Cfg, TrainingNeedsALossAndParameters) {
    const auto obstacle = [](const std::string& words) {
        return error_of([&] { Architecture(cfg_of(net + words)).require_trainable(); });
    };
    EXPECT_TRUE(mentions(obstacle("[connected]"), {"no loss", "[softmax]"}));
    EXPECT_TRUE(mentions(obstacle("[softmax]"), {"nothing to learn"}));
    EXPECT_TRUE(mentions(obstacle("[connected] frozen=1 [softmax]"), {"nothing to learn"}));
}

TEST(Cfg, LayersThatDoNotFitNameBothShapes) {
    EXPECT_TRUE(mentions(cfg_error(net + "[convolutional] size=7"), {"7x7", "4x6x8", "at most 6"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[maxpool] size=7 padding=0"), {"7x7", "4x6x8"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[dropout] [maxpool] stride=2 [route] layers=0,1"),
                         {"4x6x8", "4x3x4"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[dropout] [maxpool] stride_x=2 [shortcut] from=0"),
                         {"4x6x8", "4x6x4"}));
    EXPECT_TRUE(
        mentions(cfg_error(net + "[dropout] [shortcut] from=1"), {"from=1", "layers 0 to 0"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[dropout] [route] layers=-2"), {"layers=-2"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[dropout] [route]"), {"layers"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[dropout] [avgpool] [sam] from=0"), {"4x6x8", "4x1x1"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[reorg] stride=4"), {"stride=4", "4x6x8"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[crop] crop_height=7"), {"crop_height=7", "1 to 6"}));
}

TEST(Cfg, HeadsThatDoNotFitNameTheValueThatWould) {
    const std::string head = " [yolo] classes=2 num=3 mask=0,1 anchors=1,2,3,4,5,6";
    EXPECT_TRUE(mentions(cfg_error(net + "[convolutional] filters=255" + head),
                         {"test.cfg:7", "filters=14", "255x6x8"}));
    const std::string fitting = net + "[convolutional] filters=14";
    EXPECT_TRUE(mentions(cfg_error(fitting + head + " [yolo] classes=9 anchors=1,2"),
                         {"classes=9", "layer 1 has classes=2"}));
    EXPECT_TRUE(mentions(cfg_error(fitting + " [yolo] num=2 mask=1,2"), {"mask=1,2", "0 to 1"}));
    EXPECT_TRUE(mentions(cfg_error(fitting + " [yolo] num=2 anchors=1,2,3"), {"needs 4 numbers"}));
    EXPECT_TRUE(
        mentions(cfg_error(fitting + head + " nms_kind=diou_nms"), {"Did you mean diounms?"}));
}

TEST(Cfg, DetectorsStretchUnlessToldOtherwise) {
    const auto rule = [](const std::string& keys) {
        return Architecture(cfg_of(net + keys + " [convolutional] filters=25 [yolo] anchors=1,2"))
            .data.input.resize;
    };
    EXPECT_EQ(rule(""), Resize::stretch);
    EXPECT_EQ(rule("letter_box=1"), Resize::letterbox);
    EXPECT_EQ(rule("resize=crop"), Resize::crop);
}

TEST(Cfg, BadStructure) {
    EXPECT_TRUE(mentions(cfg_error("width=8 [net] [cost]"), {"test.cfg:1", "begins with [net]"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[connected"), {"test.cfg:5", "[connected"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[connected] output:3"), {"test.cfg:6", "key=value"}));
    EXPECT_TRUE(mentions(cfg_error(net + "[cost] [net]"), {"only one [net]"}));
    EXPECT_TRUE(mentions(cfg_error(net), {"no layers"}));
    EXPECT_TRUE(mentions(cfg_error("[net] width=8 [cost]"), {"height=0"}));
}

TEST(Cfg, OtherKindsOfFileAreNamed) {
    EXPECT_TRUE(mentions(error_of([] { read_cfg("tests/fixtures/format-0.2.weights"); }),
                         {"a weights file"}));
    EXPECT_TRUE(mentions(error_of([] { read_cfg("tests"); }), {"cannot read tests"}));
}

TEST(Cfg, Limits) {
    std::string layers;
    for (int i = 0; i < 10'000; ++i) {
        layers += " [dropout]";
    }
    Model model = model_of(net + layers);
    EXPECT_EQ(Plan(model, {}).layers().size(), 10'000);
    EXPECT_TRUE(mentions(cfg_error(net + layers + " [cost]"), {"more than 10000 layers"}));
    EXPECT_TRUE(
        mentions(error_of([] { architecture_from_text(std::string(17 << 20, '#')); }), {"16 MB"}));
    EXPECT_TRUE(mentions(
        cfg_error("[net] width=999999999 height=999999999 channels=999999999 [cost]"), {"limit"}));
}

}  // namespace
}  // namespace dusknet

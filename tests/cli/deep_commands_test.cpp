// The range of deep images must stay with a model, through every command and the C API.

#include <fmt/format.h>

#include "base/files.h"
#include "include/dusknet.h"
#include "network/weights.h"
#include "support/deep_files.h"

namespace dusknet {
namespace {

struct Thermal : testing::Test {
    Scratch scratch;
    const std::string cfg = scratch.write_cfg(
        "heat.cfg",
        "[net] width=16 height=16 channels=1 batch=8 epochs=12 adam=1 learning_rate=0.03 flip=1 "
        "[conv] filters=4 size=3 stride=2 activation=relu [avgpool] "
        "[connected] output=2 activation=linear [softmax]");
    const std::string weights = scratch.path("out/heat_final.weights");
    const std::string set = scratch.path("set");

    Thermal() {
        for (Index i = 0; i < 48; ++i) {
            DeepImage image = thermal_image(7500, i % 2 == 1 ? 90 : 0, i);
            image.levels[3] = 0;  // a dead pixel, and a hot one
            image.levels[250] = 65'535;
            scratch.write(fmt::format("set/{}/{}/{}.png", i < 32 ? "train" : "valid", i % 2, i),
                          deep_png_bytes(image));
        }
    }

    Outcome train(std::vector<std::string> more = {}) const {
        more.insert(more.begin(), {"train", cfg, "--data", set, "--out", scratch.path("out")});
        return run_net(more);
    }

    double accuracy(const std::string& file) const {
        return json_field(run_net({"valid", cfg, file, "--data", set, "--json"}).out, "top1");
    }
};

TEST_F(Thermal, TheRangeIsFoundSaidAndKept) {
    const Outcome trained = train();
    EXPECT_TRUE(mentions(trained.out + trained.err, {"more than 8 bits", "levels=7498,7591"}));
    EXPECT_TRUE(mentions(read_file(scratch.path("out/heat.cfg")), {"levels=7498,7591"}));
    EXPECT_EQ(accuracy(weights), 1);

    const std::string small = scratch.path("heat.int8");
    const Outcome quantized = run_net({"quantize", cfg, weights, small, "--data", set, "--json"});
    EXPECT_TRUE(mentions(quantized.out, {"\"float_layers\": [0]"})) << quantized.err;
    EXPECT_EQ(json_field(
                  run_shell(net_command({"valid", cfg, small, "--data", set, "--json"}, "cpu")).out,
                  "top1"),
              1);

    // A resumed run does not look again, even if an image has changed.
    scratch.write("set/train/1/1.png", deep_png_bytes(thermal_image(7500, 150, 1)));
    EXPECT_EQ(train({"--resume", "--set", "epochs=13"}).status, 0);
    EXPECT_TRUE(mentions(read_file(scratch.path("out/heat.cfg")), {"levels=7498,7591"}));
}

TEST_F(Thermal, PixelsInMemoryGiveWhatTheirFileGives) {
    const std::string out = "out=" + scratch.path("out");
    const std::string device = "device=" + tested_device();
    const std::array<const char*, 2> loading{device.c_str(), nullptr};
    const std::array<const char*, 2> options{out.c_str(), nullptr};
    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(cfg.c_str(), nullptr, loading.data(), &network), DUSKNET_OK);
    const std::unique_ptr<dusknet_network, void (*)(dusknet_network*)> owner(network, dusknet_free);
    dusknet_data data{};
    data.path = set.c_str();
    const dusknet_job job{options.data(), nullptr, nullptr, nullptr};
    ASSERT_EQ(dusknet_train(network, &data, &job), DUSKNET_OK) << dusknet_error();

    const DeepImage warm = thermal_image(7500, 90, 99);
    dusknet_results found{};
    ASSERT_EQ(dusknet_classify_file(network, scratch.write("a.png", deep_png_bytes(warm)).c_str(),
                                    1, &found),
              DUSKNET_OK);
    const dusknet_result of_file = found.items[0];
    EXPECT_EQ(of_file.class_index, 1);
    const std::vector<std::uint16_t> words(warm.levels.begin(), warm.levels.end());
    for (const dusknet_image& image :
         {dusknet_image{reinterpret_cast<const std::uint8_t*>(words.data()), 16, 16,
                        1 + DUSKNET_UINT16_LEVELS, 0},
          dusknet_image{warm.view().origin, 16, 16, 1 + DUSKNET_FLOAT_LEVELS, 0}}) {
        ASSERT_EQ(dusknet_classify(network, &image, 1, &found), DUSKNET_OK) << dusknet_error();
        EXPECT_EQ(found.items[0].probability, of_file.probability);
        const dusknet_source source{nullptr, nullptr, 0, image};
        ASSERT_EQ(dusknet_draw(&source, &found, 0, scratch.path("drawn.png").c_str()), DUSKNET_OK);
        const auto [darkest, brightest] =
            std::ranges::minmax(decoded_bytes(read_file(scratch.path("drawn.png")), 1).pixels);
        EXPECT_EQ(brightest - darkest, 255);
    }
}

TEST_F(Thermal, TilesAndDrawingsHaveAllBits) {
    // It reports each cell of 8x8 pixels that is warm.
    const std::string words =
        "[net] width=16 height=16 channels=1 levels=7500,7510 "
        "[local_avgpool] name=cells stride=8 padding=0 [conv] name=boxes filters=4 "
        "activation=linear "
        "[route] layers=cells [conv] name=scores filters=1 activation=linear "
        "[detect] boxes=boxes scores=scores box_coding=offsets";
    Model model = model_of(words);
    set_parameters(model, {0.5F, 0.5F, 0, 0, 0, 0, 0, 0, -16, 20});
    save_weights(model, scratch.path("cells.weights"));
    DeepImage scene{{1, 16, 64}, Floats(1024, 7500)};
    for (Index y = 0; y < 8; ++y) {
        std::fill_n(&scene.levels[64 * y], 8, 7510);
    }
    const Outcome outcome =
        run_net({"test", scratch.write_cfg("cells.cfg", words), scratch.path("cells.weights"),
                 scratch.write("scene.png", deep_png_bytes(scene)), "--tile", "--json", "--draw",
                 scratch.path("drawn")});
    EXPECT_TRUE(mentions(outcome.out, {"[0, 0, 8, 8]"})) << outcome.err;
    EXPECT_EQ(decoded_bytes(read_file(scratch.path("drawn/scene.png")), 1).pixels.back(), 0);
}

}  // namespace
}  // namespace dusknet

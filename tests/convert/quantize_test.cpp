// Quantized models: calibration, plans, the file, and the commands that take it.

#include "convert/quantize/quantize.h"

#include "base/files.h"
#include "base/json.h"
#include "convert/quantize/calibration.h"
#include "convert/quantize/histogram.h"
#include "include/dusknet.h"
#include "jobs/outputs.h"
#include "network/open_model.h"
#include "network/predictor.h"
#include "network/quantized_file.h"
#include "network/weights.h"
#include "support/image_files.h"
#include "support/simulated_gpu.h"

namespace dusknet {
namespace {

struct NoiseSamples final : Samples {
    Index floats;

    explicit NoiseSamples(const Model& model) : floats(model.architecture().input_shape().size()) {}

    Index size() const override {
        return 24;
    }

    void read(Index sample, float* input) const override {
        std::ranges::copy(random_floats(floats, sample), input);
    }
};

Floats outputs_on_noise(Model& model, std::optional<Index> layer = std::nullopt) {
    const Layers& layers = model.architecture().layers;
    const Index size = layers[layer.value_or(std::ssize(layers) - 1)]->shape.size();
    Floats all;
    for_each_output(model, NoiseSamples(model), layer, [&](Index, const float* outputs) {
        all.insert(all.end(), outputs, outputs + size);
    });
    return all;
}

Model random_model(const std::string& words) {
    Model model = model_of(words);
    initialize_weights(model, 1);
    return model;
}

Model opened(const std::string& words, const std::string& bytes, Device& device = host()) {
    return open_model(cfg_of(words),
                      {.placement = {&device}, .weights = FileOrBytes{"a.int8", {bytes}}});
}

/// Every kind of layer that works on bytes. Shortcut 3 is fused, and shortcut 7 cannot be.
const std::string every_byte_layer =
    "[net] width=8 height=6 channels=3 [conv] filters=16 size=3 pad=1 activation=leaky "
    "[conv] filters=16 groups=16 size=3 pad=1 batch_normalize=1 activation=relu6 "
    "[conv] filters=16 activation=linear [shortcut] from=0 activation=relu [maxpool] size=2 "
    "stride=2 "
    "[conv] filters=16 activation=relu [upsample] stride=2 [shortcut] from=3 "
    "[route] layers=7,0 groups=2 group_id=1 [dropout] [connected] output=5 activation=linear";

TEST(Histogram, CodesZeroExactlyAndIgnoresARareOutlier) {
    Histogram histogram;
    for (Index seed = 0; seed < 40; ++seed) {
        Floats values = random_floats(100'000, seed);
        std::ranges::for_each(values, [](float& value) { value = 2 * value + 1; });
        histogram.add(values);
    }
    histogram.add(Floats{6});
    const Coding coding = histogram.best_coding();
    EXPECT_NEAR(255 * coding.scale, 4, 1);
    EXPECT_NEAR(coding.scale * static_cast<float>(coding.zero_point), 1, 0.05);
    EXPECT_TRUE(histogram.is_finite());
    histogram.add(Floats{-INFINITY});
    EXPECT_FALSE(histogram.is_finite());
    EXPECT_GT(Histogram().best_coding().scale, 0);
}

TEST(Quantized, TensorsStayInBytesAndResultsAreTheSameEverywhere) {
    Model model = random_model(every_byte_layer);
    const Floats exact = outputs_on_noise(model);
    const Floats inner = outputs_on_noise(model, 4);
    model.quantization = calibrate(model, NoiseSamples(model));
    {
        const Plan plan(model, {});
        for (const Layer* layer : plan.running_layers()) {
            EXPECT_EQ(layer->coding.has_value(), layer->index != 10) << layer->index;
        }
    }
    constexpr double eight_bits_through_ten_layers = 0.05;
    const Floats found = outputs_on_noise(model);
    EXPECT_NE(found, exact);
    EXPECT_TRUE(all_close(found, exact, eight_bits_through_ten_layers));
    EXPECT_TRUE(all_close(outputs_on_noise(model, 4), inner, eight_bits_through_ten_layers));
    on_every_instruction_set([&](Device&) { EXPECT_EQ(outputs_on_noise(model), found); });
}

TEST(Quantized, HeadsGroupsAndWhatTheyReadStayInFloat) {
    Model model = random_model(
        "[net] width=4 height=4 channels=8 [conv] filters=8 activation=swish [conv] filters=8 "
        "[conv] filters=8 groups=2 [conv] filters=8 [maxpool] size=1 [conv] filters=6 "
        "activation=linear [yolo] classes=1 anchors=1,1");
    const Floats exact = outputs_on_noise(model);
    model.quantization = calibrate(model, NoiseSamples(model));
    const Plan plan(model, {});
    for (const Layer* layer : plan.running_layers()) {
        const Index i = layer->index;
        EXPECT_EQ(layer->kernel_name.starts_with("int8"), i == 0 || i == 1 || i == 3) << i;
        EXPECT_EQ(layer->coding.has_value(), i == 0) << i;
    }
    EXPECT_TRUE(all_close(outputs_on_noise(model), exact, 0.02));
}

TEST(Quantized, GeneralLayersStayInFloatAndBytesPassAReshape) {
    Model model = random_model(
        "[net] width=4 height=4 channels=8 [conv] filters=8 activation=relu [reshape] shape=-1,32 "
        "[conv] filters=8 activation=linear [transpose] order=1,0 [softmax] axis=0 "
        "[conv] filters=6 activation=linear");
    const Floats exact = outputs_on_noise(model);
    model.quantization = calibrate(model, NoiseSamples(model));
    const Plan plan(model, {});
    for (const Layer* layer : plan.running_layers()) {
        EXPECT_EQ(layer->kernel_name.starts_with("int8"), !layer->is_general) << layer->index;
        EXPECT_EQ(layer->coding.has_value(), layer->index == 0) << layer->index;
    }
    EXPECT_TRUE(all_close(outputs_on_noise(model), exact, 0.02));
}

/// Layer 1 reads one channel that is tiny beside the other, and that alone decides the output.
TEST(Quantized, TheLayerThatHurtsMostIsSpared) {
    const std::string layer = " [connected] output=2 activation=linear";
    Model model = model_of("[net] inputs=2" + layer + layer + layer);
    set_parameters(model, {0, 0, 1000, 0, 0, 1, 0, 0, 0, 1, 0, -1, 0, 0, 1, 0, 0, 1});
    const QuantizingData data{{std::make_unique<NoiseSamples>(model)}, false};
    const QuantizeResult result = quantize_model(model, data, {0.02});
    EXPECT_EQ(result.spared, std::vector<Index>{1});
    EXPECT_LE(result.score.drop, 0.02);
    EXPECT_TRUE(model.quantization->weights[0] && !model.quantization->weights[1]);

    model.quantization.reset();
    EXPECT_GT(quantize_model(model, data, {1}).score.drop, 0.5);
    model.quantization.reset();
    EXPECT_TRUE(
        mentions(error_of([&] { quantize_model(model, data, {0}); }), {"raise --max-drop"}));
}

TEST(QuantizedFile, GivesTheSameModelBackOrSaysWhyNot) {
    Model model = random_model(every_byte_layer);
    model.quantization = calibrate(model, NoiseSamples(model));
    model.quantization->weights[5] = nullptr;
    model.names.names = {"a", "grün", "c", "d", "e"};
    const std::string bytes = encode_quantized(model);
    Model again = opened(every_byte_layer, bytes);
    EXPECT_EQ(outputs_on_noise(again), outputs_on_noise(model));
    EXPECT_EQ(again.names.of(1), "grün");
    EXPECT_EQ(encode_quantized(again), bytes);

    // Its float parameters are those that the integers stand for.
    again.quantization.reset();
    model.quantization.reset();
    EXPECT_TRUE(all_close(outputs_on_noise(again), outputs_on_noise(model), 0.03));

    const auto error_with = [](const std::string& words, const std::string& file) {
        return error_of([&] { opened(words, file); });
    };
    std::string changed = bytes;
    changed[changed.size() / 2] ^= 1;
    for (const std::string& damaged : {changed, bytes.substr(0, 100), bytes.substr(0, 9)}) {
        EXPECT_TRUE(mentions(error_with(every_byte_layer, damaged), {"a.int8 is damaged"}));
    }
    changed = bytes;
    changed[8] = 2;
    EXPECT_TRUE(mentions(error_with(every_byte_layer, changed), {"has format 2", "use a newer"}));
    EXPECT_TRUE(mentions(error_with(every_byte_layer + " [softmax]", bytes), {"their layers"}));
    changed = every_byte_layer;
    changed.replace(changed.find("output=5"), 8, "output=6");
    EXPECT_TRUE(mentions(error_with(changed, bytes), {"another network", "layer 10 [connected]"}));
    changed = every_byte_layer;
    changed.replace(changed.find("leaky"), 5, "relu");
    EXPECT_TRUE(mentions(error_with(changed, bytes), {"another network", "their layers"}));
    SimulatedGpu gpu;
    EXPECT_TRUE(mentions(error_of([&] { opened(every_byte_layer, bytes, gpu); }),
                         {"a.int8 is quantized", "only on the CPU"}));
}

TEST(QuantizedFile, Format1StillOpens) {
    const std::string fixture = "tests/fixtures/int8-1";
    Model model =
        open_model(read_cfg(fixture + ".cfg"), {.weights = FileOrBytes{fixture + ".int8"}});
    EXPECT_EQ(model.names.of(1), "second");
    Plan plan(model, {});
    Predictor predictor(plan);
    std::fill_n(predictor.next_input(), 48, 0.5F);
    const Floats when_written{0.091073424F, 0.99478507F, 0.51323599F};
    EXPECT_TRUE(all_close({predictor.predict(1), 3}, when_written, 1e-6));
}

struct QuantizeCommand : testing::Test {
    Scratch scratch;
    const std::string model = scratch.path("model.int8");

    static Outcome on_cpu(const std::vector<std::string>& words) {
        return run_shell(net_command(words, "cpu"));
    }
};

TEST_F(QuantizeCommand, MakesAFileThatOtherCommandsTake) {
    const std::string digits = "data/mnist-5k";
    const std::string cfg = scratch.write_cfg(
        "a.cfg",
        "[net] width=28 height=28 channels=1 fit=1 batch=64 max_batches=100 learning_rate=0.05 "
        "[conv] filters=16 size=4 stride=4 batch_normalize=1 activation=relu [connected] output=3 "
        "activation=linear [softmax]");
    ASSERT_EQ(on_cpu({"train", cfg, "--data", digits, "--out", scratch.path("out")}).status, 0);
    const std::string weights = scratch.path("out/a_final.weights");
    const Outcome made = on_cpu({"quantize", cfg, weights, model, "--data", digits, "--json"});
    ASSERT_EQ(made.status, 0) << made.err;
    const Json report = Json::parse(made.out);
    const auto figure = [&](const char* side, const char* key) {
        return report.field(side).field(key).as_number();
    };
    const auto accuracy_of = [&](const std::string& file) {
        return json_field(on_cpu({"valid", cfg, file, "--data", digits, "--json"}).out, "top1");
    };
    EXPECT_EQ(figure("float32", "score"), accuracy_of(weights));
    EXPECT_EQ(figure("int8", "score"), accuracy_of(model));
    EXPECT_GE(accuracy_of(model), std::max(accuracy_of(weights) - 0.01, 0.8));
    EXPECT_EQ(figure("int8", "bytes"), read_file(model).size());
    EXPECT_LT(figure("int8", "bytes"), 0.3 * figure("float32", "bytes"));

    const std::string seven = digits + "/examples/7.png";
    EXPECT_EQ(json_field(run_shell(net_command({"test", cfg, model, seven, "--json"}, "auto")).out,
                         "class"),
              7);
    EXPECT_TRUE(mentions(on_cpu({"info", cfg, model}).out, {"normalized, relu, int8"}));
    EXPECT_TRUE(
        mentions(on_cpu({"bench", cfg, model, "--seconds", "0", "--layers"}).out, {"int8 "}));
    EXPECT_EQ(on_cpu({"export", cfg, model, scratch.path("a.onnx")}).status, 0);
    for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
             {"train", cfg, model, "--data", digits, "--out", scratch.path("again")},
             {"bench", cfg, model, "--train"},
             {"check", cfg, model},
             {"quantize", cfg, model, scratch.path("twice.int8"), "--data", digits}}) {
        EXPECT_TRUE(fails_with(on_cpu(words), 1, {"a quantized model", "give the float weights"}));
    }

    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(cfg.c_str(), model.c_str(), nullptr, &network), DUSKNET_OK);
    EXPECT_EQ(dusknet_class_count(network), 10);
    EXPECT_NE(dusknet_save(network, scratch.path("a.weights").c_str()), DUSKNET_OK);
    EXPECT_TRUE(mentions(dusknet_error(), {"a quantized model cannot be saved"}));
    dusknet_free(network);
}

TEST_F(QuantizeCommand, JudgesATablesNumbersByTheirErrorAndKeepsItsEncoding) {
    std::string table = "x,y\n";
    for (Index i = 0; i < 200; ++i) {
        table += std::to_string(i) + "," + std::to_string(i % 7 * 10 + i) + "\n";
    }
    const std::string data = scratch.write("a.csv", table);
    const std::string cfg = scratch.write_cfg("a.cfg",
                                              "[net] column=y batch=20 epochs=5 learning_rate=0.05 "
                                              "[connected] output=1 activation=linear [cost]");
    ASSERT_EQ(on_cpu({"train", cfg, "--data", data, "--out", scratch.path("out")}).status, 0);
    const Outcome made =
        on_cpu({"quantize", cfg, scratch.path("out/a_final.weights"), model, "--data", data});
    EXPECT_TRUE(mentions(made.out, {"mean error"})) << made.err;
    EXPECT_EQ(on_cpu({"test", cfg, model, data}).status, 0);
}

TEST_F(QuantizeCommand, IgnoresBf16) {
    const std::string words =
        "[net] width=8 height=8 channels=3 [conv] filters=32 activation=relu [conv] filters=32 "
        "activation=relu [conv] filters=32 activation=relu [connected] output=3 [softmax]";
    const std::string cfg = scratch.write_cfg("a.cfg", words);
    const std::string weights = scratch.path("a.weights");
    save_weights(random_model(words), weights);
    scratch.write("photos/0.png", png_bytes(noise_image({3, 8, 8})));
    const auto quantized_in = [&](const std::string& precision) {
        const Outcome made =
            on_cpu({"quantize", cfg, weights, model, "--data", scratch.path("photos"), "--max-drop",
                    "100", "--set", "precision=" + precision});
        EXPECT_EQ(made.status, 0) << made.err;
        return read_file(model);
    };
    EXPECT_TRUE(quantized_in("bf16") == quantized_in("fp32"));
}

TEST_F(QuantizeCommand, TakesAFolderOfImagesWithoutLabels) {
    const std::string words =
        "[net] width=8 height=8 channels=3 [conv] filters=8 size=3 activation=relu [conv] "
        "filters=7 "
        "activation=linear [yolo] classes=2 anchors=3,3";
    const std::string cfg = scratch.write_cfg("a.cfg", words);
    const std::string weights = scratch.path("a.weights");
    save_weights(random_model(words), weights);
    for (Index i = 0; i < 5; ++i) {
        scratch.write("photos/" + std::to_string(i) + ".png",
                      png_bytes(noise_image({3, 8 + i, 9})));
    }
    const auto quantize = [&](const std::string& data) {
        return on_cpu(
            {"quantize", cfg, weights, model, "--data", scratch.path(data), "--max-drop", "50"});
    };
    const Outcome made = quantize("photos");
    EXPECT_TRUE(mentions(made.err, {"Calibrating on 3 samples", "1 of 1 layer in int8", "Saved"}));
    EXPECT_TRUE(mentions(made.out, {"agreement", "on 2 samples", "always stay in float: 1"}));
    EXPECT_TRUE(
        fails_with(quantize("missing"), 1, {"missing does not exist", "any folder with images"}));
    const auto quantize_to = [&](const std::string& out) {
        return on_cpu({"quantize", cfg, weights, out});
    };
    EXPECT_TRUE(
        fails_with(quantize_to(scratch.path("photos/0.png")), 1, {"not a quantized model"}));
    EXPECT_TRUE(fails_with(quantize_to(scratch.folder()), 1, {"is a folder"}));
    EXPECT_TRUE(fails_with(quantize_to(scratch.path("a.onnx")), 2, {"only export writes ONNX"}));

    // With no boxes to compare, even a model that finds nothing would agree.
    Model blind = model_of(words);
    set_parameters(blind, Floats(count_parameters(blind.architecture().layers), -1));
    save_weights(blind, weights);
    EXPECT_TRUE(fails_with(quantize("photos"), 1, {"finds nothing in"}));
    EXPECT_TRUE(fails_with(quantize_to(weights), 1, {"one of the inputs"}));
}

}  // namespace
}  // namespace dusknet

// What goes into a model and what comes out, across imports, exports and the commands: the range of
// pixels, probabilities, and a table's units.

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/npy.h"
#include "convert/import.h"
#include "convert/onnx/reader.h"
#include "convert/onnx_export.h"
#include "include/dusknet.h"
#include "jobs/importing.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "onnx/schema.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

using onnx::Graph;
using onnx::Integers;
using onnx::Value;

/// As another program would have written it, so that an import goes by the nodes alone.
std::string as_foreign(const Graph& graph) {
    std::string bytes = graph.serialize("graph");
    return bytes.replace(bytes.find(onnx::our_producer), onnx::our_producer.size(), "Someone");
}

/// A graph of 4x4 colour images, whose nodes `make` adds.
struct ForeignGraph {
    std::function<Value(Graph&, const Value&)> make;
    onnx::DataType type = onnx::float32;
    Integers lengths{3, 4, 4};

    std::string write(const Scratch& scratch) const {
        Graph graph;
        graph.add_output("y", make(graph, graph.add_input("x", lengths)), {});
        std::string bytes = as_foreign(graph);
        bytes[bytes.find("\x08\x01", bytes.find("\x0a\x01x\x12")) + 1] = static_cast<char>(type);
        return scratch.write("graph.onnx", bytes);
    }
};

/// 8 * brightness - 4, where the brightness is the mean of x times `scale`.
Value brightness_logit(Graph& graph, const Value& x, float scale = 1) {
    const Value means = graph.node("Flatten", {graph.node("GlobalAveragePool", {x})});
    return graph.node(
        "Gemm", {means, graph.floats({3, 1}, Floats(3, 8 * scale / 3)), graph.floats({1}, {-4})});
}

Value cast_to_float(Graph& graph, const Value& x) {
    return graph.node("Cast", {x}, {{"to", Index{onnx::float32}}});
}

/// The last layer's outputs for pixels from 0 to 1, which go through the model's preprocessing.
Floats outputs_for_levels(Model& model, Floats levels) {
    const InputSpec& input = model.data_spec().input;
    input.normalization.apply(input.shape, levels.data());
    Plan plan(model, {});
    Predictor predictor(plan);
    std::ranges::copy(levels, predictor.next_input());
    const float* output = predictor.predict(1);
    return {output, output + model.architecture().output_shape().size()};
}

/// Passes if the import gives the probabilities of no and yes that brightness_logit() stands for.
testing::AssertionResult tells_brightness(const ForeignGraph& graph,
                                          const ImportOptions& options = {}) {
    const Scratch scratch;
    ImportedModel imported = import_model(graph.write(scratch), options);
    const double yes = 1 / (1 + std::exp(4 - 8 * 0.8));
    return all_close(outputs_for_levels(imported.model, Floats(48, 0.8F)), Doubles{1 - yes, yes},
                     1e-5);
}

// clang-format off
TEST(ModelEnds, PixelsAreScaledOnce) {
    const auto scales_itself = [](Graph& g, const Value& x) { return brightness_logit(g, g.node("Div", {cast_to_float(g, x), g.scalar(255)})); };
    const auto has_small_weights = [](Graph& g, const Value& x) { return brightness_logit(g, cast_to_float(g, x), 1 / 255.0F); };
    const auto has_channels_last = [&](Graph& g, const Value& x) { return scales_itself(g, g.node("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}})); };
    const auto takes_signed_bytes = [](Graph& g, const Value& x) { return brightness_logit(g, g.affine(cast_to_float(g, x), 1 / 255.0F, 128 / 255.0F)); };
    const auto takes_levels = [](Graph& g, const Value& x) { return brightness_logit(g, g.affine(x, 4), 0.25F); };
    EXPECT_TRUE(tells_brightness({scales_itself, onnx::uint8}));
    EXPECT_TRUE(tells_brightness({has_small_weights, onnx::uint8}));
    EXPECT_TRUE(tells_brightness({has_channels_last, onnx::uint8, {4, 4, 3}}));
    EXPECT_TRUE(tells_brightness({takes_signed_bytes, onnx::int8}));
    EXPECT_TRUE(tells_brightness({scales_itself}));
    EXPECT_TRUE(tells_brightness({takes_levels}));
    EXPECT_TRUE(tells_brightness({scales_itself, onnx::uint8}, {.preprocessing = {{"std", {"0.00392157", "--std"}}}}));
    EXPECT_TRUE(mentions(error_of([&] { (void)tells_brightness({scales_itself, onnx::uint8}, {.preprocessing = {{"std", {"0.229", "--std"}}}}); }), {"leave out --std"}));
}

TEST(ModelEnds, OneScoreBecomesTwoClasses) {
    const auto by_convolution = [](Graph& g, const Value& x) { return g.node("Conv", {x, g.floats({1, 3, 1, 1}, Floats(3, 8 / 3.0F)), g.floats({1}, {-4})}); };
    EXPECT_TRUE(tells_brightness({[](Graph& g, const Value& x) { return brightness_logit(g, x); }}));
    EXPECT_TRUE(tells_brightness({[](Graph& g, const Value& x) { return g.node("Sigmoid", {brightness_logit(g, x)}); }}));
    EXPECT_TRUE(tells_brightness({[](Graph& g, const Value& x) { return g.node("Sigmoid", {g.node("Squeeze", {brightness_logit(g, x), g.integers({1})})}); }}));
    EXPECT_TRUE(tells_brightness({[&](Graph& g, const Value& x) { return g.node("Sigmoid", {g.node("GlobalAveragePool", {by_convolution(g, x)})}); }}));
    EXPECT_TRUE(tells_brightness({[&](Graph& g, const Value& x) { return g.node("GlobalMaxPool", {g.node("Relu", {by_convolution(g, x)})}); }}));
}

TEST(ModelEnds, RoundedLogitsGetASoftmaxAndRoundedProbabilitiesDoNot) {
    const Scratch scratch;
    for (const char* op : {"Identity", "Softmax"}) {
        const ForeignGraph graph{[&](Graph& g, const Value& x) { return g.quantized(g.node(op, {g.node("Flatten", {g.node("GlobalMaxPool", {x})})}), {0.01F, 3}); }};
        const std::string cfg = import_model(graph.write(scratch), {}).cfg_text;
        EXPECT_TRUE(mentions(cfg, {"[softmax]", "op=round"}));
        EXPECT_EQ(cfg.find("[softmax]"), cfg.rfind("[softmax]")) << op;
    }
}

TEST(ModelEnds, NodesMayComeInAnyOrderButNotInALoop) {
    const auto reads_ahead = [](const Value& source) {
        return [=](Graph& g, const Value& x) {
            const Value early = g.node("Relu", {"/identity_1"});
            g.node("Identity", {source.empty() ? x : source});
            return brightness_logit(g, early);
        };
    };
    EXPECT_TRUE(tells_brightness({reads_ahead("")}));
    EXPECT_TRUE(mentions(error_of([&] { (void)tells_brightness({reads_ahead("/relu_0")}); }), {"loop", "/relu_0"}));
}
// clang-format on

TEST(ModelEnds, AnImportWithOneScoreIsValidatedAndFitted) {
    const Scratch scratch;
    const ForeignGraph graph{[](Graph& g, const Value& x) {
        return brightness_logit(g, x);
    }};
    const std::string names = scratch.write("one.txt", "light\n");
    import_to_files({.source = graph.write(scratch), .out = scratch.path("m"), .names_file = names},
                    {}, ignore_warning);
    EXPECT_EQ(read_file(scratch.path("m.names")), "not light\nlight\n");

    const auto add_class = [&](const std::string& name, int level) {
        for (int i = 0; i < 12; ++i) {
            scratch.write(fmt::format("set/{}/{}.ppm", name, i),
                          "P6 4 4 255\n" + std::string(48, static_cast<char>(level + i)));
        }
    };
    const auto run_on_set = [&](std::vector<std::string> words) {
        words.insert(words.begin() + 1, {scratch.path("m.cfg"), scratch.path("m.weights"), "--data",
                                         scratch.path("set")});
        return run_net(words);
    };
    add_class("not light", 20);
    add_class("light", 200);
    EXPECT_EQ(json_field(run_on_set({"valid", "--all", "--json"}).out, "top1"), 1);
    add_class("grey", 120);
    EXPECT_EQ(
        run_on_set({"train", "--fit", "--set", "epochs=1", "--out", scratch.path("run")}).status,
        0);
    EXPECT_TRUE(mentions(read_file(scratch.path("run/m.cfg")), {"output=3"}));
}

TEST(ModelEnds, AHubModelEndsAsItsKindOfProblemAsks) {
    const Scratch scratch;
    const std::string fixture = "tests/fixtures/import/transformers/";
    scratch.write("model.safetensors", read_file(fixture + "model.safetensors"));
    const auto cfg_for = [&](const char* problem) {
        Json config = Json::parse(read_file(fixture + "config.json"));
        config.set("problem_type", problem);
        scratch.write("config.json", config.text());
        return import_model(scratch.folder(), {}).cfg_text;
    };
    EXPECT_TRUE(mentions(cfg_for("single_label_classification"), {"[softmax]"}));
    EXPECT_TRUE(cfg_for("multi_label_classification").ends_with("activation=logistic\n"));
    EXPECT_TRUE(cfg_for("regression").ends_with("activation=linear\n"));
}

TEST(ModelEnds, AHubModelWithOneLabelHasTwoClasses) {
    const Scratch scratch;
    const std::string fixture = "tests/fixtures/import/timm/";
    std::string tensors = read_file(fixture + "model.safetensors");
    // These keep the first of its three classes, in a header of the same length.
    for (const auto& [three, one] :
         {std::pair<std::string, std::string>{R"([3],"data_offsets":[944,956])",
                                              R"([1],"data_offsets":[944,948])"},
          {R"([3,8],"data_offsets":[956,1052])", R"([1,8],"data_offsets":[956, 988])"}}) {
        tensors.replace(tensors.find(three), three.size(), one);
    }
    scratch.write("model.safetensors", tensors);
    Json config = Json::parse(read_file(fixture + "config.json"));
    config.set("label_names", Json::array({"ant"}));
    scratch.write("config.json", config.text());
    const ImportedModel imported = import_model(scratch.folder(), {});
    EXPECT_TRUE(mentions(imported.cfg_text, {"output=2\n", "[softmax]"}));
    EXPECT_EQ(imported.model.names.names, (std::vector<std::string>{"not ant", "ant"}));
}

TEST(ModelEnds, OnlyProbabilitiesAreShownAsSuch) {
    const Scratch scratch;
    const std::string image = scratch.write("a.pgm", "P5 2 2 255\nabcd");
    for (const auto& [layers, is_probability] :
         {std::pair{"[connected] output=1 activation=linear [cost]", false},
          {"[connected] output=3 activation=leaky", false},
          {"[connected] output=1 [cost]", true},
          {"[convolutional] filters=2 activation=logistic [avgpool]", true}}) {
        const std::string words = std::string("[net] width=2 height=2 channels=1 ") + layers;
        Model model = model_of(words);
        initialize_weights(model, 1);
        save_weights(model, scratch.path("a.weights"));
        std::vector<std::string> command{"test", scratch.write_cfg("a.cfg", words),
                                         scratch.path("a.weights"), image};
        EXPECT_EQ(static_cast<bool>(mentions(run_net(command).out, {"%"})), is_probability)
            << layers;
        command.emplace_back("--json");
        EXPECT_TRUE(mentions(run_net(command).out, {"\"probability\""}));
    }
}

TEST(ModelEnds, AnExportNormalizesPixelsItself) {
    const Scratch scratch;
    Model model = model_of(
        "[net] width=4 height=4 channels=3 mean=.1,.2,.3 std=.5,.4,.3 bgr=1 "
        "[conv] filters=2 size=3 pad=1 activation=leaky");
    initialize_weights(model, 1);
    const Graph graph = export_model(model);
    ImportedModel by_nodes = import_model(scratch.write("a.onnx", as_foreign(graph)), {});
    const Floats levels = random_floats(48, 1);
    EXPECT_EQ(by_nodes.model.data_spec().input.normalization, PixelNormalization{});
    EXPECT_TRUE(all_close(outputs_for_levels(by_nodes.model, levels),
                          outputs_for_levels(model, levels), 1e-5));

    const onnx::Entries metadata = onnx::parse_model(graph.serialize("a")).metadata;
    EXPECT_EQ(metadata.at("mean"), "0,0,0");
    EXPECT_EQ(metadata.at("std"), "1,1,1");
    EXPECT_FALSE(metadata.contains("bgr"));
}

TEST(ModelEnds, AnExportThatLeftNormalizingToItsCallerComesBack) {
    ImportedModel imported = import_model("tests/fixtures/export-0.1.onnx", {});
    EXPECT_TRUE(mentions(imported.cfg_text, {"bgr=1\nmean=0.1,0.2,0.3\nstd=0.5\n"}));
    // Its one weight that is not 0 is a 1 for the network's first channel, which is blue.
    EXPECT_TRUE(all_close(outputs_for_levels(imported.model, {0, 0, 1, 0, 0, 0.3F}),
                          Doubles{1.4, 0}, 1e-6));
}

/// A model of a table that has not been trained: it gives 100 + 10 * x for the encoded input x.
struct PriceModel {
    Scratch scratch;
    std::string words = "[net] inputs=1 [connected] output=1 activation=linear [cost]";
    Model model = model_of(words);
    std::string cfg = scratch.write_cfg("price.cfg", words);
    std::string weights = scratch.path("price.weights");

    PriceModel() {
        model.adopt({.columns = {{"size", 4, 2}}, .target = ColumnEncoding{"price", 100, 10}});
        set_parameters(model, {0, 1});
        save_weights(model, weights);
        scratch.write("price.encoding", model.encoding().text());
    }
};

TEST(ModelEnds, AnExportGivesTheTablesUnitsAndComesBack) {
    PriceModel price;
    const Graph graph = export_model(price.model);
    ImportedModel by_nodes = import_model(price.scratch.write("a.onnx", as_foreign(graph)), {});
    EXPECT_TRUE(all_close(outputs_for_levels(by_nodes.model, {2}), Doubles{120}, 1e-6));
    const std::string bytes = graph.serialize("a");
    const Encoding told = parse_encoding(onnx::parse_model(bytes).metadata.at("encoding"), "");
    EXPECT_EQ(told.target, (ColumnEncoding{"price", 0, 1}));

    ImportedModel back = import_model(price.scratch.write("b.onnx", bytes), {});
    EXPECT_EQ(back.model.encoding().text(), price.model.encoding().text());
    EXPECT_EQ(parameter_values(back.model), parameter_values(price.model));
}

TEST(ModelEnds, RunAndTheLibraryGiveTheTablesUnits) {
    const PriceModel price;
    const std::string out = price.scratch.path("out.npy");
    EXPECT_EQ(
        run_net({"run", price.cfg, price.weights, price.scratch.write("a.csv", "size\n8\n"), out})
            .err,
        "");
    float output = 0;
    read_npy(out).read(0, 1, &output);
    EXPECT_FLOAT_EQ(output, 120);

    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(price.cfg.c_str(), price.weights.c_str(), nullptr, &network),
              DUSKNET_OK);
    const float input = 3;
    EXPECT_EQ(dusknet_run(network, &input, 1, &output), DUSKNET_OK);
    EXPECT_FLOAT_EQ(output, 130);
    float loss = 1;
    EXPECT_EQ(dusknet_train_step(network, &input, &output, 1, &loss), DUSKNET_OK);
    EXPECT_EQ(loss, 0);
    dusknet_free(network);
}

TEST(ModelEnds, AStandardizedNumberIsNotLearnedThroughTheLogisticFunction) {
    const Scratch scratch;
    const std::string cfg =
        scratch.write_cfg("a.cfg", "[net] epochs=1 [connected] output=1 [cost]");
    const std::string table = scratch.write("a.csv", "size,sold\n1,0\n2,0\n3,1\n4,1\n");
    EXPECT_TRUE(fails_with(run_net({"train", cfg, "--data", table, "--out", scratch.path("run")}),
                           1, {"sold", "activation=linear", "[softmax]"}));
}

}  // namespace
}  // namespace dusknet

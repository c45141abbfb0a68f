// The fixtures were written by their own frameworks, with those frameworks' outputs, by
// tests/peers/import_sources.py --small and hub_sources.py.

#include "convert/import.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/npy.h"
#include "convert/onnx_export.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/import_fixtures.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

Doubles recorded_probabilities(const std::string& framework) {
    Doubles shares;
    double sum = 0;
    for (const float value : recorded_output(framework)) {
        sum += shares.emplace_back(framework == "keras" ? value : std::exp(value));
    }
    std::for_each(shares.begin(), shares.end(), [&](double& share) { share /= sum; });
    return shares;
}

Index count_sections(const ImportedModel& imported, const std::string& type) {
    const Layers& layers = imported.model.architecture().layers;
    return std::count_if(layers.begin(), layers.end(),
                         [&](const auto& layer) { return layer->type == type; });
}

TEST(Import, AgreesWithEachFramework) {
    for (const auto& [source, framework] :
         {std::pair{"small.old.onnx", "torch"},
          {"small.new.onnx", "torch"},
          {"small.keras.onnx", "keras"},
          {"timm", "timm"},
          {"transformers", "transformers"},
          {"tf_mobilenetv3_small_100", "tf_mobilenetv3_small_100"},
          {"mobilenetv4_conv_small", "mobilenetv4_conv_small"},
          {"efficientnetv2_s", "efficientnetv2_s"},
          {"convnext_large_mlp", "convnext_large_mlp"}}) {
        ImportedModel imported = import_model(import_fixtures + source, {});
        EXPECT_TRUE(
            all_close(output_for_probe(imported.model), recorded_probabilities(framework), 1e-5))
            << source;
        EXPECT_EQ(count_sections(imported, "activation"), 0) << source << " is not fused";
        EXPECT_TRUE(imported.model.architecture().warnings.empty()) << source;
        imported.model.architecture().require_trainable();
    }
}

TEST(Import, KeepsNormalizationAndNamesLayers) {
    EXPECT_TRUE(mentions(
        import_model(import_fixtures + "timm", {}).cfg_text,
        {"name=stem.conv1\nfilters=2\nsize=3\nstride=2\npad=1\nbatch_normalize=1\nactivation=relu",
         "from=stage1.block1\n"}));
    EXPECT_TRUE(
        mentions(import_model(import_fixtures + "small.new.onnx", {}).cfg_text,
                 {"[batchnorm]\nname=layer7\nepsilon=0.01", "activation=hard_swish",
                  "activation=exact_gelu", "[channel_shuffle]", "size_y=1\nsize_x=3\npad=1"}));
}

TEST(Import, PreprocessingAndClassesComeFromTheConfigsUnlessOverridden) {
    const ImportedModel timm =
        import_model(import_fixtures + "timm",
                     {.size = ImageSize{48, 40}, .preprocessing = {{"std", {"0.1", "--std"}}}});
    EXPECT_TRUE(mentions(timm.cfg_text,
                         {"width=48\nheight=40",
                          "crop_fraction=0.9\nantialias=bicubic\nmean=0.4,0.5,0.6\nstd=0.1\n"}));
    EXPECT_EQ(timm.model.names.of(2), "wasp");
    const ImportedModel other = import_model(import_fixtures + "transformers", {});
    EXPECT_TRUE(
        mentions(other.cfg_text,
                 {"width=32", "crop_rounding=down\nantialias=1\nmean=0.5\nstd=0.2,0.3,0.4"}));
    EXPECT_EQ(other.model.names.of(1), "dog");
    for (const std::string mean : {"123,116,103", "0.5\n[dropout]"}) {
        EXPECT_TRUE(mentions(error_of([&] {
                                 import_model(import_fixtures + "timm",
                                              {.preprocessing = {{"mean", {mean, "--mean"}}}});
                             }),
                             {"--mean"}));
    }
}

TEST(Import, OurOwnExportsComeBack) {
    const Scratch scratch;
    Model model = model_of(
        "[net] width=8 height=6 channels=3 mean=.1,.2,.3 std=0.5 bgr=1 crop_fraction=0.8 "
        "antialias=bicubic "
        "[conv] filters=4 size=3 pad=1 batch_normalize=1 activation=mish name=stem "
        "[conv] filters=6 stride=2 activation=lhtan [shortcut] from=stem activation=leaky "
        "[dropout] probability=.2 [connected] output=2 activation=linear [softmax] temperature=2");
    initialize_weights(model, 1);
    model.names.names = {"a \"b\"", "two\nlines"};
    ImportedModel imported =
        import_model(scratch.write("a.onnx", export_model(model).serialize("a")), {});
    EXPECT_TRUE(all_close(output_for_probe(imported.model), output_for_probe(model), 1e-5));
    EXPECT_TRUE(mentions(imported.cfg_text,
                         {"crop_fraction=0.8\nantialias=bicubic\nbgr=1\nmean=.1,.2,.3\nstd=0.5\n",
                          "from=stem", "probability=.2", "temperature=2"}));
    EXPECT_EQ(imported.model.names.names, (std::vector<std::string>{"a \"b\"", "two lines"}));
}

using GraphMaker = std::function<onnx::Value(onnx::Graph&, const onnx::Value&)>;

std::string write_graph(const Scratch& scratch, const GraphMaker& make) {
    onnx::Graph graph;
    graph.add_output("y", make(graph, graph.add_input("x", {4, 6, 6})), {});
    return scratch.write("graph.onnx", graph.serialize("graph"));
}

TEST(Import, RefusalListsEveryUnsupportedOperatorAndWritesNothing) {
    const Scratch scratch;
    const std::string path = write_graph(scratch, [](onnx::Graph& graph, const onnx::Value& x) {
        graph.node("Unused", {x});
        return graph.node("LRN",
                          {graph.node("LRN", {graph.node("Relu", {graph.node("Einsum", {x})})})});
    });
    EXPECT_TRUE(fails_with(
        run_shell(fmt::format("{} import {} {}", net_program(), path, scratch.path("out/a"))), 1,
        {path, "supported: Einsum (1 node), LRN (2 nodes)\n"}));
    EXPECT_EQ(list_names(scratch.folder()), std::vector<std::string>{"graph.onnx"});
}

TEST(Import, NearMissesAreRefusedAndNotApproximated) {
    const Scratch scratch;
    using onnx::Graph;
    using onnx::Integers;
    using onnx::Value;
    const auto refusal = [&](const GraphMaker& make) {
        return error_of([&] { import_model(write_graph(scratch, make), {}); });
    };
    // clang-format off
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("MaxPool", {x}, {{"kernel_shape", Integers{2, 2}}, {"dilations", Integers{2, 2}}}); }), {"MaxPool", "dilated"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("Conv", {x, x}); }), {"Conv", "only a constant"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("Reshape", {x, g.node("ArgMax", {x})}); }), {"Reshape", "only a constant"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.slice(x, 1, {2, 2}); }), {"Slice", "takes nothing"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("Resize", {x, "", g.floats({4}, {1, 1, 0.5F, 0.5F})}, {{"antialias", Index{1}}}); }), {"Resize", "antialias"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("GridSample", {x, x}, {{"mode", "cubic"}}); }), {"GridSample", "cubic"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("ArgMax", {x}, {{"select_last_index", Index{1}}}); }), {"ArgMax", "select_last_index"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("Pad", {x, g.integers({0, 0, 1, 1, 0, 0, 1, 1})}, {{"mode", "spiral"}}); }), {"Pad", "spiral"}));
    EXPECT_TRUE(mentions(refusal([](Graph& g, const Value& x) { return g.node("Conv", {x, g.floats({1, 4, 1, 1}, {1, NAN, 1, 1})}); }), {"NaN"}));
    // clang-format on
}

TEST(Import, DamagedAndMistakenSourcesAreExplained) {
    const Scratch scratch;
    const auto refusal = [](const std::string& source) {
        return error_of([&] { import_model(source, {}); });
    };
    const std::string graph = read_file(import_fixtures + "small.new.onnx");
    EXPECT_TRUE(
        mentions(refusal(scratch.write("a.onnx", graph)), {"small.new.onnx.data", "missing"}));
    EXPECT_TRUE(
        mentions(refusal(scratch.write("b.onnx", graph.substr(0, 999))), {"b.onnx", "cut off"}));
    EXPECT_TRUE(mentions(refusal(scratch.write("c.onnx", "<html>")), {"an HTML page"}));
    EXPECT_TRUE(mentions(refusal(scratch.path("d.onnx")), {"no such file"}));
    std::string escaping = graph;
    for (size_t at = 0; (at = escaping.find("small.new.onnx.data")) != std::string::npos;) {
        escaping.replace(at, 3, "../");
    }
    EXPECT_TRUE(mentions(refusal(scratch.write("e/e.onnx", escaping)), {"own folder"}));

    const std::string tensors = read_file(import_fixtures + "timm/model.safetensors");
    scratch.write("m/config.json", read_file(import_fixtures + "timm/config.json"));
    EXPECT_TRUE(mentions(refusal(scratch.path("m")), {"no model.safetensors"}));
    scratch.write("m/model.safetensors", tensors.substr(0, tensors.size() - 1));
    EXPECT_TRUE(mentions(refusal(scratch.path("m")), {"model.safetensors", "cut off"}));
    std::string renamed = tensors;
    renamed.replace(renamed.find("layer2.0.se.fc1.weight"), 1, "L");
    scratch.write("m/model.safetensors", renamed);
    EXPECT_TRUE(mentions(refusal(scratch.path("m")), {"Layer2.0.se.fc1.weight has no place"}));
    scratch.write("m/config.json", R"({"architecture": "resnetblur50"})");
    EXPECT_TRUE(mentions(refusal(scratch.path("m")), {"resnetblur50", "ONNX"}));
    scratch.write("m/config.json",
                  R"({"architecture": "resnet18", "model_args": {"output_stride": 8}})");
    EXPECT_TRUE(mentions(refusal(scratch.path("m")), {"output_stride", "ONNX"}));
}

TEST(Import, VariantsThatTheTensorsDoNotShowAreRefusedByName) {
    const Scratch scratch;
    for (const std::string name :
         {"mobilenetv3_rw", "mobilenetv4_conv_aa_large", "efficientnet_b0_gn",
          "efficientnet_blur_b0", "convnext_atto_rms", "convnextv2_atto"}) {
        scratch.write("config.json", fmt::format(R"({{"architecture": "{}"}})", name));
        EXPECT_TRUE(
            mentions(error_of([&] { import_model(scratch.folder(), {}); }), {name, "ONNX"}));
    }
}

TEST(Import, TheLicenceComesFromTheCardOrElseTheConfigAndIsShown) {
    const Scratch scratch;
    const std::string source = scratch.path("source");
    scratch.copy_in(import_fixtures + "convnext_large_mlp", "source");
    for (const auto& [card, licence] :
         {std::pair{"# A card with no header\n", "mit"},
          {"\r\n---\r\nlicense: other\r\nlicense_name: ours\r\n---\r\n: [", "ours"},
          {"---\nlicense:\n- mit\n- bsd\n---\n", "mit, bsd"},
          {"---\nlicense: \"a\\n[b]\"\n---\n", "a\n[b]"}}) {
        scratch.write("source/README.md", card);
        EXPECT_EQ(import_model(source, {}).model.provenance.licence, licence);
    }
    const std::string file = scratch.path("a.safetensors");
    const std::string shown = "Licence: a\\x0a[b]\n";
    EXPECT_TRUE(mentions(import_model(source, {}).cfg_text, {"# " + shown}));
    EXPECT_TRUE(mentions(run_shell(fmt::format("{} import {} {}", net_program(), source, file)).out,
                         {shown}));
    EXPECT_TRUE(mentions(run_net({"info", file}).out, {"Source: source\n" + shown}));
    EXPECT_EQ(Json::parse(run_net({"info", file, "--json"}).out).field("licence").as_string(),
              "a\n[b]");
}

TEST(Import, EditedFilesAreReplacedOnlyByForce) {
    const Scratch scratch;
    const std::string command =
        fmt::format("{} import {}timm {}", net_program(), import_fixtures, scratch.path("a.v1"));
    EXPECT_TRUE(
        mentions(run_shell(command).out, {"a.v1.names", "mean=0.4,0.5,0.6", "from config.json"}));
    EXPECT_EQ(run_shell(command).status, 0);
    const std::string names = scratch.write("a.v1.names", "edited");
    std::remove(scratch.path("a.v1.cfg").c_str());
    EXPECT_TRUE(fails_with(run_shell(command), 1, {names, "--force"}));
    EXPECT_EQ(list_names(scratch.folder()),
              (std::vector<std::string>{"a.v1.names", "a.v1.weights"}));
    EXPECT_EQ(read_file(names), "edited");
    EXPECT_EQ(run_shell(command + " --force").status, 0);
    EXPECT_EQ(read_file(names), "ant\nbee\nwasp\n");
}

TEST(Import, DataMayNotLinkOutOfTheModelsFolder) {
    const Scratch scratch;
    const std::string graph = read_file(import_fixtures + "small.new.onnx");
    const std::string data = read_file(import_fixtures + "small.new.onnx.data");
    const auto outcome = [&](const std::string& folder, const std::string& data_file) {
        const std::string model = scratch.write(folder + "/a.onnx", graph);
        make_link(data_file, scratch.path(folder + "/small.new.onnx.data"));
        return error_of([&] { import_model(model, {}); });
    };
    const std::string outside = scratch.write("model-private/key", data);
    EXPECT_TRUE(mentions(outcome("model", outside), {"model-private/key", "own folder"}));
    EXPECT_TRUE(mentions(outcome("hub/models--a--b/snapshots/0", outside), {"own folder"}));
    EXPECT_EQ(outcome("within", scratch.write("within/parts/1", data)), "no error");

    scratch.write("hub/models--a--b/blobs/own", data);
    EXPECT_EQ(outcome("hub/models--a--b/snapshots/1/onnx", "../../../blobs/own"), "no error");
    scratch.write("hub/blobs/ab/abcd", data);
    make_link("../../blobs/ab/abcd", scratch.path("hub/models--a--b/blobs/shared"));
    EXPECT_EQ(outcome("hub/models--a--b/snapshots/2", "../../blobs/shared"), "no error");
}

}  // namespace
}  // namespace dusknet

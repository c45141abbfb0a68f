// A model as one file, and the one word that names it in commands and in the C API.

#include "network/model_file.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "base/run_files.h"
#include "include/dusknet.h"
#include "jobs/model_source.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/deep_files.h"
#include "support/mock_server.h"

namespace dusknet {
namespace {

const std::string float_model_fixture = "tests/fixtures/model-1.safetensors";
const std::string int8_model_fixture = "tests/fixtures/model-1-int8.safetensors";

Model open_whole(const std::string& bytes) {
    const FileOrBytes file("a.safetensors", {bytes});
    return open_model(file.model_file()->cfg(), {.weights = file});
}

Floats output_for_grey(Model model) {
    Plan plan(model, {});
    Predictor predictor(plan);
    std::fill_n(predictor.next_input(), model.architecture().input_shape().size(), 0.5F);
    const float* output = predictor.predict(1);
    return {output, output + model.architecture().output_shape().size()};
}

/// The fixture after a change that another program has made, with no checksum.
std::string edited_model(const std::function<void(Safetensors&)>& edit) {
    const std::string bytes = read_file(float_model_fixture);
    Safetensors file(bytes);
    file.metadata.erase("checksum");
    edit(file);
    return file.encode("cfg");
}

TEST(ModelFile, Version1StillOpens) {
    const Floats when_written{0.091073424F, 0.99478507F, 0.51323599F};
    Model int8 = open_whole(read_file(int8_model_fixture));
    EXPECT_TRUE(int8.quantization.has_value());
    EXPECT_EQ(int8.names.of(1), "second");
    EXPECT_EQ(encode_model(int8, ""), read_file(int8_model_fixture));
    EXPECT_TRUE(all_close(output_for_grey(std::move(int8)), when_written, 1e-6));

    const Model model = open_whole(read_file(float_model_fixture));
    Model darknet(read_cfg("tests/fixtures/format-0.2.cfg"));
    load_weights(darknet, {"tests/fixtures/format-0.2.weights"});
    EXPECT_EQ(parameter_values(model), parameter_values(darknet));
    EXPECT_EQ(model.seen, 640);
    EXPECT_EQ(model.names.names, (std::vector<std::string>{"ant", "Bär", "say \"cow\""}));
}

TEST(ModelFile, TheChecksumCoversShapesAndTypes) {
    const std::string whole = read_file(float_model_fixture);
    for (const bool changes_type : {false, true}) {
        Safetensors file(whole);
        auto& [type, lengths, bytes] = file.tensors.begin()->second;
        if (changes_type) {
            type = "I32";
        } else {
            lengths.push_back(1);
        }
        EXPECT_TRUE(
            mentions(error_of([&] { ModelFile(file.encode("dusknet"), "a"); }), {"a is damaged"}));
    }
}

TEST(ModelFile, EveryChangedByteIsNoticedOrMeansNothing) {
    const std::string whole = read_file(float_model_fixture);
    const std::string expected = encode_model(open_whole(whole), "");
    for (size_t i = 9; i < whole.size(); ++i) {
        std::string bytes = whole;
        bytes[i] ^= 1;
        const std::string error =
            error_of([&] { EXPECT_EQ(encode_model(open_whole(bytes), ""), expected) << i; });
        EXPECT_TRUE(error == "no error" || mentions(error, {"a.safetensors"})) << error;
    }
    EXPECT_TRUE(mentions(error_of([&] { open_whole(whole.substr(0, whole.size() - 1)); }),
                         {"a.safetensors", "damaged or cut off"}));
}

TEST(ModelFile, SaysWhyItCannotBeOpened) {
    const auto error_after = [](const std::function<void(Safetensors&)>& edit) {
        return error_of([&] { open_whole(edited_model(edit)); });
    };
    EXPECT_EQ(error_after([](Safetensors& file) { file.metadata["cfg"].insert(0, "\n"); }),
              "no error");
    EXPECT_TRUE(mentions(error_after([](Safetensors& file) { file.metadata["dusknet"] = "2"; }),
                         {"has format 2", "use a newer"}));
    EXPECT_TRUE(mentions(error_after([](Safetensors& file) { file.metadata.erase("dusknet"); }),
                         {"not a model of Dusknet's", "config.json"}));
    EXPECT_TRUE(mentions(error_after([](Safetensors& file) {
                             file.tensors["1.weights"].lengths = {18, 3};
                         }),
                         {"no tensor 1.weights of 3x18", "layer 1 [connected]"}));
    EXPECT_TRUE(mentions(error_after([](Safetensors& file) {
                             file.put("1.biases", "F32", {3}, as_bytes(Floats(3, NAN)));
                         }),
                         {"NaN", "layer 1"}));
    const Cfg other = cfg_of("[net] inputs=8 [connected] output=3");
    EXPECT_TRUE(mentions(error_of([&] { open_model(other, {.weights = float_model_fixture}); }),
                         {"another network", "give it alone"}));
}

struct WholeModels : testing::Test {
    using Words = std::vector<std::string>;

    Scratch scratch;
    const std::string classifier =
        "[net] width=16 height=16 channels=1 batch=8 epochs=3 adam=1 learning_rate=0.03 fit=1 "
        "[conv] filters=8 size=3 stride=2 activation=relu [conv] filters=8 batch_normalize=1 "
        "[avgpool] [connected] output=5 activation=linear [softmax]";
    const std::string cfg = scratch.path("a.cfg");
    const RunFiles files = RunFiles::in(scratch.path("out"), cfg);
    const std::string set = scratch.path("set");
    std::string photo;

    /// Its images have 16 bits.
    WholeModels() {
        for (Index i = 0; i < 24; ++i) {
            photo = scratch.write(fmt::format("set/{}/{}/{}.png", i < 16 ? "train" : "valid",
                                              i % 2 == 0 ? "cold" : "wärm", i),
                                  deep_png_bytes(thermal_image(7500, i % 2 == 1 ? 90 : 0, i)));
        }
    }

    Outcome train(const std::string& words, const std::string& data, Words more = {}) const {
        more.insert(more.begin(), {"train", scratch.write_cfg("a.cfg", words), "--data", data,
                                   "--out", scratch.path("out")});
        return run_net(more);
    }

    /// What a command prints for these files, which must be something.
    static std::string printed(const std::string& command, Words words, const Words& more) {
        words.insert(words.begin(), command);
        words.insert(words.end(), more.begin(), more.end());
        const Outcome outcome = run_shell(net_command(words, "cpu"));
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.out;
    }

    /// A copy under another name, among files that would mislead it if it read them.
    std::string moved(const std::string& model) const {
        scratch.write("far/b.names", "x\ny\nz\n");
        scratch.write("far/b.encoding", "{}");
        return scratch.write("far/b.safetensors", read_file(model));
    }

    void expect_same_alone(const std::string& command, const Words& more) const {
        const std::string best = files.weights(is_file(files.weights("best")) ? "best" : "final");
        const std::string expected = printed(command, {files.cfg(), best}, more);
        EXPECT_GT(expected.size(), 20U);
        EXPECT_EQ(printed(command, {moved(files.model())}, more), expected);
        EXPECT_FALSE(mentions(read_file(files.model()), {"data="}));
        EXPECT_FALSE(mentions(read_file(files.model()), {scratch.folder()}));
    }
};

TEST_F(WholeModels, AClassifierOfDeepImagesIsTheSameAloneInFloatAndInt8) {
    const Outcome trained = train(classifier, set, {"--set", "mean=0.3"});
    EXPECT_TRUE(mentions(trained.out, {"test " + files.model() + " " + set})) << trained.err;
    expect_same_alone("test", {photo, "--json"});
    expect_same_alone("valid", {"--data", set, "--json"});
    const std::string in_float = printed("test", {files.model()}, {photo});
    EXPECT_TRUE(mentions(in_float, {"wärm"}));
    EXPECT_EQ(printed("test", {cfg, files.model()}, {photo}), in_float);
    EXPECT_EQ(
        printed("test", {"--top", "2", "--json", files.model()}, {photo}),
        printed("test", {scratch.write("no-ending", read_file(files.model()))}, {photo, "--json"}));

    const Words options{"--data", set, "--max-drop", "100"};
    const std::string small = scratch.path("small.safetensors");
    printed("quantize", {files.model(), small}, options);
    printed("quantize", {files.cfg(), files.weights("best"), scratch.path("a.int8")}, options);
    EXPECT_EQ(printed("test", {moved(small)}, {photo, "--json"}),
              printed("test", {files.cfg(), scratch.path("a.int8")}, {photo, "--json"}));
    EXPECT_TRUE(mentions(printed("info", {small}, {}), {"int8"}));
    for (const std::string& weights : {scratch.path("a.int8"), files.weights("best")}) {
        EXPECT_TRUE(
            fails_with(run_net({"test", weights, photo}), 1, {weights, "give its cfg before it"}));
    }
    EXPECT_TRUE(fails_with(run_net({"train", small, "--data", set}), 1, {"is a quantized model"}));
}

TEST_F(WholeModels, ADetectorIsTheSameAlone) {
    train(
        "[net] width=32 height=32 channels=3 batch=16 max_batches=2 fit=1 letter_box=1 "
        "[conv] filters=4 size=8 stride=8 [conv] filters=6 activation=linear "
        "[yolo] classes=1 num=1 anchors=8,8",
        "data/digit-scenes");
    expect_same_alone("test", {"data/digit-scenes/valid/007.jpg", "--thresh", "0.01", "--json"});
}

TEST(ModelFile, ItsSizeComesBeforeThatOfACfg) {
    const std::string layers = " channels=1 [convolutional] filters=2 [avgpool] [softmax]";
    Model model = model_of("[net] width=6 height=4" + layers);
    model.allocate();
    const FileOrBytes file("a.safetensors", SharedBytes::of(encode_model(model, "")));
    const Model opened = open_model(cfg_of("[net] width=8 height=8" + layers), {.weights = file});
    EXPECT_EQ(opened.architecture().input_shape(), (Shape{1, 4, 6}));
}

TEST_F(WholeModels, ATablesModelIsTheSameAlone) {
    const std::string table = "data/penguins/penguins.csv";
    train(
        "[net] batch=32 epochs=2 fit=1 column=species [connected] output=1 activation=linear "
        "[softmax]",
        table);
    expect_same_alone("test", {table, "--csv"});
    train(
        "[net] batch=32 epochs=2 column=body_mass_g [connected] output=1 activation=linear [cost]",
        table);
    expect_same_alone("test", {table, "--csv"});
}

TEST_F(WholeModels, AModelOfTextIsTheSameAlone) {
    std::string book;
    for (int i = 0; i < 100; ++i) {
        book += "the quick brown fox\n";
    }
    train(
        "[net] inputs=256 time_steps=8 batch=8 max_batches=5 [lstm] output=8 "
        "weights_order=pjreddie [connected] output=256 activation=linear [softmax]",
        scratch.write("book.txt", book));
    expect_same_alone("generate", {"--length", "40"});
}

TEST_F(WholeModels, ARunKeepsItsBestThroughAResumeAndIsSetAsideWhole) {
    train(classifier, set);
    const std::string first = read_file(files.model());
    std::filesystem::remove(files.model());
    EXPECT_EQ(train(classifier, set, {"--resume"}).status, 0);
    EXPECT_EQ(read_file(files.model()), first);
    EXPECT_EQ(train(classifier, set, {"--resume", "--set", "epochs=6"}).status, 0);
    expect_same_alone("test", {photo, "--json"});

    const std::string resumed = read_file(files.model());
    const Outcome again =
        run_net({"train", files.model(), "--data", set, "--out", scratch.path("out")});
    EXPECT_TRUE(mentions(again.err, {"2 known, and 0 new"}));
    EXPECT_EQ(read_file(files.previous().model()), resumed);
    expect_same_alone("test", {photo, "--json"});
}

TEST_F(WholeModels, ARunsModelResumesWithItsData) {
    train(classifier, set);
    EXPECT_TRUE(mentions(printed("train", {files.model()},
                                 {"--resume", "--out", scratch.path("out"), "--set", "epochs=6"}),
                         {"Trained for"}));
    const Outcome unaided = run_net({"valid", files.model()});
    EXPECT_TRUE(fails_with(unaided, 1, {"names no data set; give one with --data PATH\n"}));
}

TEST_F(WholeModels, NoOneElsesFileIsReplaced) {
    const std::string foreign = read_file("tests/fixtures/import/timm/model.safetensors");
    scratch.write("out/a.safetensors", foreign);
    EXPECT_TRUE(fails_with(train(classifier, set), 1, {files.model(), "--force"}));
    for (const Words& words : {Words{"export", float_model_fixture, files.model()},
                               {"quantize", float_model_fixture, files.model()},
                               {"import", "tests/fixtures/import/timm", files.model()}}) {
        const Outcome outcome =
            words[0] == "import"
                ? run_shell(fmt::format("{} import {} {}", net_program(), words[1], words[2]))
                : run_net(words);
        EXPECT_TRUE(fails_with(outcome, 1, {files.model(), "--force"}));
    }
    EXPECT_EQ(read_file(files.model()), foreign);
    EXPECT_EQ(run_net({"export", float_model_fixture, files.model(), "--force"}).status, 0);
    EXPECT_EQ(run_net({"export", int8_model_fixture, files.model()}).status, 0);
}

TEST_F(WholeModels, NoModelIsLostToARunOrToItsOwnCopy) {
    const std::string lone = read_file(float_model_fixture);
    scratch.write("out/a.safetensors", lone);
    EXPECT_TRUE(fails_with(run_net({"quantize", int8_model_fixture, files.model()}), 1,
                           {"not a quantized model"}));
    ASSERT_EQ(train(classifier, set).status, 0);
    EXPECT_TRUE(read_file(files.previous().model()) == lone);
    EXPECT_TRUE(fails_with(run_net({"export", float_model_fixture, files.model()}), 1,
                           {"the model of a run"}));
    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_open(float_model_fixture.c_str(), nullptr, &network), DUSKNET_OK);
    EXPECT_EQ(dusknet_save(network, files.model().c_str()), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"the model of a run"}));
    dusknet_free(network);
}

TEST_F(WholeModels, ExportGoesByTheEndingAndOnnxRunsAsItIs) {
    train(classifier, set);
    const std::string expected = printed("test", {files.model()}, {photo});
    printed("export", {files.model(), scratch.path("c.weights")}, {});
    EXPECT_EQ(read_file(scratch.path("c.weights")), read_file(files.weights("best")));
    EXPECT_EQ(printed("test", {scratch.path("c.cfg"), scratch.path("c.weights")}, {photo}),
              expected);
    printed("export", {files.model(), scratch.path("d.onnx")}, {});
    EXPECT_EQ(printed("test", {scratch.path("d.onnx")}, {photo}), expected);
    EXPECT_TRUE(fails_with(run_net({"export", files.model(), scratch.path("e.safetensor")}), 2,
                           {"Did you mean .safetensors?"}));
    EXPECT_TRUE(fails_with(run_net({"quantize", files.model(), scratch.path("e.safetensor")}), 2,
                           {"Did you mean .safetensors?"}));
    EXPECT_TRUE(fails_with(run_shell(net_program() + " import a.onnx e.onnx"), 2, {"only export"}));
    EXPECT_FALSE(is_file(scratch.path("e.safetensor")));
}

TEST_F(WholeModels, AHubNameIsFittedButAMistypedFileAsksNoServer) {
    MockServer hub([](const std::string& request) {
        const std::string header = fmt::format("X-Repo-Commit: {}\r\n", std::string(40, 'a'));
        for (const std::string file : {"config.json", "model.safetensors"}) {
            if (request.find(file) != std::string::npos) {
                return MockServer::answer(200, read_file("tests/fixtures/import/timm/" + file),
                                          header);
            }
        }
        return MockServer::answer(200, "---\nlicense: mit\n---\n# A card: for [ants\n", header);
    });
    const auto run_there = [&](const Words& words) {
        return run_shell(fmt::format(
            "cd {} && HF_HUB_CACHE=cache HF_HUB_OFFLINE= TRANSFORMERS_OFFLINE= HF_TOKEN=none "
            "HF_ENDPOINT={} no_proxy='*' {}",
            scratch.folder(), hub.url(), net_command(words)));
    };
    for (const char* word : {"me/a.safetensors", "me/a.safetensor", "me/a.onxx", "me/a.onnx",
                             "me/a.cgf", "me/a.weights", "set/a", "backup/a", "cfg/mnist"}) {
        EXPECT_TRUE(fails_with(run_there({"test", word, photo}), 1, {word, "o such file"}));
    }
    EXPECT_EQ(hub.take_requests(), "");

    const Outcome trained =
        run_there({"train", "me/ants.v1_in1k", "--data", set, "--set", "epochs=1"});
    EXPECT_TRUE(mentions(trained.out, {"test backup/ants.v1_in1k.safetensors"})) << trained.err;
    const Model model = open_whole(read_file(scratch.path("backup/ants.v1_in1k.safetensors")));
    EXPECT_EQ(model.names.names, (Words{"cold", "wärm"}));
    EXPECT_EQ(model.provenance.source, "me/ants.v1_in1k");
    EXPECT_EQ(model.provenance.licence, "mit");
}

TEST_F(WholeModels, AFoldersPathIsNotKept) {
    const std::string folder = absolute_path("tests/fixtures/import/timm/");
    ASSERT_TRUE(names_a_model(folder));
    EXPECT_EQ(name_of_run(folder), "timm");
    const FileOrBytes file = find_model(folder, {"width=48", "height=32"}, {}, ignore_warning);
    EXPECT_TRUE(mentions(file.model_file()->cfg_text(), {"width=48\nheight=32"}));
    EXPECT_EQ(file.model_file()->provenance().source, "timm");
    EXPECT_EQ(file.read().find("fixtures"), std::string::npos);
}

TEST_F(WholeModels, TheCApiOpensFitsAndSaves) {
    dusknet_network* network = nullptr;
    EXPECT_EQ(dusknet_open(scratch.write_cfg("a.cfg", classifier).c_str(), nullptr, &network),
              DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"not a model file"}));
    ASSERT_EQ(dusknet_open("tests/fixtures/import/timm", nullptr, &network), DUSKNET_OK);
    const std::string out = "out=" + scratch.path("out");
    const std::array<const char*, 3> options{out.c_str(), "epochs=1", nullptr};
    const dusknet_job job{options.data(), nullptr, nullptr, nullptr};
    dusknet_data data{};
    data.path = set.c_str();
    EXPECT_EQ(dusknet_train(network, &data, &job), DUSKNET_OK) << dusknet_error();
    const std::string saved = scratch.path("saved.safetensors");
    EXPECT_EQ(dusknet_save(network, saved.c_str()), DUSKNET_OK) << dusknet_error();
    dusknet_free(network);
    EXPECT_EQ(printed("test", {saved}, {photo, "--json"}),
              printed("test", {scratch.path("out/timm.safetensors")}, {photo, "--json"}));

    ASSERT_EQ(dusknet_open(saved.c_str(), nullptr, &network), DUSKNET_OK);
    EXPECT_STREQ(dusknet_class_name(network, 1), "wärm");
    dusknet_free(network);
}

}  // namespace
}  // namespace dusknet

// Text and other sequences: as data, in training, and as it is generated.

#include "base/text.h"

#include <fmt/ranges.h>

#include "base/files.h"
#include "base/json.h"
#include "compute/ops/softmax.h"
#include "data/batch_reader.h"
#include "data/data_set.h"
#include "include/dusknet.h"
#include "network/weights.h"
#include "support/layer_check.h"
#include "support/scratch.h"
#include "tasks/text/generation.h"
#include "tasks/text/next_byte.h"
#include "tasks/training/task_training.h"
#include "train/validation/evaluator.h"

namespace dusknet {
namespace {

const std::string window_model =
    "[net] inputs=3 batch=16 epochs=6 adam=1 learning_rate=0.02 [embedding] vocabulary=256 "
    "output=4 [connected] output=16 activation=tanh [connected] output=256 activation=linear "
    "[softmax]";
const std::string each_byte_head =
    " [convolutional] filters=256 activation=linear [softmax] spatial=1";
const std::string each_byte_start = "[net] inputs=4 [embedding] vocabulary=256 output=5 ";
const std::string each_byte_model = each_byte_start + each_byte_head;
const std::string one_hot_model =
    "[net] inputs=256 time_steps=4 [connected] output=256 activation=linear [softmax]";

std::string repeated(const std::string& piece, Index times) {
    std::string text;
    for (Index i = 0; i < times; ++i) {
        text += piece;
    }
    return text;
}

/// A sample's input, and then its target.
Floats sample_of(const Samples& samples, const DataSpec& spec, Index sample) {
    const BatchReader reader(samples, spec);
    Floats both(spec.input.floats() + reader.targets().floats());
    reader.read({&sample, 1}, {both.data(), both.data() + spec.input.floats()});
    return both;
}

Floats ids_of(const std::string& text) {
    return {text.begin(), text.end()};
}

TEST(Text, SoftmaxAndConnectedTakeEachPixel) {
    check_layers({19, 2, 3}, "[softmax] spatial=1 temperature=2");
    check_layers({5, 1, 7}, "[softmax] spatial=1 [convolutional] filters=2");
    check_layers({5, 1, 7}, with_time_steps + "[connected] output=6 batch_normalize=1");
}

TEST(Text, CrossEntropyOfTokensIsThatOfThePlainKernel) {
    constexpr Index rows = 5;
    const auto measure = [](Index classes, bool is_of_tokens, bool accumulate) {
        const SoftmaxShape shape{{classes, 1, 1}, 1, 0.05F, is_of_tokens};
        TestBuffer x(random_floats(rows * classes, 1), host());
        TestBuffer ids({0, 2, 1, static_cast<float>(classes - 1), 2}, host());
        TestBuffer results(random_floats(rows + rows * classes, 2), host());
        TestBuffer workspace(shape.workspace(rows), host());
        cross_entropy(shape, rows, x.span(), {ids.span(), true}, results.span().part(0, rows), 30,
                      {results.span().from(rows), accumulate}, workspace.span());
        return results.values();
    };
    on_every_instruction_set([&](Device& /*device*/) {
        // The exponents reach 40, and each is rounded to a float.
        EXPECT_TRUE(all_close(measure(3, true, false), measure(3, false, false), 1e-5));
        EXPECT_TRUE(all_close(measure(37, true, true), measure(37, false, true), 1e-5));
    });
}

TEST(Text, IsCutIntoWindowsAndItsLastTenthValidates) {
    const Scratch scratch;
    const std::string path =
        scratch.write("a.txt", "\xef\xbb\xbf" + repeated("abcdefghi", 10) + "0123456789");
    const DataSpec window = architecture_of(window_model).data;
    DataSet data = load_data_set(path, window);
    EXPECT_EQ(data.train->size(), 87);
    EXPECT_EQ(sample_of(*data.train, window, 86), ids_of("fghi"));
    EXPECT_EQ(data.valid->size(), 7);
    EXPECT_EQ(sample_of(*data.valid, window, 1), ids_of("1234"));

    const DataSpec each = architecture_of(each_byte_model).data;
    data = load_data_set(path, each);
    EXPECT_EQ(data.train->size(), 22);
    EXPECT_EQ(data.valid->size(), 2);
    EXPECT_EQ(sample_of(*data.valid, each, 1), ids_of("45675678"));
    EXPECT_EQ(load_validation_set(path, each, {.validates_all = true}).valid->size(), 24);

    const DataSpec one_hot = architecture_of(one_hot_model).data;
    Floats expected(1024);
    for (Index i = 0; i < 4; ++i) {
        expected[256 * i + 'a' + i] = 1;
        expected.push_back(static_cast<float>('b' + i));
    }
    EXPECT_EQ(sample_of(*load_data_set(path, one_hot).train, one_hot, 0), expected);
}

TEST(Text, EveryLineEndingIsALineFeed) {
    const Scratch scratch;
    const std::string path = scratch.write("a.txt", "a\r\n\rb\r");
    const DataSpec spec = architecture_of(window_model).data;
    const DataSet data = load_validation_set(path, spec, {.validates_all = true});
    EXPECT_EQ(data.valid->size(), 2);
    EXPECT_EQ(sample_of(*data.valid, spec, 1), ids_of("\n\nb\n"));
}

TEST(Text, BadInputIsNamed) {
    const Scratch scratch;
    const auto error_for = [&](const std::string& words, const std::string& text) {
        return error_of(
            [&] { load_data_set(scratch.write("a.txt", text), architecture_of(words).data); });
    };
    const std::string book = repeated("abc\n", 30);
    EXPECT_TRUE(mentions(error_for(window_model, "short"), {"a.txt has 5 bytes", "last tenth"}));
    EXPECT_TRUE(
        mentions(error_for(window_model, std::string("\xff\xfex\0y\0", 6)), {"has 2 bytes"}));
    EXPECT_TRUE(mentions(error_for(window_model, "caf\xe9"), {"has 4 bytes"}));
    EXPECT_TRUE(mentions(error_for(each_byte_start + "[softmax]", book), {"not a model of text"}));
    EXPECT_TRUE(mentions(error_for("[net] inputs=128 time_steps=2 [softmax]", book + "\u00e9"),
                         {"line 31 of", "not ASCII"}));
    EXPECT_TRUE(mentions(error_for("[net] inputs=256 time_steps=2 flip=1 [softmax]", book),
                         {"cannot be augmented"}));
    EXPECT_TRUE(mentions(error_for("[net] inputs=256 [softmax]", book), {"holds no data set"}));
    EXPECT_TRUE(
        mentions(error_for("[net] width=2 height=2 channels=1 time_steps=2 [softmax]", book),
                 {"time_steps", "inputs=N"}));
}

TEST(Text, OtherKindsOfDataAreNotTakenForSequences) {
    const Scratch scratch;
    const DataSpec spec = architecture_of(window_model).data;
    const std::string lines = repeated("1,2,3,4\n", 40);
    EXPECT_TRUE(mentions(error_of([&] { load_data_set(scratch.write("a.data", lines), spec); }),
                         {"the text file itself"}));
    EXPECT_NE(error_of([&] { load_data_set(scratch.write("a.csv", lines), spec); }), "no error");

    const std::string cfg = scratch.write_cfg(
        "b.cfg", "[net] inputs=3 time_steps=2 epochs=1 [avgpool] [connected] output=10 [softmax]");
    EXPECT_TRUE(
        fails_with(run_net({"train", cfg, "--data", "data/mnist-5k", "--out", scratch.folder()}), 1,
                   {"time steps"}));
    for (const std::string name : {"photos/a/1.pgm", "photos/b/1.pgm"}) {
        scratch.write(name, "P5 1 1 255 x");
    }
    const DataSpec of_two = architecture_of("[net] inputs=2 time_steps=2 [avgpool] [softmax]").data;
    EXPECT_TRUE(mentions(error_of([&] { load_data_set(scratch.path("photos"), of_two); }),
                         {"holds images", "takes sequences"}));
    const InputSpec series = architecture_of("[net] inputs=3 time_steps=2 [cost]").data.input;
    Floats input(series.floats());
    const std::array<std::uint8_t, 3> pixel{};
    EXPECT_TRUE(mentions(error_of([&] {
                             series.fit(ImageView::planar({3, 1, 1}, pixel.data()), input.data());
                         }),
                         {"takes sequences"}));
}

TEST(Text, BytesInASeriesAreNumbersAndASquareOneHasItsStepsFirst) {
    const Scratch scratch;
    scratch.write("train_x.npy", npy_bytes("|u1", "(1, 2, 2)", "\1\2\3\4"));
    scratch.write("train_y.npy",
                  npy_bytes("<f4", "(1, 2, 2)", bytes_of_values(Floats{5, 6, 7, 8})));
    const DataSpec spec = architecture_of("[net] inputs=2 time_steps=2 [cost]").data;
    EXPECT_EQ(sample_of(*load_data_set(scratch.folder(), spec).train, spec, 0),
              (Floats{1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST(Text, RefusesLookingAheadAndWarnsOfHavingNoPast) {
    const auto warnings_for = [](const std::string& words) {
        std::string warnings;
        const Model model = model_of(words);
        const DataSet data = load_data_set("README.md", model.data_spec());
        training_of(model.data_spec())
            .check(model, data, "README.md",
                   [&](const std::string& warning) { warnings += warning; });
        return warnings;
    };
    const auto with_layer = [&](const std::string& layer) {
        return warnings_for(each_byte_start + "[convolutional] filters=3 " + layer +
                            each_byte_head);
    };
    EXPECT_TRUE(mentions(error_of([&] { with_layer("[attention]"); }), {"layer 2", "may see"}));
    EXPECT_TRUE(mentions(error_of([&] { with_layer("size=3 pad=1"); }), {"layer 1", "may see"}));
    EXPECT_EQ(with_layer("[attention] causal=1"), "");
    EXPECT_EQ(with_layer("size_x=3 padding_left=2"), "");
    EXPECT_EQ(with_layer("[conv] filters=3 [sam] from=-2 [channel_shuffle] groups=3"), "");
    EXPECT_EQ(with_layer("[lstm] output=2"), "");
    EXPECT_EQ(warnings_for(window_model), "");
    EXPECT_TRUE(mentions(warnings_for("[net] inputs=256 time_steps=1 [rnn] output=256 [softmax]"),
                         {"time_steps=64"}));
}

TEST(Text, ArraysOfSequencesHaveTheirStepsFirstOrLast) {
    const Scratch scratch;
    const auto first_sample = [&](const std::string& end, const std::string& x_shape,
                                  const std::string& y) {
        scratch.write("train_x.npy",
                      npy_bytes("<f4", x_shape, bytes_of_values(Floats{0, 1, 2, 3, 4, 5})));
        scratch.write("train_y.npy", y);
        const DataSpec spec = architecture_of("[net] inputs=2 time_steps=3 " + end).data;
        return sample_of(*load_data_set(scratch.folder(), spec).train, spec, 0);
    };
    const std::string values = bytes_of_values(Floats{6, 7, 8, 9, 10, 11});
    EXPECT_EQ(first_sample("[cost]", "(1, 3, 2)", npy_bytes("<f4", "(1, 2, 3)", values)),
              (Floats{0, 1, 2, 3, 4, 5, 6, 9, 7, 10, 8, 11}));
    EXPECT_EQ(first_sample("[cost]", "(1, 2, 3)", npy_bytes("<f4", "(1, 3, 2)", values)),
              (Floats{0, 3, 1, 4, 2, 5, 6, 7, 8, 9, 10, 11}));
    const auto with_classes = [&](const std::string& shape, const std::string& classes) {
        return first_sample("[softmax]", "(1, 3, 2)", npy_bytes("|u1", shape, classes));
    };
    EXPECT_EQ(with_classes("(1, 3)", {1, 0, 1}), (Floats{0, 1, 2, 3, 4, 5, 1, 0, 1}));
    EXPECT_TRUE(mentions(error_of([&] {
                             with_classes("(1, 3)", {1, 2, 1});
                         }),
                         {"class 2", "0 to 1"}));
    EXPECT_TRUE(mentions(error_of([&] { with_classes("(1,)", {1}); }), {"must be Nx3"}));
}

TEST(Text, TheLossIsThatOfATokenAndPerplexityItsExponential) {
    const Scratch scratch;
    const std::string path = scratch.write("a.txt", repeated("abcdefg", 30));
    on_every_gpu([&](Device& gpu) {
        for (Device* device : {&host(), &gpu}) {
            Model model = model_of(each_byte_model, *device);
            const DataSet data = load_data_set(path, model.data_spec());
            initialize_weights(model, 1);
            const Metrics random = Evaluator(model, *data.valid, 2).evaluate();
            EXPECT_NEAR(std::log(random[{"perplexity", ""}]), random[loss_name], 1e-5);
            set_parameters(model, Floats(parameter_values(model).size()));
            EXPECT_NEAR(Evaluator(model, *data.valid, 2).evaluate()[loss_name], std::log(256),
                        1e-5);
        }
    });
}

/// After each byte, NextByte must give what the whole network gives for the text up to there.
void expect_next_bytes_of(const std::string& words, Index tokens_in_a_pass) {
    const std::string text = "Dusk";
    const auto check = [&](Device& device) {
        Model model = model_of(words, device);
        initialize_weights(model, 1);
        NextByte next(model);
        EXPECT_EQ(next.plan().architecture().data.input.sequence_length(), tokens_in_a_pass)
            << words;
        Plan plan(model, {});
        TestBuffer input(model.data_spec().input.floats(), host());
        next.form().write(text, input.span().overwrite());
        plan.refresh();
        plan.forward(input.span(), {1});
        const float* whole = plan.output_of(plan.layers().back()->index).on(host()).read();
        for (const char byte : text) {
            next.append(byte);
            EXPECT_TRUE(all_close(next.probabilities(), Floats(whole, whole + 256), 2e-5)) << words;
            whole += 256;
        }
    };
    check(host());
    on_every_gpu(check);
}

TEST(Text, ATokenAtATimeGivesWhatTheWholeSequenceDoes) {
    expect_next_bytes_of(one_hot_model, 1);
    expect_next_bytes_of(
        each_byte_start + "[rnn] output=6 [gru] output=5 [lstm] output=7" + each_byte_head, 1);
    expect_next_bytes_of(
        each_byte_start + "[convolutional] filters=5 [dropout] [shortcut] from=0" + each_byte_head,
        1);
    expect_next_bytes_of(each_byte_start +
                             "[convolutional] filters=5 size_x=2 padding_left=1 padding_right=0" +
                             each_byte_head,
                         4);
}

TEST(Text, SamplingFollowsTheTemperatureAndTheTop) {
    const Floats probabilities{0.1F, 0.6F, 0, 0.3F};
    const auto counts_of = [&](const Sampling& sampling) {
        std::vector<int> counts(4);
        for (int i = 0; i < 460; ++i) {
            ++counts[sampling.draw(probabilities, (i + 0.5) / 460)];
        }
        return counts;
    };
    EXPECT_EQ(counts_of({1}), (std::vector{46, 276, 0, 138}));
    EXPECT_EQ(counts_of({0.5}), (std::vector{10, 360, 0, 90}));
    EXPECT_EQ(counts_of({0.5, 2}), (std::vector{0, 368, 0, 92}));
    EXPECT_EQ(counts_of({0}), (std::vector{0, 460, 0, 0}));
}

TEST(Text, WhatRandomWeightsWriteIsStillText) {
    Model model = model_of(window_model);
    initialize_weights(model, 1);
    const auto text_for = [&](Index seed) {
        std::string all;
        generate_text(model, {.length = 2000, .seed = seed}, [&](const std::string& text, Index) {
            all += text;
            return true;
        });
        return all;
    };
    const std::string text = text_for(1);
    EXPECT_EQ(valid_utf8(text), text);
    EXPECT_EQ(text.find_first_of(std::string("\0\a\b\x1b\x7f", 5)), std::string::npos);
    EXPECT_EQ(text_for(1), text);
    EXPECT_NE(text_for(2), text);
}

TEST(Text, IsLearnedAndThenWrittenByTheCommandAndTheApi) {
    const Scratch scratch;
    const std::string cfg = scratch.write_cfg("a.cfg", window_model);
    const std::string book = scratch.write("my book.md", repeated("caf\u00e9 \u20ac5\n", 40));
    const std::string weights = scratch.path("a_best.weights");
    const Outcome trained = run_net({"train", cfg, "--data", book, "--out", scratch.folder()});
    EXPECT_TRUE(
        mentions(trained.out, {"perplexity 1.0", " generate " + scratch.path("a.safetensors")}));
    const Outcome valid = run_net({"valid", cfg, weights, "--data", book, "--json"});
    EXPECT_LT(json_field(valid.out, "perplexity"), 1.1);
    EXPECT_EQ(json_field(valid.out, "top1"), 1);
    EXPECT_EQ(
        run_net({"generate", cfg, weights, "--prompt", "caf", "--length", "10", "--top", "1"}).out,
        "caf\u00e9 \u20ac5\nca\n");
    const auto after = [&](const std::string& prompt) {
        return run_net({"generate", cfg, weights, "--prompt", prompt, "--temperature", "9"})
            .out.substr(prompt.size());
    };
    EXPECT_EQ(after("5\r\n"), after("5\n"));
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, book}), 1, {" generate " + cfg}));
    EXPECT_TRUE(fails_with(run_net({"generate", cfg, weights, "--length", "0"}), 2, {"--length"}));

    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(cfg.c_str(), weights.c_str(), nullptr, &network), DUSKNET_OK);
    std::vector<std::string> pieces;
    const auto until_five = [](const dusknet_event* event, void* context) {
        static_cast<std::vector<std::string>*>(context)->emplace_back(event->text);
        return event->kind == DUSKNET_EVENT_TEXT && event->text[0] == '5' ? 1 : 0;
    };
    const std::array<const char*, 2> options{"temperature=0", nullptr};
    const char* report = nullptr;
    const dusknet_job job{options.data(), until_five, &pieces, &report};
    EXPECT_EQ(dusknet_generate(network, "caf", &job), DUSKNET_OK);
    EXPECT_EQ(pieces, (std::vector<std::string>{"\u00e9", " ", "\u20ac", "5"}));
    EXPECT_TRUE(mentions(report, {"\"text\"", "\"\u00e9 \u20ac5\""}));
    dusknet_free(network);
}

}  // namespace
}  // namespace dusknet

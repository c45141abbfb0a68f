// The layers' own arithmetic is checked in layers_test.cpp.

#include <fmt/format.h>

#include <map>

#include "base/files.h"
#include "convert/import.h"
#include "convert/onnx_export.h"
#include "jobs/importing.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/plain_network.h"
#include "support/scratch.h"
#include "support/steps.h"
#include "tasks/text/next_byte.h"
#include "train/check/device_check.h"

namespace dusknet {
namespace {

const std::string tiny_gpt =
    "[net] inputs=6 batch=2 [embedding] vocabulary=7 output=8 [position] init_value=1 "
    "[layernorm] [conv] filters=24 activation=linear [attention] heads=2 causal=1 "
    "[conv] filters=8 activation=linear [shortcut] from=1 [embedding] share_index=0";

/// Both are in the order of memory.
Floats transformer_output(Model& model, const Floats& input) {
    Plan plan(model, {});
    Predictor predictor(plan);
    std::copy(input.begin(), input.end(), predictor.next_input());
    const float* output = predictor.predict(1);
    return {output, output + model.architecture().output_shape().size()};
}

TEST(Transformer, TiedWeightsActLikeACopyWhoseGradientAddsToTheirs) {
    on_every_device([](Device& device) {
        const std::string start =
            "[net] inputs=5 batch=3 learning_rate=0 [embedding] vocabulary=7 output=4 ";
        const Floats table = random_floats(28, 1);
        Floats copied = table;
        copied.resize(28 + 7);  // the convolution's biases
        copied.insert(copied.end(), table.begin(), table.end());
        TrainingRig tied(model_of(start + "[embedding] share_index=0 [cost]", device));
        TrainingRig untied(model_of(start + "[conv] filters=7 activation=linear [cost]", device));
        set_parameters(tied.model, table);
        set_parameters(untied.model, copied);
        EXPECT_TRUE(all_close(tied.take_steps(2), untied.take_steps(2), 1e-5));
        const Floats apart = parameter_gradients(untied.plan);
        Floats together(28);
        std::transform(apart.end() - 28, apart.end(), apart.begin(), together.begin(), std::plus{});
        EXPECT_TRUE(all_close(parameter_gradients(tied.plan), together, 1e-5));
    });
}

TEST(Transformer, MemoryIsLinearInTheLength) {
    const auto check = [](Device& device) {
        const auto memory_for = [&](Index tokens) {
            Model model = model_of(fmt::format("[net] width={} height=1 channels=1 "
                                               "[conv] filters=6 [attention] [cost]",
                                               tokens),
                                   device);
            return Plan::measure(model, {Mode::training, 1}).at(&device);
        };
        EXPECT_LT(memory_for(40'000), 4.1 * memory_for(10'000));
    };
    check(host());
    on_every_gpu(check);
}

TEST(Transformer, HugeScoresPickOneValue) {
    on_every_device([](Device& device) {
        constexpr Index tokens = 200;
        Model model = model_of("[net] width=200 height=1 channels=3 [attention] causal=1", device);
        Floats sequence;
        Floats expected;
        for (Index token = 0; token < tokens; ++token) {
            // An even token wants the greatest key, which is its own, and an odd one the least.
            const auto number = static_cast<float>(token);
            sequence.insert(sequence.end(), {token % 2 == 0 ? 64.0F : -64.0F, number, number + 1});
            expected.push_back(token % 2 == 0 ? number + 1 : 1);
        }
        EXPECT_TRUE(all_close(transformer_output(model, sequence), expected, 1e-5));
    });
}

TEST(Transformer, KeptKeysAndValuesGiveWhatTheWholePassDoes) {
    constexpr Index context = 140;  // more than a tile of keys on either device
    const std::string block =
        "[layernorm] [conv] filters=18 activation=linear [attention] heads=2 causal=1 "
        "[shortcut] from=-4 ";
    const std::string cfg =
        "[net] inputs=140 [embedding] vocabulary=128 output=6 [position] init_value=1 " + block +
        block + "[embedding] share_index=0 [softmax] spatial=1 temperature=10";
    Floats text;
    for (Index i = 0; i <= context; ++i) {
        text.push_back(static_cast<float>(i * 37 % 101));
    }
    const auto check = [&](Device& device) {
        Model model = model_of(cfg, device);
        initialize_weights(model, 1);
        NextByte next(model);
        ASSERT_EQ(next.plan().architecture().input_shape().size(), 1);
        const auto expect_prediction = [&](const Floats& whole, Index place) {
            const Floats expected(&whole[place * 128], &whole[place * 128] + 128);
            EXPECT_TRUE(all_close(next.probabilities(), expected, 2e-5)) << place;
        };
        const Floats whole = transformer_output(model, {text.begin(), text.end() - 1});
        for (Index place = 0; place < context; ++place) {
            next.append(static_cast<char>(text[place]));
            expect_prediction(whole, place);
        }
        // Once the context is full, it starts again from its later half.
        next.append(static_cast<char>(text.back()));
        Floats later_half(text.end() - context / 2, text.end());
        later_half.resize(context);
        expect_prediction(transformer_output(model, later_half), context / 2 - 1);
    };
    check(host());
    on_every_gpu(check);
}

TEST(Transformer, MistakesInTheCfgAreExplained) {
    const auto refusal = [](const std::string& layers) {
        return error_of(
            [&] { architecture_of("[net] inputs=6 [embedding] vocabulary=7 output=8 " + layers); });
    };
    EXPECT_TRUE(mentions(refusal("[attention] heads=2"), {"2 heads", "8 channels", "filters=24"}));
    EXPECT_TRUE(mentions(refusal("[token] index=6"), {"index", "-6", "5"}));
    EXPECT_TRUE(mentions(refusal("[embedding]"), {"first layer", "share_index"}));
    EXPECT_TRUE(mentions(refusal("[conv] filters=3 [embedding] share_index=0"), {"output=3"}));
    EXPECT_TRUE(mentions(refusal("[position] [embedding] share_index=1"), {"is [position]"}));
}

TEST(Transformer, NoKeySizesATiedOutput) {
    const Architecture network = architecture_of(tiny_gpt + " [token] [softmax]");
    EXPECT_TRUE(network.output_layers().empty());
    EXPECT_EQ(network.data.output_key, "");
}

TEST(Transformer, PassesNetCheck) {
    on_every_device([](Device& device) {
        Model model = model_of(tiny_gpt + " [cost]", device);
        initialize_weights(model, 1);
        EXPECT_TRUE(check_device(model).agrees());
    });
}

TEST(Transformer, ExportsComeBack) {
    const Scratch scratch;
    for (const std::string& cfg :
         {tiny_gpt, std::string("[net] width=3 height=2 channels=1 [conv] filters=6 [position] "
                                "[position] class_token=1 [attention] [layernorm] epsilon=0.5 "
                                "[layernorm] share_index=4 [token] index=-2")}) {
        Model model = model_of(cfg);
        set_parameters(model, random_floats(std::ssize(parameter_values(model)), 1));
        ImportedModel imported =
            import_model(scratch.write("a.onnx", export_model(model).serialize("a")), {});
        const Floats ids{3, 0, 6, 6, 1, 2};
        EXPECT_TRUE(all_close(transformer_output(imported.model, ids),
                              transformer_output(model, ids), 1e-5));
    }
}

/// A model in Transformers' files, with random tensors: patches of 2x2, 4 channels and 2 heads. It
/// also keeps a cfg that spells out each of the source's operations, with the parameters for that.
class MiniatureVit {
public:
    std::string cfg = "[net] width=4 height=4 channels=3 ";
    Doubles parameters;
    std::map<std::string, Floats> tensors;

    MiniatureVit(bool is_dinov2, bool classifies, Index side = 2) : is_dinov2_(is_dinov2) {
        const std::string family = is_dinov2 ? "dinov2." : "vit.";
        const std::string body = classifies ? family : "";
        add_layer("[convolutional] filters=4 size=2 stride=2 activation=linear",
                  body + "embeddings.patch_embeddings.projection", {4, 3, 2, 2});
        Floats table = add_tensor(body + "embeddings.position_embeddings", {1, side * side + 1, 4});
        const Floats token = add_tensor(body + "embeddings.cls_token", {1, 1, 4});
        std::transform(token.begin(), token.end(), table.begin(), table.begin(), std::plus{});
        cfg += "[position] class_token=1 ";
        use(table);
        add_block(body + "encoder.layer.0.");
        add_block(body + "encoder.layer.1.");
        add_layer("[layernorm] epsilon=0.01", body + "layernorm", {4});
        cfg += "[token] ";
        if (classifies && is_dinov2) {
            cfg +=
                "[route] layers=-2 [convolutional] filters=4 groups=4 size_x=5 activation=linear ";
            use(Floats(4));
            for (Index channel = 0; channel < 4; ++channel) {
                use({0, 0.25, 0.25, 0.25, 0.25});  // the mean of the patches
            }
            cfg += "[route] layers=-3,-1 ";
        }
        if (classifies) {
            add_layer("[connected] output=3 activation=linear", "classifier",
                      {3, is_dinov2 ? 8 : 4});
            cfg += "[softmax]";
        }
    }

    /// Returns the folder.
    std::string write(const Scratch& scratch, const std::string& processor) const {
        const std::string header = "{" + header_.substr(1) + "}";
        scratch.write("vit/model.safetensors",
                      bytes_of_values(std::vector{std::ssize(header)}) + header + bytes_);
        scratch.write("vit/config.json",
                      fmt::format(R"({{"model_type": "{}", "num_attention_heads": 2,
                                       "layer_norm_eps": 0.01}})",
                                  is_dinov2_ ? "dinov2" : "vit"));
        scratch.write("vit/preprocessor_config.json", processor);
        return scratch.path("vit");
    }

private:
    const Floats& add_tensor(const std::string& name, const std::vector<Index>& lengths) {
        const Floats& values = tensors[name] =
            random_floats(count_elements(lengths), std::ssize(bytes_));
        std::string shape = describe_lengths(lengths);
        std::replace(shape.begin(), shape.end(), 'x', ',');
        const size_t start = bytes_.size();
        bytes_ += bytes_of_values(values);
        header_ +=
            fmt::format(R"(,"{}": {{"dtype": "F32", "shape": [{}], "data_offsets": [{},{}]}})",
                        name, shape, start, bytes_.size());
        return values;
    }

    void use(const Floats& values) {
        parameters.insert(parameters.end(), values.begin(), values.end());
    }

    void add_layer(const std::string& section, const std::string& module,
                   const std::vector<Index>& lengths) {
        cfg += section + " ";
        use(add_tensor(module + ".bias", {lengths[0]}));
        use(add_tensor(module + ".weight", lengths));
    }

    /// `length` counts the branch's layers.
    void end_branch(const std::string& scale, Index length) {
        cfg +=
            fmt::format("[convolutional] filters=4 groups=4 activation=linear [shortcut] from={} ",
                        -length - 2);
        use(Floats(4));
        use(is_dinov2_ ? add_tensor(scale, {4}) : Floats(4, 1));
    }

    void add_block(const std::string& block) {
        const std::string norm = "[layernorm] epsilon=0.01";
        const std::string linear = "[convolutional] filters=4 activation=linear";
        add_layer(norm, block + (is_dinov2_ ? "norm1" : "layernorm_before"), {4});
        add_layer(linear, block + "attention.attention.query", {4, 4});
        add_layer("[route] layers=-2 " + linear, block + "attention.attention.key", {4, 4});
        add_layer("[route] layers=-4 " + linear, block + "attention.attention.value", {4, 4});
        add_layer("[route] layers=-5,-3,-1 [attention] heads=2 " + linear,
                  block + "attention.output.dense", {4, 4});
        end_branch(block + "layer_scale1.lambda1", 9);
        add_layer(norm, block + (is_dinov2_ ? "norm2" : "layernorm_after"), {4});
        add_layer("[convolutional] filters=6 activation=exact_gelu",
                  block + (is_dinov2_ ? "mlp.fc1" : "intermediate.dense"), {6, 4});
        add_layer(linear, block + (is_dinov2_ ? "mlp.fc2" : "output.dense"), {4, 6});
        end_branch(block + "layer_scale2.lambda1", 3);
    }

    bool is_dinov2_;
    std::string header_;
    std::string bytes_;
};

const std::string stretching_processor = R"({"size": 4})";

TEST(Transformer, ImportsComputeWhatTheirSourcesSpellOut) {
    plain::Tensor image(1, {3, 4, 4});
    const Floats levels = random_floats(image.shape.size(), 1);
    image.values.assign(levels.begin(), levels.end());
    Floats input(levels.size());
    image.interleave_into(input.data());
    for (const bool is_dinov2 : {false, true}) {
        for (const bool classifies : {false, true}) {
            const Scratch scratch;
            const MiniatureVit source(is_dinov2, classifies);
            const plain::Result expected =
                plain::run(cfg_of(source.cfg), source.parameters, image, nullptr, std::nullopt);
            ImportedModel imported = import_model(source.write(scratch, stretching_processor), {});
            EXPECT_TRUE(all_close(transformer_output(imported.model, input),
                                  expected.outputs.back().values, 2e-5))
                << source.cfg;
            EXPECT_TRUE(imported.model.architecture().warnings.empty());
        }
    }
}

TEST(Transformer, ImportsTakeTheirProcessorsAndInterpolatePositions) {
    const Scratch scratch;
    const MiniatureVit source(true, false, 4);
    EXPECT_TRUE(mentions(import_model(source.write(scratch, stretching_processor), {}).cfg_text,
                         {"width=4", "resize=stretch\nantialias=1\nmean=0.5\nstd=0.5\n"}));
    const ImportedModel imported =
        import_model(source.write(scratch, R"({"size": {"shortest_edge": 10}, "crop_size": 8})"),
                     {.size = ImageSize{4, 8}});
    EXPECT_TRUE(mentions(imported.cfg_text, {"crop_fraction=0.8\n", "antialias=bicubic"}));

    // The rows stay, and the columns halve. Halfway between places, the cubic weighs them by -3,
    // 19, 19 and -3 thirty-seconds, and the edge counts twice.
    const Floats& learned = source.tensors.at("embeddings.position_embeddings");
    Floats expected;
    for (Index i = 0; i < 32; ++i) {  // as [y][x][channel]
        const bool is_left = i / 4 % 2 == 0;
        const auto from_edge = [&](Index x) {
            return learned[(1 + i / 8 * 4 + (is_left ? x : 3 - x)) * 4 + i % 4];
        };
        expected.push_back((16 * from_edge(0) + 19 * from_edge(1) - 3 * from_edge(2)) / 32);
    }
    const Parameter& table = *imported.model.architecture().layers[1]->parameters()[0];
    EXPECT_TRUE(all_close(std::span(table.values.read(), 36).subspan(4), expected, 1e-6));
}

TEST(Transformer, FitGivesFeaturesAClassifierAndTheResultCanBeQuantized) {
    const Scratch scratch;
    const std::string out = scratch.path("dino");
    import_to_files({MiniatureVit(true, false).write(scratch, stretching_processor), out}, {},
                    ignore_warning);
    for (int i = 0; i < 40; ++i) {
        const bool is_dark = i % 2 == 0;
        scratch.write(fmt::format("photos/{}/{}.ppm", is_dark ? "dark" : "light", i),
                      "P6 4 4 255 " + std::string(48, static_cast<char>(is_dark ? i : 255 - i)));
    }
    std::vector<std::string> train{"train",
                                   out + ".cfg",
                                   out + ".weights",
                                   "--data",
                                   scratch.path("photos"),
                                   "--out",
                                   scratch.path("run"),
                                   "--set=epochs=20",
                                   "--set=freeze=0",
                                   "--set=learning_rate=0.01",
                                   "--set=head_rate=3"};
    EXPECT_TRUE(fails_with(run_net(train), 1, {"no loss", "--fit"}));
    EXPECT_TRUE(fails_with(run_net({"test", train[1], train[2], scratch.path("photos/dark/0.ppm")}),
                           1, {"features", "--fit"}));
    train.emplace_back("--fit");
    EXPECT_TRUE(mentions(run_net(train).out, {"validation accuracy 100.00%"}));

    const std::string cfg = scratch.path("run/dino.cfg");
    const std::string quantized = scratch.path("dino.int8");
    EXPECT_EQ(run_shell(fmt::format("{} quantize {} {} {} --data {}", net_program(), cfg,
                                    scratch.path("run/dino_final.weights"), quantized,
                                    scratch.path("photos")))
                  .status,
              0);
    const Outcome tried = run_shell(net_command(
        {"test", cfg, quantized, scratch.path("photos/light/1.ppm"), "--top=1"}, "cpu"));
    EXPECT_TRUE(mentions(tried.out, {"%  light"}));
}

}  // namespace
}  // namespace dusknet

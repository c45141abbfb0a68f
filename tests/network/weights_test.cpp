#include "network/weights.h"

#include <numeric>

#include "base/files.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

const std::string fixture = "tests/fixtures/format-0.2.weights";
constexpr Index header_size = 20;
constexpr Index convolution_values = 24;
constexpr Index all_values = 90;

struct Weights : testing::Test {
    Scratch scratch;
    Model model{read_cfg("tests/fixtures/format-0.2.cfg")};
    std::string bytes = read_file(fixture);

    std::string load_error(const std::string& content) {
        return error_of([&] { load_weights(model, scratch.write("a.weights", content)); });
    }

    static Floats counting() {
        Floats values(all_values);
        std::iota(values.begin(), values.end(), 1);
        return values;
    }
};

TEST_F(Weights, Format02OpensAndIsWrittenByteForByte) {
    load_weights(model, fixture);
    EXPECT_EQ(parameter_values(model), counting());
    save_weights(model, scratch.path("a.weights"));
    EXPECT_EQ(read_file(scratch.path("a.weights")), bytes);
}

TEST_F(Weights, ANegativeVarianceShowsThatTheLayersDiffer) {
    constexpr Index first_variance = 6;  // after two each of biases, scales and means
    bytes.replace(header_size + bytes_of(first_variance), bytes_of(1), bytes_of_values(Floats{-1}));
    EXPECT_TRUE(mentions(load_error(bytes), {"layer 0", "negative variance"}));
}

TEST_F(Weights, EveryDarknetHeaderLoads) {
    for (const auto& header :
         std::vector<std::vector<std::int32_t>>{{0, 1, 0, 7}, {0, 2, 5, 7, 0}, {1, 0, 0, 7, 0}}) {
        initialize_weights(model, 1);
        EXPECT_EQ(load_error(bytes_of_values(header) + bytes.substr(header_size)), "no error");
        EXPECT_EQ(parameter_values(model), counting());
    }
}

TEST_F(Weights, OldestFilesStoreConnectedWeightsTransposed) {
    const Floats expected = counting();
    Floats stored = expected;
    constexpr Index first = convolution_values + 3;
    for (Index i = 0; i < Index{3} * 18; ++i) {
        stored[first + i % 18 * 3 + i / 18] = expected[first + i];
    }
    EXPECT_EQ(load_error(bytes_of_values(Floats{1e-4F, 0.9F, 5e-4F, 0}) + bytes_of_values(stored)),
              "no error");
    EXPECT_EQ(parameter_values(model), expected);
}

TEST_F(Weights, WrongSizesGiveBothAndTheLayer) {
    EXPECT_TRUE(mentions(load_error(bytes.substr(0, 200)),
                         {"has 200 bytes", "needs 380", "layer 1 [connected]"}));
    EXPECT_TRUE(mentions(load_error(bytes.substr(0, 18)), {"has 18 bytes", "layer 0"}));
    EXPECT_TRUE(mentions(load_error(bytes + "more"), {"has 384 bytes", "needs 380", "4 are left"}));
}

TEST_F(Weights, OtherContentIsNamed) {
    EXPECT_TRUE(mentions(load_error("\n<!DOCTYPE html><html>Not found</html>"), {"an HTML page"}));
    EXPECT_TRUE(mentions(load_error("version https://git-lfs.github.com/spec/v1\n"), {"Git LFS"}));
    EXPECT_TRUE(mentions(load_error(""), {"an empty file"}));
    for (const float bad : {NAN, INFINITY}) {
        EXPECT_TRUE(
            mentions(load_error(bytes.replace(header_size + 8, 4, bytes_of_values(Floats{bad}))),
                     {"NaN or infinity", "scales of layer 0"}));
    }
}

TEST_F(Weights, TrainingTakesAFileThatEndsAtALayer) {
    const std::string whole_layer =
        scratch.write("a", bytes.substr(0, header_size + bytes_of(convolution_values)));
    EXPECT_EQ(load_first_layers(model, whole_layer, std::nullopt), 1);
    EXPECT_EQ(parameter_values(model)[convolution_values - 1], convolution_values);
    EXPECT_EQ(load_first_layers(model, fixture, std::nullopt), 3);

    const std::string other_head = scratch.write("b", bytes.substr(0, 200));
    EXPECT_TRUE(mentions(error_of([&] { load_first_layers(model, other_head, std::nullopt); }),
                         {"--keep-layers"}));
    EXPECT_TRUE(
        mentions(error_of([&] { load_first_layers(model, other_head, 2); }), {"at most 1"}));
    EXPECT_EQ(load_first_layers(model, other_head, 1), 1);
    EXPECT_EQ(load_first_layers(model, other_head, -2), 1);
}

TEST_F(Weights, AResizedLayerIsNeverFilledFromLeftoverBytes) {
    const auto model_with = [](const std::string& hidden, const std::string& classes) {
        return model_of("[net] width=2 height=2 channels=3 [convolutional] filters=" + hidden +
                        " [convolutional] filters=" + classes + " [avgpool] [softmax]");
    };
    Model old = model_with("6", "10");
    initialize_weights(old, 1);
    save_weights(old, scratch.path("old"));
    std::string warnings;
    const auto kept_by = [&](Model changed, Index keep_layers) {
        warnings.clear();
        return load_first_layers(changed, scratch.path("old"), keep_layers,
                                 [&](const std::string& message) { warnings += message; });
    };
    EXPECT_EQ(kept_by(model_with("6", "10"), -2), 2);
    EXPECT_EQ(kept_by(model_with("6", "2"), -3), 1);
    EXPECT_EQ(warnings, "");
    EXPECT_EQ(kept_by(model_with("6", "2"), -2), 1);
    EXPECT_TRUE(mentions(warnings, {"layer 1 [convolutional]", "not taken"}));
    EXPECT_FALSE(mentions(warnings, {"cannot be checked"}));
    EXPECT_EQ(kept_by(model_with("4", "2"), -3), 1);
    EXPECT_TRUE(mentions(warnings, {"layers 0 to 0", "cannot be checked"}));
}

TEST_F(Weights, ValuesThatAreNotFiniteAreNeverSaved) {
    const std::string path = scratch.write("a.weights", "precious");
    set_parameters(model, Floats(all_values, INFINITY));
    EXPECT_TRUE(mentions(error_of([&] { save_weights(model, path); }), {"biases of layer 0"}));
    EXPECT_EQ(read_file(path), "precious");
}

TEST(Initialization, FollowsHeAndTheSeed) {
    Model model = model_of("[net] width=5 height=5 channels=8 [convolutional] filters=200 size=5");
    initialize_weights(model, 1);
    const Floats values = parameter_values(model);
    EXPECT_EQ(Floats(values.begin(), values.begin() + 200), Floats(200, 0));
    // The standard errors over 40,000 draws are 0.0005 and 0.00007.
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / 40'000, 0, 0.002);
    EXPECT_NEAR(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 40'000,
                2.0 / 200, 0.0003);
    initialize_weights(model, 2);
    EXPECT_NE(parameter_values(model), values);
    initialize_weights(model, 1);
    EXPECT_EQ(parameter_values(model), values);
}

}  // namespace
}  // namespace dusknet

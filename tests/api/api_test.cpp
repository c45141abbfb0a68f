// The C API.

#include <thread>

#include "base/files.h"
#include "image/image.h"
#include "include/dusknet.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

using Handle = std::unique_ptr<dusknet_network, decltype(&dusknet_free)>;

/// Its outputs are the softmax of the mean red, green and blue.
constexpr const char* colours = "[net]\nwidth=2\nheight=2\nchannels=3\n[avgpool]\n[softmax]";

/// Learns a function of two numbers.
constexpr const char* learner =
    "[net]\ninputs=2\nbatch=4\nadam=1\nlearning_rate=0.05\n[connected]\noutput=8\nactivation=tanh\n"
    "[connected]\noutput=1\nactivation=linear\n[cost]";
const Floats corners{0, 0, 0, 1, 1, 0, 1, 1};
const Floats exclusive_or{0, 1, 1, 0};

Handle load(const char* cfg, const char* names = nullptr, const char* option = nullptr,
            const std::string& weights = "") {
    const std::string device = "device=" + tested_device();
    const std::string precision = precision_setting();
    const std::array<const char*, 4> options{device.c_str(), precision.c_str(), option, nullptr};
    dusknet_network* network = nullptr;
    dusknet_load_memory(cfg, weights.empty() ? nullptr : weights.data(), weights.size(), names,
                        options.data(), &network);
    return {network, dusknet_free};
}

Floats run(const Handle& network, const Floats& inputs, size_t samples) {
    const dusknet_shape shape = dusknet_output_shape(network.get());
    Floats outputs(samples * shape.channels * shape.height * shape.width);
    EXPECT_EQ(dusknet_run(network.get(), inputs.data(), samples, outputs.data()), DUSKNET_OK)
        << dusknet_error();
    return outputs;
}

Floats learn(const Handle& network, int steps) {
    for (int step = 0; step < steps; ++step) {
        EXPECT_EQ(
            dusknet_train_step(network.get(), corners.data(), exclusive_or.data(), 4, nullptr),
            DUSKNET_OK);
    }
    return run(network, corners, 4);
}

TEST(Api, DescribesANetwork) {
    const Handle network = load(colours, "red\r\ngrün\r\nblue", "width=5");
    EXPECT_EQ(dusknet_input_shape(network.get()).width, 5);
    EXPECT_EQ(dusknet_output_shape(network.get()).channels, 3);
    EXPECT_EQ(dusknet_class_count(network.get()), 3);
    EXPECT_STREQ(dusknet_class_name(network.get(), 1), "grün");
    EXPECT_EQ(dusknet_class_name(network.get(), 3), nullptr);
    EXPECT_FALSE(dusknet_is_detector(network.get()));
    EXPECT_TRUE(mentions(dusknet_warnings(load("[net]\ninputs=1\nbacth=2\n[softmax]").get()),
                         {"Did you mean batch?"}));
}

TEST(Api, OpensAModelInMemoryAndNeedsItNoLonger) {
    const Scratch scratch;
    const Handle original = load(learner);
    const Floats learned = learn(original, 5);
    ASSERT_EQ(dusknet_save(original.get(), scratch.path("a.safetensors").c_str()), DUSKNET_OK);
    std::string bytes = read_file(scratch.path("a.safetensors"));
    dusknet_network* opened = nullptr;
    EXPECT_EQ(dusknet_open_memory(bytes.data(), bytes.size() - 1, nullptr, &opened),
              DUSKNET_FAILED);
    ASSERT_EQ(dusknet_open_memory(bytes.data(), bytes.size(), nullptr, &opened), DUSKNET_OK);
    std::ranges::fill(bytes, 'x');
    EXPECT_TRUE(all_close(run({opened, dusknet_free}, corners, 4), learned, 1e-6));
    EXPECT_EQ(dusknet_open_memory(bytes.data(), bytes.size(), nullptr, &opened), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"not a model file"}));
}

TEST(Api, ClassifiesPixelsAsItDoesTheirFile) {
    const Handle network = load(colours, "red\ngreen\nblue");
    // Green, with alpha, and with a gap after each row.
    const std::vector<std::uint8_t> pixels{0, 255, 0, 7, 99, 0, 255, 0, 7};
    const dusknet_image image{pixels.data(), 1, 2, 4, 5};
    dusknet_results results{};
    ASSERT_EQ(dusknet_classify(network.get(), &image, 2, &results), DUSKNET_OK);
    ASSERT_EQ(results.count, 2);
    EXPECT_STREQ(results.items[0].name, "green");
    const double expected = std::exp(1) / (std::exp(1) + 2);
    EXPECT_NEAR(results.items[0].probability, expected, 1e-6);

    const Scratch scratch;
    save_image({{4, 2, 1}, pixels.data(), 5, 4, 1}, scratch.path("a.png"));
    ASSERT_EQ(dusknet_classify_file(network.get(), scratch.path("a.png").c_str(), 9, &results),
              DUSKNET_OK);
    EXPECT_EQ(results.count, 3);
    EXPECT_NEAR(results.items[0].probability, expected, 1e-6);
}

TEST(Api, DetectsInPixelsOfTheImage) {
    const Handle network = load(
        "[net]\nwidth=8\nheight=8\nchannels=1\n[convolutional]\nfilters=6\nsize=8\ninit_value="
        "0\nactivation=linear\n[yolo]\nclasses=1\nanchors=4,2");
    const std::vector<std::uint8_t> pixels(size_t{40} * 20);
    const dusknet_image image{pixels.data(), 40, 20, 1, 0};
    dusknet_results results{};
    ASSERT_EQ(dusknet_detect(network.get(), &image, 0.2F, 0.45F, &results), DUSKNET_OK);
    ASSERT_EQ(results.count, 1);
    const dusknet_result& box = results.items[0];
    EXPECT_TRUE(all_close(Floats{box.probability, box.left, box.top, box.width, box.height},
                          Floats{0.25, 10, 7.5, 20, 5}, 1e-6));
    EXPECT_EQ(dusknet_classify(network.get(), &image, 1, &results), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"dusknet_detect"}));
}

TEST(Api, TensorsAreChannelByChannel) {
    const Handle network = load("[net]\nwidth=2\nheight=1\nchannels=2\n[upsample]\nstride=2");
    EXPECT_EQ(run(network, {1, 2, 3, 4}, 1),
              (Floats{1, 1, 2, 2, 1, 1, 2, 2, 3, 3, 4, 4, 3, 3, 4, 4}));
}

TEST(Api, TrainsSavesAndLoads) {
    const Handle network = load(learner);
    const Floats learned = learn(network, 300);
    EXPECT_TRUE(all_close(learned, exclusive_or, 0.01));

    const Scratch scratch;
    const std::string weights = scratch.path("a.weights");
    ASSERT_EQ(dusknet_save(network.get(), weights.c_str()), DUSKNET_OK);
    EXPECT_EQ(run(load(learner, nullptr, nullptr, read_file(weights)), corners, 4), learned);
    dusknet_network* from_files = nullptr;
    ASSERT_EQ(dusknet_load(scratch.write("a.cfg", learner).c_str(), weights.c_str(), nullptr,
                           &from_files),
              DUSKNET_OK);
    EXPECT_TRUE(
        all_close(run({from_files, dusknet_free}, corners, 4), learned, 1e-2));  // a GPU takes tf32

    const Handle reloaded = load(learner, nullptr, nullptr, read_file(weights));
    EXPECT_EQ(dusknet_batch_size(reloaded.get()), 4);
    learn(reloaded, 1);
    ASSERT_EQ(dusknet_save(reloaded.get(), weights.c_str()), DUSKNET_OK);
    EXPECT_EQ(read_file(weights).substr(12, 8), bytes_of_values<Index>({1204}));  // samples seen
}

TEST(Api, ALossThatIsNotFiniteGoesBackToTheLastSuccessfulUse) {
    const Handle network = load(learner);
    const auto step_towards = [&](const Floats& targets) {
        return dusknet_train_step(network.get(), corners.data(), targets.data(), 4, nullptr);
    };
    const Floats last_run = learn(network, 3);
    EXPECT_EQ(step_towards(exclusive_or), DUSKNET_OK);
    dusknet_results results;
    EXPECT_EQ(dusknet_classify_file(network.get(), "missing.png", 1, &results), DUSKNET_FAILED);
    EXPECT_EQ(dusknet_save(network.get(), "missing/a.weights"), DUSKNET_FAILED);
    EXPECT_EQ(step_towards(Floats(4, 1e30F)), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"not finite at step 5"}));
    EXPECT_EQ(run(network, corners, 4), last_run);
    EXPECT_NE(learn(network, 1), last_run);
}

TEST(Api, ErrorsAreAStatusAndAMessage) {
    dusknet_network* none = nullptr;
    EXPECT_EQ(dusknet_load("missing.cfg", nullptr, nullptr, &none), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"missing.cfg"}));
    EXPECT_EQ(load("[net]\ninputs=1\n[conected]"), nullptr);
    EXPECT_TRUE(mentions(dusknet_error(), {"the cfg:3", "Did you mean connected?"}));
    EXPECT_EQ(load(learner, nullptr, nullptr, "<html>"), nullptr);
    EXPECT_EQ(dusknet_save(nullptr, "a"), DUSKNET_BAD_ARGUMENT);

    const Handle network = load(learner);
    const Floats before = run(network, corners, 4);
    EXPECT_EQ(dusknet_run(network.get(), corners.data(), 1, nullptr), DUSKNET_BAD_ARGUMENT);
    EXPECT_EQ(dusknet_train_step(network.get(), corners.data(), corners.data(), 5, nullptr),
              DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"batch=4"}));
    EXPECT_EQ(
        dusknet_train_step(network.get(), corners.data(), Floats(4, 1e30F).data(), 4, nullptr),
        DUSKNET_FAILED);
    EXPECT_EQ(run(network, corners, 4), before);
}

TEST(Api, HandlesAreSafeOnSeparateThreads) {
    const auto work = [] {
        const Handle images = load(read_file("cfg/mnist.cfg").c_str());
        Floats results = learn(load(learner), 50);
        for (int call = 0; call < 5; ++call) {
            const Floats outputs = run(images, random_floats(Index{3} * 784, call), 3);
            results.insert(results.end(), outputs.begin(), outputs.end());
        }
        return results;
    };
    const Floats expected = work();
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] { EXPECT_EQ(work(), expected); });
    }
}

/// With SANITIZE=1, LeakSanitizer is the judge.
TEST(Api, TenThousandCallsLeakNothing) {
    const Handle network = load(colours);
    const auto make_calls = [&](int count) {
        for (int call = 0; call < count; call += 5) {
            dusknet_results results{};
            EXPECT_EQ(
                dusknet_classify_file(network.get(), "data/mnist-5k/examples/7.png", 3, &results),
                DUSKNET_OK);
            EXPECT_EQ(dusknet_classify_file(network.get(), "README.md", 3, &results),
                      DUSKNET_FAILED);
            learn(load(learner), 1);
        }
        return heap_bytes_in_use();
    };
    const Index settled = make_calls(1000);
    // The allocator's caches move by less. The least leak, once in five calls, would be 64,000.
    EXPECT_LT(make_calls(10'000) - settled, 32'000);
}

}  // namespace
}  // namespace dusknet

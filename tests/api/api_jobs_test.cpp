// The C API's jobs, batches, parameters and copies.

#include <array>

#include "base/files.h"
#include "base/json.h"
#include "include/dusknet.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

/// A network that learns which of its two inputs is the greater.
class ApiJobs : public testing::Test {
protected:
    using Network = std::unique_ptr<dusknet_network, decltype(&dusknet_free)>;

    /// Counts the events of one kind, and stops the job at one of them.
    struct Follower {
        dusknet_event_kind kind = DUSKNET_EVENT_EPOCH;
        Index last = 0;  // 0 for none
        Index seen = 0;

        static int hear(const dusknet_event* event, void* context) {
            Follower& self = *static_cast<Follower*>(context);
            return event->kind == self.kind && ++self.seen == self.last ? 1 : 0;
        }
    };

    static Network load(const std::string& cfg) {
        const std::string device = "device=" + tested_device();
        const std::string precision = precision_setting();
        const std::array<const char*, 3> options{device.c_str(), precision.c_str(), nullptr};
        dusknet_network* network = nullptr;
        EXPECT_EQ(dusknet_load(cfg.c_str(), nullptr, options.data(), &network), DUSKNET_OK);
        return {network, dusknet_free};
    }

    dusknet_status train(Follower& follower, const char* option = nullptr) {
        const std::string out = "out=" + scratch.path("api");
        const std::array<const char*, 3> options{out.c_str(), option, nullptr};
        const dusknet_job job{options.data(), Follower::hear, &follower, &report};
        return dusknet_train(network.get(), &data, &job);
    }

    std::string weights_of(const Network& saved) const {
        EXPECT_EQ(dusknet_save(saved.get(), scratch.path("saved").c_str()), DUSKNET_OK);
        return read_file(scratch.path("saved"));
    }

    const Scratch scratch;
    const std::string cfg = scratch.write_cfg("greater.cfg",
                                              "[net] inputs=2 batch=2 epochs=8 learning_rate=0.5 "
                                              "[connected] output=2 activation=linear [softmax]");
    const Network network = load(cfg);
    const Floats x{1, 0, 0, 1, 0.8F, 0.1F, 0.2F, 0.9F};
    const std::vector<std::int64_t> y{0, 1, 0, 1};
    const std::array<std::int64_t, 2> shape{4, 2};
    const dusknet_array inputs{x.data(), DUSKNET_FLOAT32, 2, shape.data()};
    const dusknet_array labels{y.data(), DUSKNET_INT64, 1, shape.data()};
    const dusknet_data data{nullptr, inputs, labels, inputs, labels};
    const char* report = nullptr;
};

TEST_F(ApiJobs, AStoppedRunResumesToTheWeightsOfTheCommand) {
    scratch.write("set/train_x.npy", npy_bytes("<f4", "(4, 2)", bytes_of_values(x)));
    scratch.write("set/train_y.npy", npy_bytes("<i8", "(4,)", bytes_of_values(y)));
    ASSERT_EQ(
        run_net({"train", cfg, "--data", scratch.path("set"), "--out", scratch.folder()}).status,
        0);

    Follower steps{DUSKNET_EVENT_STEP, 5};
    ASSERT_EQ(train(steps), DUSKNET_OK) << dusknet_error();
    EXPECT_EQ(Json::parse(report).field("finished").as_word(), "false");
    Follower epochs;
    ASSERT_EQ(train(epochs, "resume=1"), DUSKNET_OK) << dusknet_error();
    EXPECT_EQ(json_field(report, "steps"), 16);
    EXPECT_EQ(weights_of(network), read_file(scratch.path("greater_final.weights")));

    const dusknet_job job{nullptr, nullptr, nullptr, &report};
    ASSERT_EQ(dusknet_validate(network.get(), &data, &job), DUSKNET_OK);
    EXPECT_EQ(json_field(report, "top1"), 1);
}

TEST_F(ApiJobs, ARunThatIsStoppedBeforeItStartsLeavesTheEarlierOne) {
    Follower whole;
    ASSERT_EQ(train(whole), DUSKNET_OK);
    EXPECT_EQ(whole.seen, 8);
    const std::string before = weights_of(network);
    Follower notes{DUSKNET_EVENT_NOTE, 1};
    EXPECT_EQ(train(notes), DUSKNET_STOPPED);
    EXPECT_EQ(report, nullptr);
    EXPECT_EQ(weights_of(network), before);
    EXPECT_EQ(read_file(scratch.path("api/greater_final.weights")), before);
}

TEST_F(ApiJobs, ACopyHasTheParametersThatWereWritten) {
    ASSERT_EQ(dusknet_parameter_count(network.get()), 2);
    const dusknet_parameter described = dusknet_describe_parameter(network.get(), 1);
    EXPECT_STREQ(described.name, "weights");
    EXPECT_EQ(described.rank, 2);
    EXPECT_EQ(dusknet_describe_parameter(network.get(), 2).name, nullptr);
    const Floats written{1, 2, 3, 4};
    const std::array<const float*, 2> sources{nullptr, written.data()};
    ASSERT_EQ(dusknet_write_parameters(network.get(), sources.data()), DUSKNET_OK);

    void* bytes = nullptr;
    size_t size = 0;
    ASSERT_EQ(dusknet_serialize(network.get(), &bytes, &size), DUSKNET_OK);
    dusknet_network* opened = nullptr;
    EXPECT_EQ(dusknet_deserialize(bytes, size - 1, &opened), DUSKNET_FAILED);
    EXPECT_EQ(dusknet_deserialize(bytes, size, &opened), DUSKNET_OK);
    dusknet_free_bytes(bytes);
    const Network copy(opened, dusknet_free);
    Floats read(4);
    const std::array<float*, 2> targets{nullptr, read.data()};
    EXPECT_EQ(dusknet_read_parameters(copy.get(), targets.data()), DUSKNET_OK);
    EXPECT_EQ(read, written);

    ASSERT_EQ(dusknet_copy(network.get(), &opened), DUSKNET_OK);
    const Network direct(opened, dusknet_free);
    std::ranges::fill(read, 0.0F);
    EXPECT_EQ(dusknet_read_parameters(direct.get(), targets.data()), DUSKNET_OK);
    EXPECT_EQ(read, written);
}

TEST_F(ApiJobs, ABatchMayMixFilesBytesAndPixels) {
    const Network colours =
        load(scratch.write_cfg("colours.cfg", "[net] width=1 height=1 channels=3 [softmax]"));
    const std::string red = scratch.write("red.ppm", "P6 1 1 255 \xff\x01\x01");
    const std::string green = "P6 1 1 255 \x01\xff\x01";
    const std::array<std::uint8_t, 3> blue{0, 0, 255};
    const std::array<dusknet_source, 3> images{{{red.c_str(), nullptr, 0, {}},
                                                {nullptr, green.data(), green.size(), {}},
                                                {nullptr, nullptr, 0, {blue.data(), 1, 1, 3, 0}}}};
    std::array<dusknet_results, 3> results{};
    ASSERT_EQ(dusknet_predict(colours.get(), images.data(), 3, 2, -1, 0, results.data()),
              DUSKNET_OK);
    for (int i = 0; i < 3; ++i) {
        ASSERT_EQ(results[i].count, 2);
        EXPECT_EQ(results[i].items[0].class_index, i);
    }
}

TEST_F(ApiJobs, BadArgumentsAreRefused) {
    dusknet_data both = data;
    both.path = "set";
    dusknet_data shapeless = data;
    shapeless.x.shape = nullptr;
    const dusknet_source nothing{};
    dusknet_results results{};
    for (const dusknet_status status :
         {dusknet_train(nullptr, nullptr, nullptr), dusknet_train(network.get(), &both, nullptr),
          dusknet_validate(network.get(), &shapeless, nullptr),
          dusknet_quantize(network.get(), nullptr, nullptr, nullptr),
          dusknet_export(network.get(), "new.cfg"), dusknet_import(nullptr, "out", nullptr),
          dusknet_predict(network.get(), &nothing, 1, 0, -1, 0, &results),
          dusknet_draw(&nothing, &results, 0, "out.png"),
          dusknet_read_parameters(network.get(), nullptr), dusknet_copy(network.get(), nullptr),
          dusknet_serialize(network.get(), nullptr, nullptr)}) {
        EXPECT_EQ(status, DUSKNET_BAD_ARGUMENT);
    }
}

}  // namespace
}  // namespace dusknet

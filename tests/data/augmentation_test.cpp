#include <fmt/format.h>

#include <numeric>
#include <set>

#include "data/batch_reader.h"
#include "data/data_set.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

using Bytes = std::vector<std::uint8_t>;

struct Copies {
    std::vector<Floats> inputs;
    std::vector<Floats> targets;

    std::set<Floats> distinct_inputs() const {
        return {inputs.begin(), inputs.end()};
    }
};

/// 400 augmented copies of a square image of class 0, from a set that also has a black one of
/// class 1. The pixels are given plane by plane, and come back in levels, pixel by pixel.
Copies draw(const std::string& keys, Index side, Bytes pixels) {
    const Index size = std::ssize(pixels);
    const Index channels = size / (side * side);
    const Architecture network = architecture_of(
        fmt::format("[net] width={0} height={0} channels={1} {2} [connected] output=2 [softmax]",
                    side, channels, keys));
    const Scratch scratch;
    pixels.resize(2 * size);
    scratch.write("train_x.npy", npy_bytes("|u1", fmt::format("(2, {0}, {1}, {1})", channels, side),
                                           bytes_of_values(pixels)));
    scratch.write("train_y.npy", npy_bytes("|u1", "(2,)", {0, 1}));
    const DataSet data = load_data_set(scratch.folder(), network.data);
    const BatchReader reader(*data.train, network.data);
    Copies copies;
    for (Index step = 1; step <= 400; ++step) {
        Floats& input = copies.inputs.emplace_back(size);
        reader.read_augmented(std::vector<Index>{0}, {1, step},
                              {input.data(), copies.targets.emplace_back(2).data()});
        std::for_each(input.begin(), input.end(),
                      [](float& value) { value = std::round(255 * value); });
    }
    return copies;
}

/// The least and the greatest of a measure of the inputs.
Floats range_of(const Copies& copies, const std::function<float(const Floats&)>& measure) {
    Floats all(copies.inputs.size());
    std::transform(copies.inputs.begin(), copies.inputs.end(), all.begin(), measure);
    const auto [least, most] = std::minmax_element(all.begin(), all.end());
    return {*least, *most};
}

/// 21 by 21, rising by 10 from each column to the next.
Bytes ramp() {
    Bytes pixels(size_t{21} * 21);
    for (size_t i = 0; i < pixels.size(); ++i) {
        pixels[i] = 10 * (i % 21);
    }
    return pixels;
}

/// The rise over ten pixels through the middle.
float rise(const Floats& input, Index stride) {
    constexpr Index middle = 21 * 21 / 2;
    return input[middle + 5 * stride] - input[middle - 5 * stride];
}

TEST(Augmentation, IsOffUnlessAskedFor) {
    EXPECT_EQ(draw("", 2, {1, 2, 3, 4}).distinct_inputs(), (std::set<Floats>{{1, 2, 3, 4}}));
}

TEST(Augmentation, FlipMirrorsLeftAndRight) {
    EXPECT_EQ(draw("flip=1", 2, {1, 2, 3, 4}).distinct_inputs(),
              (std::set<Floats>{{1, 2, 3, 4}, {2, 1, 4, 3}}));
}

TEST(Augmentation, ShiftMovesByWholePixels) {
    std::set<Floats> expected;
    for (size_t i = 0; i < 9; ++i) {
        Floats moved(9);
        moved[i] = 200;
        expected.insert(moved);
    }
    EXPECT_EQ(draw("shift=1", 3, {0, 0, 0, 0, 200, 0, 0, 0, 0}).distinct_inputs(), expected);
}

TEST(Augmentation, CutoutBlacksOutASquareThatMayLeaveTheImage) {
    const auto black = [](const Floats& input) {
        return static_cast<float>(std::count(input.begin(), input.end(), 0.0F));
    };
    EXPECT_EQ(range_of(draw("cutout=3", 5, Bytes(25, 9)), black), (Floats{4, 9}));
}

// In the rest, 400 copies come within 3% of each end of a range.

TEST(Augmentation, AngleTurnsBothWays) {
    const auto rise_down = [](const Floats& input) {
        return rise(input, 21);
    };
    EXPECT_TRUE(
        all_close(range_of(draw("angle=30", 21, ramp()), rise_down), Floats{-50, 50}, 0.03));
}

TEST(Augmentation, CropsAndAspectMagnify) {
    const auto rise_across = [](const Floats& input) {
        return rise(input, 1);
    };
    EXPECT_TRUE(all_close(range_of(draw("min_crop=21 max_crop=41", 21, ramp()), rise_across),
                          Floats{50, 100}, 0.03));
    EXPECT_TRUE(
        all_close(range_of(draw("aspect=2", 21, ramp()), rise_across), Floats{50, 100}, 0.03));
}

TEST(Augmentation, ResizedCropsTakeAnyPartOfTheImageAndNothingBeyondIt) {
    const Copies copies = draw("min_area=0.25", 21, ramp());
    const auto rise_across = [](const Floats& input) {
        return rise(input, 1);
    };
    EXPECT_TRUE(all_close(range_of(copies, rise_across), Floats{50, 100}, 0.03));
    const auto middle = [](const Floats& input) {
        return input[21 * 21 / 2];
    };
    EXPECT_LT(range_of(copies, middle)[0], 65);
    EXPECT_GT(range_of(copies, middle)[1], 135);
    EXPECT_EQ(draw("min_area=0.1 aspect=2 flip=1", 4, Bytes(16, 9)).distinct_inputs(),
              std::set{Floats(16, 9)});
}

TEST(Augmentation, ColoursChangeInHsv) {
    const auto channel = [](const std::string& keys, Index number) {
        return range_of(draw(keys, 1, {100, 60, 60}),
                        [&](const Floats& rgb) { return rgb[number]; });
    };
    EXPECT_TRUE(all_close(channel("exposure=2", 0), Floats{50, 200}, 0.03));
    EXPECT_EQ(channel("saturation=2", 0), (Floats{100, 100}));
    EXPECT_TRUE(all_close(channel("saturation=2", 1), Floats{20, 80}, 0.03));
    EXPECT_EQ(channel("hue=0.125", 0), (Floats{100, 100}));
    EXPECT_TRUE(all_close(channel("hue=0.125", 1), Floats{60, 90}, 0.03));
}

TEST(Augmentation, LabelsAreSmoothed) {
    EXPECT_EQ(draw("label_smooth_eps=0.25", 1, {9}).targets[0], (Floats{0.75, 0.25}));
}

TEST(Augmentation, MixupBlendsInputsAndTargetsAlike) {
    const Copies copies = draw("mixup=1", 1, {200});
    for (size_t i = 0; i < copies.inputs.size(); ++i) {
        EXPECT_NEAR(copies.inputs[i][0], 200 * copies.targets[i][0], 0.501);
        EXPECT_NEAR(copies.targets[i][0] + copies.targets[i][1], 1, 1e-6);
    }
    EXPECT_GT(copies.distinct_inputs().size(), 50);
}

TEST(Augmentation, CutMixPastesARectangleAndWeighsTheTargetsByItsArea) {
    const Copies copies = draw("cutmix=1", 5, Bytes(25, 200));
    for (size_t i = 0; i < copies.inputs.size(); ++i) {
        const Floats& input = copies.inputs[i];
        EXPECT_NEAR(std::count(input.begin(), input.end(), 200.0F), 25 * copies.targets[i][0],
                    1e-4);
        EXPECT_NEAR(std::count(input.begin(), input.end(), 0.0F), 25 * copies.targets[i][1], 1e-4);
    }
    EXPECT_GT(copies.distinct_inputs().size(), 30);
}

}  // namespace
}  // namespace dusknet

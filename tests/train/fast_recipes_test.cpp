// Muon, whitening, alternating flips, progressive resizing and test-time views.

#include "compute/ops/muon.h"
#include "data/batch_reader.h"
#include "data/input_sizes.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/steps.h"
#include "tasks/training/task_training.h"
#include "train/whitening.h"

namespace dusknet {
namespace {

using Grid = std::vector<Doubles>;

Grid product_of(const Grid& a, const Grid& b, bool transposes_b) {
    Grid c(a.size(), Doubles(transposes_b ? b.size() : b[0].size()));
    for (size_t i = 0; i < c.size(); ++i) {
        for (size_t j = 0; j < c[0].size(); ++j) {
            for (size_t k = 0; k < a[0].size(); ++k) {
                c[i][j] += a[i][k] * (transposes_b ? b[j][k] : b[k][j]);
            }
        }
    }
    return c;
}

/// The paper's iteration, on a row for each output.
Doubles orthogonalized(const Doubles& direction, Index outputs) {
    const Index inputs = std::ssize(direction) / outputs;
    const double norm = std::sqrt(sum_of(direction, [](double x) { return x * x; }));
    Grid x(outputs, Doubles(inputs));
    for (Index i = 0; i < std::ssize(direction); ++i) {
        x[i / inputs][i % inputs] = direction[i] / norm;
    }
    Doubles flat(direction.size());
    for (int turn = 0; turn < 2; ++turn) {
        const Grid gram = product_of(x, x, true);
        const Grid once = product_of(gram, x, false);
        const Grid twice = product_of(gram, once, false);
        for (Index i = 0; i < std::ssize(flat); ++i) {
            double& cell = x[i / inputs][i % inputs];
            flat[i] = cell = 3.4445 * cell - 4.775 * once[i / inputs][i % inputs] +
                             2.0315 * twice[i / inputs][i % inputs];
        }
    }
    return flat;
}

TEST(Muon, HiddenWeightsFollowTheOrthogonalizedMomentum) {
    on_every_device([](Device& device) {
        TrainingRig rig(
            model_of("[net] width=4 height=4 channels=2 batch=8 learning_rate=0.1 decay=0.5 "
                     "muon=0.02 muon_momentum=0.5 muon_steps=2 "
                     "[conv] filters=3 size=1 [conv] filters=5 size=3 activation=tanh [connected] "
                     "output=30 activation=tanh "
                     "[connected] output=3 activation=linear [softmax]",
                     device));
        std::map<Index, Doubles> velocities;
        for (int step = 0; step < 2; ++step) {
            std::vector<Parameter*> all = list_parameters(rig.plan.layers());
            std::erase_if(all, [](const Parameter* one) { return !one->settings.takes_muon; });
            ASSERT_EQ(transformed(all, &Parameter::layer), (std::vector<Index>{1, 2}));
            const auto before = transformed(
                all, [](const Parameter* one) { return one->to_file_order(one->values); });
            rig.take_steps(1);
            for (size_t p = 0; const Parameter* weights : all) {
                const Floats gradient = weights->to_file_order(weights->gradient);
                Doubles& velocity =
                    velocities.try_emplace(weights->layer, gradient.size()).first->second;
                Doubles values = transformed(indices_below(weights->size()), [&](Index i) {
                    return gradient[i] + 0.5 * (velocity[i] = 0.5 * velocity[i] + gradient[i]);
                });
                values = orthogonalized(values, weights->file_axes[0].length);
                for (size_t i = 0; i < values.size(); ++i) {
                    values[i] = before[p][i] * (1 - 0.1 * 0.5) -
                                0.02 * (p == 0 ? 1 : std::sqrt(30.0 / 20)) * values[i];
                }
                EXPECT_TRUE(all_close(weights->to_file_order(weights->values), values, 1e-5));
                ++p;
            }
        }
    });
}

struct FastRecipe : testing::Test {
    const std::string net = "[net] width=28 height=28 channels=1 ";
    const std::string ending = " [connected] output=10 activation=linear [softmax]";
    const DataSet digits = load_data_set("data/mnist-5k", model_of(net + ending).data_spec());

    Floats predict(Model& model, const Floats& input, Index layer) const {
        Plan plan(model, {.fused = false});
        Predictor predictor(plan, layer);
        std::ranges::copy(input, predictor.next_input());
        const float* outputs = predictor.predict(1);
        return {outputs, outputs + plan.layers()[layer]->shape.size()};
    }

    Floats digit(Index sample) const {
        Floats input(784);
        digits.train->read(sample, input.data());
        return input;
    }
};

TEST_F(FastRecipe, WhitenedPatchesAreUncorrelated) {
    Model model = model_of(net + "[conv] filters=8 size=2 activation=linear init=whiten" + ending);
    initialize_weights(model, 1);
    whiten_first_layer(model, *digits.train);
    Grid channels(8);
    for (Index sample = 0; sample < 4000; sample += 20) {
        for (size_t i = 0; const float value : predict(model, digit(sample), 0)) {
            channels[i++ % 8].push_back(value / std::sqrt(200 * 27 * 27));
        }
    }
    const Grid moments = product_of(channels, channels, true);
    for (size_t i = 0; i < 8; ++i) {
        for (size_t j = 0; j < 8; ++j) {
            // The floor under each variance, of 0.0005, takes up to a fifth from the faintest.
            EXPECT_NEAR(moments[i][j], i == j ? 0.9 : (i % 4 == j % 4 ? -0.9 : 0), 0.15);
        }
    }
}

TEST_F(FastRecipe, FlipsAlternateFromEpochToEpoch) {
    const BatchReader reader(*digits.train,
                             model_of(net + "flip=1 alternate_flips=1" + ending).data_spec());
    Index mirrored_at_first = 0;
    for (Index sample = 0; sample < 40; ++sample) {
        const auto is_mirrored = [&](Index epoch) {
            Floats input(784);
            Floats target(10);
            reader.read_augmented({&sample, 1}, {1, 7 * epoch, 0, epoch},
                                  {input.data(), target.data()});
            return !all_close(input, digit(sample), 1e-4);
        };
        EXPECT_NE(is_mirrored(1), is_mirrored(2));
        EXPECT_EQ(is_mirrored(1), is_mirrored(3));
        mirrored_at_first += is_mirrored(1) ? 1 : 0;
    }
    EXPECT_NEAR(mirrored_at_first, 20, 12);
}

TEST(InputSizes, GrowInWholeStepsForThreeQuartersOfTheRun) {
    const InputSizes sizes{{3, 224, 224}, {.start_scale = 0.5F}, 100, 1};
    EXPECT_EQ(transformed(sizes.growing(), &Shape::width),
              (std::vector<Index>{96, 128, 160, 192, 224}));
    EXPECT_EQ(sizes.at(1).height, 96);
    EXPECT_EQ(sizes.at(74).height, 192);
    EXPECT_EQ(sizes.at(75), sizes.usual);
    EXPECT_EQ(sizes.largest(), sizes.usual);
    const auto first_width = [](const std::string& rest) {
        const DataSpec spec =
            architecture_of("[net] width=48 height=48 channels=1 start_scale=0.9 " + rest).data;
        return InputSizes{spec.input.shape, spec.augmentation, 100, 1}.at(1).width;
    };
    EXPECT_EQ(first_width("[avgpool]"), 48 - 8);
    EXPECT_EQ(first_width("resize_step=6 [avgpool]"), 48 - 6);
    EXPECT_EQ(first_width("[conv] filters=2 [segment]"), 48 - 32);
}

TEST_F(FastRecipe, ASmallerInputIsTheWholeSampleShrunk) {
    const DataSpec usual = model_of(net + ending).data_spec();
    DataSpec half = usual;
    half.input.shape = {1, 14, 14};
    BatchReader reader(*digits.train, usual);
    reader.augment_for(half);
    Floats inputs(size_t{2} * 196);
    Floats targets(20);
    reader.read_augmented(std::vector<Index>{0, 1}, {1, 1}, {inputs.data(), targets.data()});
    for (const Index sample : {0, 1}) {
        // Halving weighs four pixels each way by 1, 3, 3 and 1. A digit's edges are blank.
        const Floats whole = digit(sample);
        Doubles expected(196);
        for (Index i = 0; i < Index{196} * 16; ++i) {
            const Index y = std::clamp<Index>(i / 16 / 14 * 2 + i / 4 % 4 - 1, 0, 27);
            const Index x = std::clamp<Index>(i / 16 % 14 * 2 + i % 4 - 1, 0, 27);
            constexpr std::array weights{0.125, 0.375, 0.375, 0.125};
            expected[i / 16] += weights[i / 4 % 4] * weights[i % 4] * whole[28 * y + x];
        }
        EXPECT_TRUE(all_close(std::span(inputs).subspan(196 * sample, 196), expected, 1e-5));
    }
}

TEST_F(FastRecipe, TestViewsAreAveraged) {
    on_every_device([&](Device& device) {
        Model plain = model_of(net + ending, device);
        Model averaging = model_of(net + "test_flip=1 test_shift=2" + ending, device);
        initialize_weights(plain, 1);
        initialize_weights(averaging, 1);
        const Floats input = digit(0);
        const auto within = [](Index place) {
            return 27 - std::abs(27 - std::abs(place));
        };
        Doubles mean(10);
        for (Index view = 0; view < 6; ++view) {
            const Index shift = 2 * (view / 2 - 1);
            const Floats moved = transformed(indices_below(784), [&](Index i) {
                return input[28 * within(i / 28 + shift) +
                             within((view % 2 == 1 ? 27 - i % 28 : i % 28) + shift)];
            });
            for (size_t i = 0; const float probability : predict(plain, moved, 1)) {
                mean[i++] += probability / 6;
            }
        }
        EXPECT_TRUE(all_close(predict(averaging, input, 1), mean, 1e-5));
    });
}

}  // namespace
}  // namespace dusknet

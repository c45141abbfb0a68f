// The parts of [detect]'s loss for masks, keypoints and angles.

#include <numbers>

#include "layers/losses/dual.h"
#include "layers/losses/gaussian_distance.h"
#include "support/testing.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

std::string cfg_with_figures(const std::string& keys, Index channels) {
    return fmt::format(
        "[net] width=16 height=16 channels=3 [conv] name=protos filters={0} [conv] name=boxes "
        "stride=2 "
        "filters=4 [conv] name=scores filters=2 [conv] name=own filters={0} [detect] boxes=boxes "
        "scores=scores box_coding=offsets {1}",
        channels, keys);
}

/// The loss, its parts, and the gradient of each source.
struct MeasuredFigures {
    Floats losses;
    std::vector<Floats> gradients;

    MeasuredFigures(const Architecture& network, const std::vector<Floats>& values,
                    Device& device) {
        constexpr Index batch = 2;
        const TargetSpec& form = network.data.targets;
        Floats wanted(batch * form.floats());
        for (Index i = 0; i < batch; ++i) {
            training_of(network.data)
                .random_targets(form, {}, i)
                ->read(0, form, &wanted[i * form.floats()]);
        }
        std::deque<TestBuffer> buffers;
        std::vector<LossSource> sources;
        for (const Floats& own : values) {
            const Span outputs = buffers.emplace_back(own, device).span();
            sources.push_back({outputs, {buffers.emplace_back(std::ssize(own), device).span()}});
        }
        const Loss& loss = *network.objectives[0]->objective->loss;
        TestBuffer targets(wanted, device);
        TestBuffer total(5, device);
        TestBuffer workspace(loss.workspace_size(batch), device);
        loss.measure(
            {batch, sources, targets.span(), form, {}, {total.span()}, 1, workspace.span()});
        losses = total.values();
        for (size_t i = 1; i < buffers.size(); i += 2) {
            gradients.push_back(buffers[i].values());
        }
    }
};

TEST(FigureLoss, HasItsTrueGradientOnEveryDevice) {
    for (const auto& [keys, channels] : {std::pair{"masks=own prototypes=protos", 5},
                                         {"keypoints=own", 9},
                                         {"angles=own", 4},
                                         {"angles=own", 1}}) {
        const Architecture network = architecture_of(cfg_with_figures(keys, channels));
        const auto values =
            transformed(network.objectives[0]->objective->sources, [&](Index layer) {
                return random_floats(2 * network.layers[layer]->shape.size(), layer);
            });
        const MeasuredFigures plain(network, values, host());
        EXPECT_GT(plain.losses[4], 1);
        EXPECT_NEAR(plain.losses[0], plain.losses[1] + plain.losses[3] + plain.losses[4],
                    1e-5 * plain.losses[0]);
        on_every_device([&](Device& device) {
            const MeasuredFigures own(network, values, device);
            EXPECT_TRUE(
                all_close(own.losses, Doubles(plain.losses.begin(), plain.losses.end()), 1e-4));
            for (size_t i = 0; i < values.size(); ++i) {
                EXPECT_TRUE(all_close(own.gradients[i],
                                      Doubles(plain.gradients[i].begin(), plain.gradients[i].end()),
                                      1e-4));
            }
        });
        // Angles also move the assignment, which the gradient leaves out.
        for (size_t source = 2; source < values.size() && network.data.targets.task != "rotated";
             ++source) {
            const Floats& gradient = plain.gradients[source];
            const double squares = sum_of(gradient, [](double slope) { return slope * slope; });
            const auto loss_at = [&](double step) {
                std::vector<Floats> moved = values;
                for (size_t i = 0; i < gradient.size(); ++i) {
                    moved[source][i] += static_cast<float>(step * gradient[i] / std::sqrt(squares));
                }
                return MeasuredFigures(network, moved, host()).losses[4];
            };
            EXPECT_NEAR((loss_at(0.002) - loss_at(-0.002)) / 0.004 / std::sqrt(squares), 1, 0.005)
                << keys;
        }
    }
}

/// Near a square too, and through every angle at which a plain one would jump.
TEST(FigureLoss, AnglesAreCodedWithoutJumps) {
    for (const float width : {40.0F, 10.1F, 10.0F}) {
        for (int degrees = -200; degrees <= 200; degrees += 5) {
            const float angle = static_cast<float>(degrees) * std::numbers::pi_v<float> / 180;
            const Turned<float> truth{50, 60, width, 10, angle};
            const float cos = std::abs(std::cos(angle));
            const float sin = std::abs(std::sin(angle));
            const std::array<float, 4> hull{50, 60, width * cos + 10 * sin, width * sin + 10 * cos};
            const float length = std::log(width / 10);
            const Floats numbers{length * std::cos(2 * angle), length * std::sin(2 * angle),
                                 std::cos(4 * angle), std::sin(4 * angle)};
            const Turned<float> found =
                turn_within(hull.data(), numbers[0], numbers[1], numbers[2], numbers[3]);
            EXPECT_LT(gaussian_distance(found, truth), 0.011);
            EXPECT_NEAR(std::cos(4 * (found.angle - angle)), 1, 1e-5);

            const Turned<float> other{53, 58, 25, 12, 0.3F};
            const auto distance = [&](float shift) {
                return gaussian_distance(
                    turn_within<Dual>(hull.data(), {numbers[0] + shift, 1}, {numbers[1]},
                                      {numbers[2]}, {numbers[3]}),
                    other);
            };
            if (degrees % 90 != 0) {  // where the upright box has a corner
                EXPECT_NEAR(distance(0).slope,
                            (distance(0.005F).value - distance(-0.005F).value) / 0.01, 2e-3);
            }
        }
    }
}

TEST(FigureLoss, FaultyHeadsAreNamed) {
    const auto error = [](const std::string& keys, Index channels) {
        return error_of([&] { architecture_of(cfg_with_figures(keys, channels)); });
    };
    EXPECT_TRUE(mentions(error("masks=own", 4), {"needs prototypes"}));
    EXPECT_TRUE(mentions(error("masks=own prototypes=scores", 4), {"filters=2"}));
    EXPECT_TRUE(mentions(error("keypoints=own", 4), {"3 filters for each"}));
    EXPECT_TRUE(mentions(error("keypoints=own sigmas=0.1", 6), {"each of the 2 points"}));
    EXPECT_TRUE(mentions(error("keypoints=own skeleton=0,2", 6), {"skeleton"}));
    EXPECT_TRUE(mentions(error("angles=own", 2), {"filters=4"}));
    EXPECT_TRUE(mentions(error("keypoints=own angles=own", 3), {"cannot go with keypoints"}));
}

}  // namespace
}  // namespace dusknet

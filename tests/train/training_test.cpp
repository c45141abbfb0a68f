#include <numeric>

#include "data/sampler.h"
#include "support/steps.h"
#include "train/optim/rate_schedule.h"

namespace dusknet {
namespace {

Doubles rates(const std::string& keys, const std::vector<Index>& steps) {
    const NetOptions options =
        architecture_of("[net] inputs=1 learning_rate=2 " + keys + " [cost]").options;
    const RateSchedule schedule{options.rate, options.max_batches, default_seed};
    Doubles rates;
    for (const Index step : steps) {
        rates.push_back(std::round(schedule.rate_at(step) * 1e9) / 1e9);
    }
    return rates;
}

TEST(RateSchedule, Policies) {
    EXPECT_EQ(rates("policy=constant", {1, 1000}), (Doubles{2, 2}));
    EXPECT_EQ(rates("policy=steps steps=10,20 scales=0.5,0.25", {9, 10, 19, 20}),
              (Doubles{2, 1, 1, 0.25}));
    EXPECT_EQ(rates("policy=poly power=2 max_batches=8", {2, 4, 8}), (Doubles{1.125, 0.5, 0}));
    EXPECT_EQ(rates("policy=cosine max_batches=6", {2, 3, 6}), (Doubles{1.5, 1, 0}));
    EXPECT_EQ(rates("policy=step step=10 scale=0.5", {9, 10, 25}), (Doubles{2, 1, 0.5}));
    EXPECT_EQ(rates("policy=exp gamma=0.5", {1, 3}), (Doubles{1, 0.25}));
    EXPECT_EQ(rates("policy=sigmoid gamma=50 step=10", {1, 10, 20}), (Doubles{2, 1, 0}));
    EXPECT_EQ(rates("policy=sgdr sgdr_cycle=2 learning_rate_min=1", {1, 2, 4, 6, 10}),
              (Doubles{1.5, 1, 1.5, 1, 1.5}));
}

TEST(RateSchedule, RandomRatesDependOnTheStepAlone) {
    const Doubles drawn = rates("policy=random power=1", {1, 2, 1});
    EXPECT_NE(drawn[0], drawn[1]);
    EXPECT_EQ(drawn[0], drawn[2]);
    EXPECT_LT(drawn[0], 2);
}

TEST(RateSchedule, BurnInRisesAndDoesNotShiftThePolicy) {
    EXPECT_EQ(rates("burn_in=4 policy=poly power=2 max_batches=8", {1, 2, 4}),
              (Doubles{0.125, 0.5, 0.5}));
    EXPECT_EQ(rates("burn_in=4", {2}), (Doubles{0.125}));
}

TEST(RateSchedule, WarmupScalesAnyPolicyInAStraightLine) {
    EXPECT_EQ(rates("warmup=4", {1, 3, 4, 5}), (Doubles{0.5, 1.5, 2, 2}));
    EXPECT_EQ(rates("warmup=0.5 policy=poly power=2 max_batches=8", {2, 4}),
              (Doubles{0.5625, 0.5}));
}

TEST(Sampler, EachEpochHasEverySampleOnceInANewOrder) {
    Sampler sampler(10, 4, 1);
    std::vector<std::vector<Index>> epochs(2);
    for (Index step = 1; step <= 6; ++step) {
        const std::span<const Index> batch = sampler.batch_of(step);
        EXPECT_EQ(batch.size(), step % 3 == 0 ? 2 : 4);
        epochs[(step - 1) / 3].insert(epochs[(step - 1) / 3].end(), batch.begin(), batch.end());
    }
    std::vector<Index> all(10);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_TRUE(std::is_permutation(all.begin(), all.end(), epochs[0].begin()));
    EXPECT_TRUE(std::is_permutation(all.begin(), all.end(), epochs[1].begin()));
    EXPECT_NE(epochs[0], epochs[1]);
    EXPECT_EQ(sampler.batch_of(2)[0], epochs[0][4]);
}

/// A value and what its optimizer keeps for it.
struct PlainValue {
    double value;
    double velocity = 0;
    double square = 0;
};

/// Calls update(value, gradient with decay, rate, step) beside the trainer.
void expect_updates(const std::string& keys,
                    const std::function<void(PlainValue&, double, double, int)>& update) {
    on_every_device([&](Device& device) {
        TrainingRig rig(model_of(
            "[net] inputs=5 batch=4 learning_rate=0.2 decay=0.25 policy=steps steps=3 scales=0.5 " +
                keys + " [connected] output=7 [cost]",
            device));
        constexpr size_t biases = 7;
        const Floats start = random_floats(biases + 35, 1);
        set_parameters(rig.model, start);
        std::vector<PlainValue> plain;
        for (const float value : start) {
            plain.push_back({value});
        }
        for (int step = 1; step <= 4; ++step) {
            rig.take_steps(1);
            const Floats gradients = parameter_gradients(rig.plan);
            Doubles expected;
            for (size_t i = 0; i < start.size(); ++i) {
                const double decay = i < biases ? 0 : 0.25 * plain[i].value;
                update(plain[i], gradients[i] + decay, step < 3 ? 0.2 : 0.1, step);
                expected.push_back(plain[i].value);
            }
            EXPECT_TRUE(all_close(parameter_values(rig.model), expected, 1e-6));
        }
    });
}

TEST(Trainer, FollowsSgdWithMomentumAndDecaysOnlyWeights) {
    expect_updates("momentum=0.5", [](PlainValue& x, double gradient, double rate, int) {
        x.velocity = 0.5 * x.velocity + gradient;
        x.value -= rate * x.velocity;
    });
}

TEST(Trainer, FollowsNesterov) {
    expect_updates("momentum=0.5 nesterov=1", [](PlainValue& x, double gradient, double rate, int) {
        x.velocity = 0.5 * x.velocity + gradient;
        x.value -= rate * (gradient + 0.5 * x.velocity);
    });
}

TEST(Trainer, FollowsAdam) {
    expect_updates(
        "adam=1 B1=0.5 B2=0.75 eps=0.4", [](PlainValue& x, double gradient, double rate, int step) {
            x.velocity = 0.5 * x.velocity + 0.5 * gradient;
            x.square = 0.75 * x.square + 0.25 * gradient * gradient;
            const double deviation = std::sqrt(x.square / (1 - std::pow(0.75, step)));
            x.value -= rate * x.velocity / (1 - std::pow(0.5, step)) / (deviation + 0.4 / 4);
        });
}

TEST(Trainer, SubdivisionsAndShortBatchesGiveTheSameStep) {
    const std::string layers =
        " width=5 height=4 channels=2 learning_rate=0.1 [convolutional] filters=3 size=3 "
        "activation=tanh [dropout] [connected] output=4 activation=linear [softmax]";
    TrainingRig whole(model_of("[net] batch=7" + layers));
    const Floats losses = whole.take_steps(3);
    on_every_device([&](Device& device) {
        TrainingRig divided(model_of("[net] batch=9 subdivisions=3" + layers, device));
        EXPECT_TRUE(all_close(divided.take_steps(3, 7), losses, 1e-5));
        EXPECT_TRUE(
            all_close(parameter_values(divided.model), parameter_values(whole.model), 1e-5));
    });
}

TEST(Trainer, NothingIsLearnedOnceTheLossIsNotFinite) {
    for (const std::string activation : {"relu", "tanh", "logistic"}) {
        on_every_device([&](Device& device) {
            TrainingRig rig(model_of(
                "[net] inputs=1 learning_rate=0.1 [connected] output=2 activation=" + activation +
                    " [softmax]",
                device));
            const Floats before = parameter_values(rig.model);
            const HostBatch batch = rig.trainer.next_batch();
            batch.inputs[0] = NAN;
            std::fill_n(batch.targets, 2, 0.5F);
            rig.trainer.start_step(1, 1);
            EXPECT_TRUE(std::isnan(rig.trainer.finish_step()));
            EXPECT_TRUE(std::isfinite(rig.take_steps(1)[0]));
            EXPECT_EQ(parameter_values(rig.model), before);
        });
    }
}

TEST(Dropout, DropsItsShareAnewAtEachStep) {
    TrainingRig rig(
        model_of("[net] inputs=1 batch=2 learning_rate=0 [connected] output=20000 "
                 "[dropout] probability=0.3 [cost]"));
    std::vector<std::vector<bool>> masks;
    rig.plan.layer_observer = [&](const Layer& layer, Plan::Direction direction) {
        if (layer.type != "dropout" || direction == Plan::Direction::backward) {
            return;
        }
        for (const float* sample : {layer.output.read(), layer.output.read() + 20'000}) {
            std::vector<bool>& mask = masks.emplace_back(20'000);
            std::transform(sample, sample + 20'000, mask.begin(),
                           [](float value) { return value == 0; });
            EXPECT_NEAR(std::count(mask.begin(), mask.end(), true), 6000, 260);  // four deviations
        }
    };
    rig.take_steps(2);
    ASSERT_EQ(masks.size(), 4);
    EXPECT_NE(masks[0], masks[1]);
    EXPECT_NE(masks[0], masks[2]);
}

}  // namespace
}  // namespace dusknet

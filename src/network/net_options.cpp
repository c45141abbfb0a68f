#include "network/net_options.h"

#include <fmt/format.h>

namespace dusknet {
namespace {

constexpr Bounds<Index> batch_sizes{1, 1'000'000};
constexpr Bounds<double> below_one{0, 0.999999};

RateOptions read_rate_options(Section& net) {
    RateOptions rate{.learning_rate = net.number("learning_rate", 0.001, at_least_zero),
                     .warmup = net.number("warmup", 0, {0, largest_count}),
                     .burn_in = net.integer("burn_in", 0, not_negative),
                     .power = net.number("power", 4, {0, 100}),
                     .policy = net.choice<Policy>("policy", Policy::constant,
                                                  {{"constant", Policy::constant},
                                                   {"step", Policy::step},
                                                   {"steps", Policy::steps},
                                                   {"exp", Policy::exp},
                                                   {"poly", Policy::poly},
                                                   {"sigmoid", Policy::sigmoid},
                                                   {"random", Policy::random},
                                                   {"sgdr", Policy::sgdr},
                                                   {"cosine", Policy::cosine}}),
                     .steps = net.integers("steps", any_integer),
                     .scales = net.numbers("scales", at_least_zero),
                     .step = net.integer("step", 1),
                     .scale = net.number("scale", 1, at_least_zero),
                     .gamma = net.number("gamma", 1, at_least_zero),
                     .least = net.number("learning_rate_min", 1e-5, at_least_zero),
                     .cycle = net.integer("sgdr_cycle", 0, not_negative),
                     .cycle_growth = net.integer("sgdr_mult", 2, {1, 1000})};
    if (rate.policy == Policy::steps &&
        (rate.steps.empty() || rate.scales.size() < rate.steps.size())) {
        net.object_to("policy",
                      fmt::format("it needs a scale for each step, as in steps=400,800 and "
                                  "scales=0.1,0.1, but there are {} steps and {} scales",
                                  rate.steps.size(), rate.scales.size()));
    }
    return rate;
}

OptimizerKind read_optimizer_kind(Section& net) {
    using enum OptimizerKind;
    Named<OptimizerKind> chosen{"", sgd};
    for (const Named<OptimizerKind>& other :
         {Named<OptimizerKind>{"nesterov", nesterov}, {"adam", adam}, {"adamw", adamw}}) {
        if (!net.flag(other.name)) {
            continue;
        }
        if (chosen.value != sgd) {
            net.object_to(other.name,
                          fmt::format("it cannot go with {}=1; set one of them to 0", chosen.name));
        }
        chosen = other;
    }
    return chosen.value;
}

UpdateRule read_update_rule(Section& net, Index batch) {
    UpdateRule rule{.optimizer = read_optimizer_kind(net)};
    const float momentum = net.real("momentum", 0.9, {0, 1});
    const float b1 = net.real("b1", 0.9, below_one);
    rule.momentum = rule.is_adam() ? b1 : momentum;
    rule.square_momentum = net.real("b2", 0.999, below_one);
    // Darknet's eps is added to sums over the batch, and ours to means.
    rule.epsilon = net.real("eps", 1e-6, {1e-20, 1e6}) / static_cast<float>(batch);
    rule.decay = net.real("decay", 0.0001, at_least_zero);
    return rule;
}

MuonOptions read_muon(Section& net, double learning_rate) {
    const double rate = net.number("muon", 0, at_least_zero);
    return {static_cast<float>(learning_rate > 0 ? rate / learning_rate : 0),
            net.real("muon_momentum", 0.95, below_one),
            static_cast<int>(net.integer("muon_steps", 5, {1, 20})), net.flag("muon_norm")};
}

ClassWeightOptions read_class_weights(Section& net) {
    if (net.word("class_weights", "") == "auto") {
        return {{}, true};
    }
    return {net.numbers("class_weights", {0, 1e6})};
}

/// A cfg may keep max_batches for Darknet beside its epochs, which then count unless --set says so.
Index read_epochs(Section& net) {
    const Index epochs = net.integer("epochs", 0, {0, 1'000'000});
    return net.is_overridden("max_batches") && !net.is_overridden("epochs") ? 0 : epochs;
}

void check_other_darknet_keys(Section& net) {
    net.refuse_in_training({"blur", "gaussian_noise", "adversarial_lr", "contrastive",
                            "unsupervised", "dynamic_minibatch", "track"});
    net.ignore({"mosaic_bound", "loss_scale", "optimized_memory", "workspace_size_limit_mb",
                "max_chart_loss", "use_cuda_graph", "seen"});
}

}  // namespace

NetOptions read_net_options(Section& net) {
    const Index batch = net.integer("batch", 1, batch_sizes);
    // Test cfgs often keep their subdivisions when the batch is cut to 1.
    const Index subdivisions = std::min(net.integer("subdivisions", 1, batch_sizes), batch);
    const bool test_flip = net.flag("test_flip");
    const Index test_shift = net.integer("test_shift", 0, not_negative);
    const Section::TrainingKeys only_for_training(net);
    NetOptions options{
        .batch = batch / subdivisions * subdivisions,
        .subdivisions = subdivisions,
        .max_batches = net.integer("max_batches", 0, not_negative),
        .epochs = read_epochs(net),
        .patience = net.integer("patience", 0, not_negative),
        .update = read_update_rule(net, batch),
        .rate = read_rate_options(net),
        .clip_norm = net.real("clip_norm", 0, at_least_zero),
        .ema_alpha = net.number("ema_alpha", 0, below_one),
        .class_weights = read_class_weights(net),
        .precision = net.choice<Precision>(
            "precision", net.has("levels") ? Precision::fp32 : Precision::tf32,  // tf32 has 11 bits
            {{"tf32", Precision::tf32}, {"fp32", Precision::fp32}, {"bf16", Precision::bf16}}),
        .adapts = net.flag("adapt"),
        .restores_normalization = net.flag("restore_normalization"),
        .test_flip = test_flip,
        .test_shift = test_shift};
    options.muon = read_muon(net, options.rate.learning_rate);
    check_other_darknet_keys(net);
    return options;
}

}  // namespace dusknet

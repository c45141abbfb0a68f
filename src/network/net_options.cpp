#include "network/net_options.h"

#include <fmt/core.h>

#include "layers/layer.h"

namespace dusknet {
namespace {

constexpr Bounds<Index> batch_sizes{1, 1'000'000};

Shape read_input_shape(Section& net) {
    const Shape image{net.integer("channels", 0, not_negative),
                      net.integer("height", 0, not_negative),
                      net.integer("width", 0, not_negative)};
    const Index inputs = net.integer("inputs", 0, not_negative);
    if (image == Shape{} && inputs > 0) {
        return {inputs, 1, 1};
    }
    if (std::min({image.channels, image.height, image.width}) == 0) {
        net.reject(
            fmt::format("the input's size is missing (channels={}, height={}, width={}); set "
                        "all three, or set inputs for a flat list of numbers{}",
                        image.channels, image.height, image.width,
                        net.misspelling_of({"channels", "height", "width"})));
    }
    LayerSetup{net, {}, image}.checked(image);
    if (inputs > 0 && inputs != image.size()) {
        net.reject("inputs",
                   fmt::format("the input is {}, which has {} values", image.text(), image.size()));
    }
    return image;
}

RateOptions read_rate_options(Section& net) {
    RateOptions rate{.learning_rate = net.number("learning_rate", 0.001, at_least_zero),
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

float read_float(Section& net, std::string_view key, double fallback, Bounds<double> bounds) {
    return static_cast<float>(net.number(key, fallback, bounds));
}

UpdateRule read_update_rule(Section& net, Index batch) {
    const bool adam = net.flag("adam");
    const bool nesterov = net.flag("nesterov");
    if (adam && nesterov) {
        net.object_to("adam", "it cannot go with nesterov=1; set one of them to 0");
    }
    constexpr Bounds<double> below_one{0, 0.999999};
    const float momentum = read_float(net, "momentum", 0.9, {0, 1});
    const float b1 = read_float(net, "b1", 0.9, below_one);
    // Darknet's eps is added to sums over the batch, and ours to means.
    return {.optimizer = adam ? OptimizerKind::adam
                              : (nesterov ? OptimizerKind::nesterov : OptimizerKind::sgd),
            .momentum = adam ? b1 : momentum,
            .square_momentum = read_float(net, "b2", 0.999, below_one),
            .epsilon = read_float(net, "eps", 1e-6, {1e-20, 1e6}) / static_cast<float>(batch),
            .decay = read_float(net, "decay", 0.0001, at_least_zero)};
}

std::optional<Bounds<Index>> read_crop(Section& net, Index width) {
    constexpr Bounds<Index> sides{1, 100'000};
    const Index least = net.integer("min_crop", 0, sides);
    const Index most = net.integer("max_crop", std::max(least, 2 * width), sides);
    if (least > most) {
        net.object_to("min_crop", fmt::format("it can be at most max_crop, which is {}", most));
    }
    if (least == 0 && !net.has("max_crop")) {
        return std::nullopt;
    }
    return {{least > 0 ? least : std::min(width, most), most}};
}

Augmentation read_augmentation(Section& net, const Shape& input) {
    constexpr Bounds<double> factors{0.01, 100};
    constexpr Index blend = 1;  // Darknet's higher values ask for cutmix and mosaic
    const Index mixup = net.integer("mixup", 0, not_negative);
    if (mixup > blend) {
        net.refuse_in_training({"mixup"}, "1");
    }
    return {.crop = read_crop(net, input.width),
            .aspect = read_float(net, "aspect", 1, factors),
            .angle = read_float(net, "angle", 0, {0, 360}),
            .shift = net.integer("shift", 0, {0, std::min(input.height, input.width) - 1}),
            .flip = net.flag("flip"),
            .hue = read_float(net, "hue", 0, {0, 1}),
            .saturation = read_float(net, "saturation", 1, factors),
            .exposure = read_float(net, "exposure", 1, factors),
            .cutout = net.integer("cutout", 0, {0, std::max(input.height, input.width)}),
            .mixup = mixup == blend,
            .label_smoothing = read_float(net, "label_smooth_eps", 0, {0, 1})};
}

/// A cfg may keep max_batches for Darknet beside its epochs, which then count unless --set says so.
Index read_epochs(Section& net) {
    const Index epochs = net.integer("epochs", 0, {0, 1'000'000});
    return net.is_overridden("max_batches") && !net.is_overridden("epochs") ? 0 : epochs;
}

std::optional<Index> read_cache_bytes(Section& net) {
    const Index megabytes = net.integer("cache_mb", 0, not_negative);
    return net.has("cache_mb") ? std::optional(megabytes * 1'000'000) : std::nullopt;
}

void check_other_darknet_keys(Section& net) {
    net.refuse({"time_steps"}, "1");
    net.refuse_in_training({"blur", "gaussian_noise", "cutmix", "mosaic", "adversarial_lr",
                            "contrastive", "unsupervised", "dynamic_minibatch", "track",
                            "ema_alpha"});
    net.ignore({"mosaic_bound", "loss_scale", "optimized_memory", "workspace_size_limit_mb",
                "max_chart_loss", "use_cuda_graph", "resize_step", "seen"});
}

}  // namespace

NetOptions read_net_options(Section& net, const std::string& folder) {
    const Index batch = net.integer("batch", 1, batch_sizes);
    // Test cfgs often keep their subdivisions when the batch is cut to 1.
    const Index subdivisions = std::min(net.integer("subdivisions", 1, batch_sizes), batch);
    const Resize usual_resize = net.flag("letter_box") ? Resize::letterbox : Resize::crop;
    const Shape input = read_input_shape(net);
    // The numbers that follow matter only to training, and so must not keep a model from running.
    net.tolerates_unsuitable_values = true;
    NetOptions options{
        .input = input,
        .batch = batch / subdivisions * subdivisions,
        .subdivisions = subdivisions,
        .max_batches = net.integer("max_batches", 0, not_negative),
        .epochs = read_epochs(net),
        .update = read_update_rule(net, batch),
        .rate = read_rate_options(net),
        .augmentation = read_augmentation(net, input),
        .target_is_input = net.choice<bool>("target", false, {{"labels", false}, {"input", true}}),
        .cache_bytes = read_cache_bytes(net),
        .resize = net.choice<Resize>("resize", usual_resize,
                                     {{"crop", Resize::crop},
                                      {"stretch", Resize::stretch},
                                      {"letterbox", Resize::letterbox}}),
        .precision = net.choice<Precision>("precision", Precision::tf32,
                                           {{"tf32", Precision::tf32}, {"fp32", Precision::fp32}}),
        .data = net.path("data", folder),
        .names = net.path("names", folder)};
    check_other_darknet_keys(net);
    net.reject_unknown_overrides();
    return options;
}

}  // namespace dusknet

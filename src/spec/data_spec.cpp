#include "spec/data_spec.h"

#include <bit>
#include <cctype>
#include <cmath>
#include <span>

#include "base/fail.h"
#include "base/files.h"
#include "compute/sparse_batch.h"
#include "image/resize.h"
#include "spec/box_targets.h"

namespace dusknet {
namespace {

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
    checked_shape(net, image);
    if (inputs > 0 && inputs != image.size()) {
        net.reject("inputs",
                   fmt::format("the input is {}, which has {} values", image.text(), image.size()));
    }
    return image;
}

/// 0 unless the cfg has the key, and each step is a flat list of numbers.
Index read_time_steps(Section& net, const Shape& step, bool is_unsized) {
    const Index steps = net.integer("time_steps", 1);
    const bool is_flat = step.pixels() == 1 && !is_unsized;
    if (steps > 1 && !is_flat) {
        net.reject("time_steps",
                   "each step must be a flat list of numbers; give its length as inputs=N, in "
                   "place of width and height");
    }
    return is_flat && net.has("time_steps") ? steps : 0;
}

void refuse_image_as_sequence(const InputSpec& input) {
    if (input.is_sequence()) {
        fail("the network takes sequences, and no images; give it an array, as `net run` does");
    }
}

ResizeFilter read_filter(Section& net) {
    const std::string name = net.word("antialias", "0");
    if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
        return net.flag("antialias") ? ResizeFilter::antialiased : ResizeFilter::darknet;
    }
    return net.choice<ResizeFilter>("antialias", ResizeFilter::darknet,
                                    {{"0", ResizeFilter::darknet},
                                     {"1", ResizeFilter::antialiased},
                                     {"bilinear", ResizeFilter::antialiased},
                                     {"bicubic", ResizeFilter::bicubic}});
}

CentreCrop read_centre_crop(Section& net) {
    return {.fraction = net.number("crop_fraction", 1, {0.1, 1}),
            .rounds_to_even = net.choice<bool>("crop_rounding", net.has("crop_fraction"),
                                               {{"even", true}, {"down", false}})};
}

LevelRanges read_levels(Section& net, Index channels) {
    const std::vector<double> ends = net.numbers("levels", any_number);
    if (ends.size() > 2 ? std::ssize(ends) != 2 * channels : ends.size() == 1) {
        net.reject("levels", fmt::format("give a low and a high level, as in levels=7500,7700, or "
                                         "such a pair for each of the {} channels",
                                         channels));
    }
    LevelRanges ranges;
    for (size_t i = 0; i < ends.size(); i += 2) {
        ranges.push_back({static_cast<float>(ends[i]), static_cast<float>(ends[i + 1])});
        if (ranges.back().low >= ranges.back().high) {
            net.reject("levels", "the low level must come first, and be below the high one");
        }
    }
    return ranges;
}

PixelNormalization read_normalization(Section& net, Index channels) {
    const auto read = [&](std::string_view key, Bounds<double> bounds, std::span<float> values) {
        const std::vector<double> given = net.numbers(key, bounds);
        const Index count = std::ssize(given);
        if (count > 1 && channels > PixelNormalization::most_channels) {
            net.reject(key, fmt::format("an input of {} channels takes only one value", channels));
        }
        if (count > 1 && count != channels) {
            net.reject(key, fmt::format("it has {} values, but channels={}; give one value, or "
                                        "one for each channel",
                                        count, channels));
        }
        for (Index c = 0; count > 0 && c < std::ssize(values); ++c) {
            values[c] = static_cast<float>(given[std::min(c, count - 1)]);
        }
    };
    PixelNormalization normalization{.is_bgr = net.flag("bgr")};
    read("mean", {0, 1}, normalization.mean);
    read("std", {1e-6, 2}, normalization.deviation);
    if (normalization.is_bgr && channels != 3 && channels != 4) {
        net.reject("bgr", fmt::format("it needs a colour input, but channels={}", channels));
    }
    return normalization;
}

InputSpec read_input_spec(Section& net, const Shape& shape, bool is_unsized) {
    const Resize usual_resize = net.flag("letter_box") ? Resize::letterbox : Resize::crop;
    return {.shape = shape,
            .resize = net.choice<Resize>("resize", usual_resize,
                                         {{"crop", Resize::crop},
                                          {"stretch", Resize::stretch},
                                          {"letterbox", Resize::letterbox},
                                          {"proportional", Resize::stretch}}),
            .filter = read_filter(net),
            .crop = read_centre_crop(net),
            .levels = read_levels(net, shape.channels),
            .normalization = read_normalization(net, shape.channels),
            .is_unsized = is_unsized,
            .is_proportional = net.word("resize", "") == "proportional"};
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

std::optional<float> read_least_area(Section& net) {
    const float area = net.real("min_area", 0, {0, 1});
    if (area > 0 && (net.has("min_crop") || net.has("max_crop"))) {
        net.object_to("min_area",
                      "it cannot go with min_crop or max_crop; set min_area=0, or remove those");
    }
    return area > 0 ? std::optional(area) : std::nullopt;
}

Augmentation read_augmentation(Section& net, const Shape& input) {
    constexpr Bounds<double> factors{0.01, 100};
    constexpr Index plain_mixup = 1;  // Darknet's higher values ask for cutmix and mosaic
    const Index mixup = net.integer("mixup", 0, not_negative);
    if (mixup > plain_mixup) {
        net.refuse_in_training({"mixup"}, "1");
    }
    net.ignore({"mosaic", "close_mosaic"});  // until there are layers
    const size_t quarter = std::clamp<Index>(std::min(input.height, input.width) / 4, 1, 32);
    const WholeAugmentation whole{
        .crop = read_crop(net, input.width),
        .least_area = read_least_area(net),
        .aspect = net.real("aspect", 1, factors),
        .angle = net.real("angle", 0, {0, 360}),
        .shift = net.integer("shift", 0, {0, std::min(input.height, input.width) - 1}),
        .alternates_flips = net.flag("alternate_flips"),
        .cutout = net.integer("cutout", 0, {0, std::max(input.height, input.width)}),
        .cutmix = net.flag("cutmix"),
        .label_smoothing = net.real("label_smooth_eps", 0, {0, 1})};
    return {.flip = net.flag("flip"),
            .hue = net.real("hue", 0, {0, 1}),
            .saturation = net.real("saturation", 1, factors),
            .exposure = net.real("exposure", 1, factors),
            .mixup = mixup == plain_mixup,
            .start_scale = net.real("start_scale", 1, {0.25, 1}),
            .size_step =
                net.integer("resize_step", static_cast<Index>(std::bit_floor(quarter)), {1, 1024}),
            .geometry = whole};
}

std::optional<Index> read_cache_bytes(Section& net) {
    const Index megabytes = net.integer("cache_mb", 0, not_negative);
    return net.has("cache_mb") ? std::optional(megabytes * 1'000'000) : std::nullopt;
}

}  // namespace

Index InputSpec::floats() const {
    return kind == InputKind::sparse ? SparseSample::floats : shape.size();
}

/// DETR's rule, by which a short side of 800 allows a long one of 1333.
Shape InputSpec::shape_for(const Shape& image) const {
    if (!is_proportional || image.pixels() <= 0) {
        return shape;
    }
    const auto [image_short, image_long] = std::minmax(image.height, image.width);
    const Index most_short = std::min(shape.height, shape.width);
    const Index most_long = most_short * 5 / 3;
    const Index long_side = std::min(most_short * image_long / image_short, most_long);
    const Index rounded = (2 * most_long * image_short + image_long) / (2 * image_long);
    const Index short_side = std::clamp<Index>(rounded, 1, most_short);
    return image.height < image.width ? Shape{shape.channels, short_side, long_side}
                                      : Shape{shape.channels, long_side, short_side};
}

void InputSpec::fit_levels(const ImageView& image, float* levels) const {
    refuse_image_as_sequence(*this);
    fit_image(image, shape, framing(), levels, filter);
}

void InputSpec::fit(const ImageView& image, float* input) const {
    fit_levels(image, input);
    normalization.apply(shape, input);
}

Shape InputSpec::load(const ImageFile& file, float* input) const {
    refuse_image_as_sequence(*this);
    const Shape image = load_fitted(file, shape, framing(), input, filter, levels);
    normalization.apply(shape, input);
    return image;
}

void InputSpec::check(const float* values, Index count, const std::string& source) const {
    for (Index i = 0; kind == InputKind::ids && i < count; ++i) {
        const float id = values[i];
        if (!(id >= 0 && id < static_cast<float>(vocabulary) && id == std::floor(id))) {
            fail("{} holds {}, but the network takes ids: whole numbers from 0 to {}", source, id,
                 vocabulary - 1);
        }
    }
}

Index TargetSpec::floats() const {
    if (kind == TargetKind::dense) {
        return shape.size();
    }
    return kind == TargetKind::class_id
               ? predictions()
               : BoxTargets::floats(most_boxes) + most_boxes * figure_floats;
}

DataSpec read_data_spec(Section& net, const std::string& cfg_path, bool may_be_unsized) {
    const Keys size_keys{"inputs", "channels", "height", "width"};
    const auto is_set = [&](std::string_view key) {
        return net.has(key);
    };
    const bool is_unsized =
        may_be_unsized && std::none_of(size_keys.begin(), size_keys.end(), is_set);
    const Shape step = is_unsized ? Shape{1, 1, 1} : read_input_shape(net);
    const Index time_steps = read_time_steps(net, step, is_unsized);
    const Shape shape = time_steps > 0 ? checked_shape(net, {step.channels, 1, time_steps}) : step;
    InputSpec input = read_input_spec(net, shape, is_unsized);
    input.time_steps = time_steps;
    const bool is_input = net.choice<bool>("target", false, {{"labels", false}, {"input", true}});
    const Section::TrainingKeys only_for_training(net);
    if (is_input) {
        net.refuse_in_training({"cutmix"});
    }
    return {.input = input,
            .targets = {.is_input = is_input, .fits_data = net.flag("fit")},
            .augmentation = read_augmentation(net, shape),
            .cache_bytes = read_cache_bytes(net),
            .data_path = net.path("data", folder_of(cfg_path)),
            .names_path = net.path("names", folder_of(cfg_path)),
            .are_names_overridden = net.is_overridden("names"),
            .column = net.path("column", ""),  // kept as written
            .ignored = net.has("ignore") ? std::optional(net.integer("ignore", 0, {0, 255}))
                                         : std::nullopt,
            .cfg_path = cfg_path};
}

Shape checked_shape(const Section& section, const Shape& shape) {
    const double size = static_cast<double>(shape.channels) * static_cast<double>(shape.height) *
                        static_cast<double>(shape.width);
    if (size > largest_count) {
        section.reject(fmt::format("{} is more than the limit of {} values in a sample",
                                   shape.text(), largest_count));
    }
    return shape;
}

}  // namespace dusknet

#include "data/spec.h"

#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "compute/sparse_batch.h"
#include "data/box_targets.h"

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
    constexpr Index plain_mixup = 1;  // Darknet's higher values ask for cutmix and mosaic
    const Index mixup = net.integer("mixup", 0, not_negative);
    if (mixup > plain_mixup) {
        net.refuse_in_training({"mixup"}, "1");
    }
    return {.crop = read_crop(net, input.width),
            .aspect = net.real("aspect", 1, factors),
            .angle = net.real("angle", 0, {0, 360}),
            .shift = net.integer("shift", 0, {0, std::min(input.height, input.width) - 1}),
            .flip = net.flag("flip"),
            .hue = net.real("hue", 0, {0, 1}),
            .saturation = net.real("saturation", 1, factors),
            .exposure = net.real("exposure", 1, factors),
            .cutout = net.integer("cutout", 0, {0, std::max(input.height, input.width)}),
            .mixup = mixup == plain_mixup,
            .label_smoothing = net.real("label_smooth_eps", 0, {0, 1}),
            .mosaic = net.flag("mosaic"),
            .scene = {.size_step = net.integer("resize_step", 32, {1, 1024})}};
}

std::optional<Index> read_cache_bytes(Section& net) {
    const Index megabytes = net.integer("cache_mb", 0, not_negative);
    return net.has("cache_mb") ? std::optional(megabytes * 1'000'000) : std::nullopt;
}

}  // namespace

Index InputSpec::floats() const {
    return kind == InputKind::sparse ? SparseSample::floats : shape.size();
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
    return kind == TargetKind::class_id ? 1 : BoxTargets::floats(most_boxes);
}

DataSpec read_data_spec(Section& net, const std::string& cfg_path, bool may_be_unsized) {
    const Keys size_keys{"inputs", "channels", "height", "width"};
    const auto is_set = [&](std::string_view key) {
        return net.has(key);
    };
    const bool is_unsized =
        may_be_unsized && std::none_of(size_keys.begin(), size_keys.end(), is_set);
    const Shape shape = is_unsized ? Shape{1, 1, 1} : read_input_shape(net);
    const Resize usual_resize = net.flag("letter_box") ? Resize::letterbox : Resize::crop;
    const auto resize = net.choice<Resize>(
        "resize", usual_resize,
        {{"crop", Resize::crop}, {"stretch", Resize::stretch}, {"letterbox", Resize::letterbox}});
    const ResizeFilter filter =
        net.flag("antialias") ? ResizeFilter::antialiased : ResizeFilter::darknet;
    const bool is_input = net.choice<bool>("target", false, {{"labels", false}, {"input", true}});
    const Section::TrainingKeys only_for_training(net);
    return {.input = {.shape = shape, .resize = resize, .filter = filter, .is_unsized = is_unsized},
            .targets = {.is_input = is_input, .fits_data = net.flag("fit")},
            .augmentation = read_augmentation(net, shape),
            .cache_bytes = read_cache_bytes(net),
            .data_path = net.path("data", folder_of(cfg_path)),
            .names_path = net.path("names", folder_of(cfg_path)),
            .are_names_overridden = net.is_overridden("names"),
            .column = net.path("column", ""),  // kept as written
            .cfg_path = cfg_path};
}

void adapt_to_boxes(Section& net, SceneAugmentation scene, DataSpec& spec) {
    if (spec.input.resize == Resize::crop && !net.has("resize")) {
        spec.input.resize = Resize::stretch;
    }
    Augmentation& augmentation = spec.augmentation;
    scene.size_step = augmentation.scene.size_step;
    augmentation.scene = scene;

    // Only classifiers have these.
    net.skip_in_training({"min_crop", "max_crop", "angle", "shift", "cutout", "label_smooth_eps"});
    net.skip_in_training({"aspect"}, "1");
    augmentation.crop.reset();
    augmentation.aspect = 1;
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

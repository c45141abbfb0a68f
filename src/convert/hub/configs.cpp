#include "convert/hub/configs.h"

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

Index as_count(const Json& number, std::string_view key) {
    const std::optional<Index> count = parse_integer(number.as_word());
    if (!count || *count < 1 || *count > largest_count) {
        fail("its {} has {}, but needs a positive whole number", key, excerpt(number.text()));
    }
    return *count;
}

/// "0.485,0.456,0.406"
std::string as_cfg_list(const Json& numbers) {
    if (!numbers.text().starts_with('[')) {
        return numbers.as_word();
    }
    std::string text;
    for (const Json& item : numbers.items()) {
        text += fmt::format("{}{}", text.empty() ? "" : ",", item.as_number());
    }
    return text;
}

/// Takes a list of names, or an object whose keys are the classes' numbers.
std::vector<std::string> read_labels(const Json& labels) {
    std::vector<std::string> names;
    if (labels.text().starts_with('[')) {
        for (const Json& label : labels.items()) {
            names.push_back(label.as_word());
        }
    }
    while (labels.has(std::to_string(names.size()))) {
        names.push_back(labels.field(std::to_string(names.size())).as_word());
    }
    return names;
}

/// timm's configs leave out ImageNet's names, since timm itself has them. This model lists them.
std::vector<std::string> find_imagenet_names(const HubFiles& files) {
    try {
        HubFiles other = files.other_model("microsoft/resnet-50");
        std::vector<std::string> names;
        other.settle_on(
            [&] { names = read_labels(Json::parse(other.read("config.json")).field("id2label")); });
        return names;
    } catch (const Error&) {
        return {};  // the import then says that the classes have no names
    }
}

std::vector<std::string> read_timm_names(const Json& config, const Json& pretrained,
                                         const HubFiles& files) {
    if (config.has("label_names")) {
        std::vector<std::string> names = read_labels(config.field("label_names"));
        const Json descriptions =
            config.has("label_descriptions") ? config.field("label_descriptions") : Json();
        for (std::string& name : names) {
            name = word_in(descriptions, name, name);
        }
        return names;
    }
    const bool is_of_imagenet = word_in(config, "num_classes", "") == "1000" &&
                                word_in(pretrained, "tag", "").find("in1k") != std::string::npos;
    return is_of_imagenet ? find_imagenet_names(files) : std::vector<std::string>{};
}

/// A config can pass arguments to timm's constructor. Those allowed here either show in the tensors
/// or matter only in training.
void require_usual_architecture(const Json& config) {
    constexpr std::array harmless{"in_chans",       "num_classes",     "drop_rate",
                                  "drop_path_rate", "drop_block_rate", "zero_init_last",
                                  "global_pool"};
    const Json arguments = config.has("model_args") ? config.field("model_args") : Json::object({});
    std::vector<std::string> changes = arguments.keys();
    std::erase_if(changes, [&](const std::string& key) {
        return std::count(harmless.begin(), harmless.end(), key) > 0;
    });
    if (word_in(arguments, "global_pool", word_in(config, "global_pool", "avg")) != "avg") {
        changes.emplace_back("global_pool");
    }
    if (!changes.empty()) {
        fail("its config.json changes the architecture's {}. Export it to ONNX, and import that",
             excerpt(changes[0]));
    }
}

/// `filter` is Pillow's name or number for it.
std::string antialias_for(const std::string& filter, SourceModel& model) {
    if (filter != "bilinear" && filter != "2" && filter != "bicubic" && filter != "3") {
        model.notes.push_back(
            fmt::format("The source resizes images with filter {}, for which bicubic stands in.",
                        excerpt(filter)));
    }
    return filter == "bilinear" || filter == "2" ? "1" : "bicubic";
}

/// Takes a number, or an object with a height and a width or with a shortest_edge.
ImageSize read_sides(const Json& processor, std::string_view key) {
    if (!processor.has(key)) {
        return {224, 224};
    }
    const Json size = processor.field(key);
    if (size.has("height")) {
        return {as_count(size.field("width"), key), as_count(size.field("height"), key)};
    }
    const Index side =
        as_count(size.text().starts_with('{') ? size.field("shortest_edge") : size, key);
    return {side, side};
}

/// How a processor brings an image to the input's size.
struct ProcessorSizing {
    ImageSize input;
    std::string crop_fraction;  // empty if it stretches the image
    std::string usual_filter;
};

/// ResNets have ConvNeXt's processor. Those of ViT and DINOv2 crop only if they have a crop_size.
ProcessorSizing read_sizing(const Json& processor, const std::string& model_type) {
    const ImageSize size = read_sides(processor, "size");
    if (model_type == "resnet") {
        constexpr Index least_stretched = 384;
        return {size, size.width < least_stretched ? word_in(processor, "crop_pct", "0.875") : "",
                "bicubic"};
    }
    if (!processor.has("crop_size") || word_in(processor, "do_center_crop", "true") != "true") {
        return {size, "", "bilinear"};
    }
    const ImageSize crop = read_sides(processor, "crop_size");
    const double fraction = static_cast<double>(crop.height) / static_cast<double>(size.height);
    return {crop, fmt::format("{}", std::min(fraction, 1.0)), "bicubic"};
}

SourceModel describe_processor(const Json& processor, const std::string& model_type,
                               Index channels) {
    const ProcessorSizing sizing = read_sizing(processor, model_type);
    SourceModel model{Draft({channels, sizing.input.height, sizing.input.width})};
    const auto set = [&](const std::string& key, const std::string& text) {
        model.preprocessing[key] = {text, "preprocessor_config.json"};
    };
    set("resize", sizing.crop_fraction.empty() ? "stretch" : "crop");
    if (!sizing.crop_fraction.empty()) {
        set("crop_fraction", sizing.crop_fraction);
        set("crop_rounding", "down");
    }
    set("antialias", antialias_for(word_in(processor, "resample", sizing.usual_filter), model));
    if (word_in(processor, "do_normalize", "true") == "true") {
        set("mean",
            processor.has("image_mean") ? as_cfg_list(processor.field("image_mean")) : "0.5");
        set("std", processor.has("image_std") ? as_cfg_list(processor.field("image_std")) : "0.5");
    }
    const double factor =
        parse_finite(word_in(processor, "rescale_factor", "")).value_or(1.0 / 255);
    if (word_in(processor, "do_rescale", "true") != "true" || std::abs(factor * 255 - 1) > 1e-4) {
        model.notes.emplace_back(
            "The source does not scale pixels to the range from 0 to 1; correct mean and std in "
            "the cfg.");
    }
    return model;
}

}  // namespace

Json parse_config(std::string_view text, std::string_view name) {
    constexpr size_t longest = 16 << 20;
    if (text.size() > longest) {
        fail("{} is larger than {} MB, which is the limit", name, longest >> 20);
    }
    try {
        return Json::parse(text);
    } catch (const Error& error) {
        fail("{}: {}", name, error.what());
    }
}

std::string word_in(const Json& config, std::string_view key, const std::string& fallback) {
    const std::string word = config.has(key) ? config.field(key).as_word() : "";
    return word.empty() ? fallback : word;
}

Activation activation_in(const Json& config, std::string_view key, const std::string& fallback) {
    const std::string name = word_in(config, key, fallback);
    using enum Activation;
    for (const auto& [known, activation] : {Named<Activation>{"relu", relu},
                                            {"relu6", relu6},
                                            {"gelu", exact_gelu},
                                            {"gelu_new", gelu},
                                            {"gelu_pytorch_tanh", gelu},
                                            {"silu", swish},
                                            {"swish", swish},
                                            {"mish", mish}}) {
        if (name == known) {
            return activation;
        }
    }
    fail(
        "its {} is {}, but must be relu, relu6, gelu, gelu_new, gelu_pytorch_tanh, silu, "
        "swish or mish",
        key, excerpt(name));
}

SourceModel describe_timm_model(const Json& config, HubFiles& files) {
    require_usual_architecture(config);
    const Json pretrained = config.has("pretrained_cfg") ? config.field("pretrained_cfg") : config;
    const std::vector<Json> size = pretrained.field("input_size").items();
    if (size.size() != 3) {
        fail("its input_size must be the channels, the height and the width");
    }
    SourceModel model{Draft({as_count(size[0], "input_size"), as_count(size[1], "input_size"),
                             as_count(size[2], "input_size")})};
    const auto set = [&](const std::string& key, const std::string& text) {
        model.preprocessing[key] = {text, "config.json"};
    };
    const std::string mode = word_in(pretrained, "crop_mode", "center");
    if (mode != "center") {
        model.notes.push_back(
            fmt::format("The source's crop_mode is {}, for which a crop of the middle stands in.",
                        excerpt(mode)));
    }
    set("resize", "crop");
    set("crop_fraction", word_in(pretrained, "crop_pct", "0.875"));
    set("antialias", antialias_for(word_in(pretrained, "interpolation", "bicubic"), model));
    set("mean", as_cfg_list(pretrained.field("mean")));
    set("std", as_cfg_list(pretrained.field("std")));
    model.licence = word_in(pretrained, "license", "");
    model.class_names = read_timm_names(config, pretrained, files);
    return model;
}

SourceModel describe_transformers_model(const Json& config, HubFiles& files) {
    const Index channels =
        config.has("num_channels") ? as_count(config.field("num_channels"), "num_channels") : 3;
    const std::string name = "preprocessor_config.json";
    const std::optional<std::string> processor = files.find(name);
    SourceModel model = processor ? describe_processor(parse_config(*processor, name),
                                                       word_in(config, "model_type", ""), channels)
                                  : SourceModel{Draft({channels, 224, 224})};
    if (!processor) {
        model.notes.push_back(
            fmt::format("The source has no {}, so its input's size is a guess too.", name));
    }
    if (config.has("id2label")) {
        model.class_names = read_labels(config.field("id2label"));
    }
    if (model.class_names == std::vector<std::string>{"LABEL_0"}) {
        model.class_names.clear();  // Transformers calls it that if nobody has named it
    }
    return model;
}

}  // namespace dusknet

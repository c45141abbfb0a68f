#include "convert/hub/configs.h"

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr const char* processor_file = "preprocessor_config.json";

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
    const Json arguments = part_of(config, "model_args");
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

/// DETR's processor gives each photo an input of its own proportions, with a fixed short side. Ours
/// is the one that it gives a photo of 4:3.
ImageSize read_detector_size(const Json& processor) {
    const Json size = processor.field("size");
    if (size.has("max_height")) {
        return {count_in(size, "max_width", 1), count_in(size, "max_height", 1)};
    }
    const ImageSize sides = read_sides(processor, "size");
    if (size.has("height")) {
        return sides;
    }
    const Index wide = sides.height * 4 / 3;
    const Index longest = count_in(size, "longest_edge", count_in(processor, "max_size", wide));
    return longest < wide ? ImageSize{longest, longest * 3 / 4} : ImageSize{wide, sides.height};
}

SourceModel describe_processor(const Json& config, const Json& processor,
                               const ProcessorSizing& sizing) {
    SourceModel model{
        Draft({count_in(config, "num_channels", 3), sizing.input.height, sizing.input.width})};
    const auto set = [&](const std::string& key, const std::string& text) {
        model.preprocessing[key] = {text, processor_file};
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

std::vector<std::string> read_transformers_names(const Json& config) {
    const std::vector<std::string> names = read_labels(part_of(config, "id2label"));
    const bool is_unnamed = names == std::vector<std::string>{"LABEL_0"};  // as Transformers has it
    return is_unnamed ? std::vector<std::string>{} : names;
}

}  // namespace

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
    const std::optional<std::string> text = files.find(processor_file);
    const Json processor = parse_config(text.value_or("{}"), processor_file);
    SourceModel model = describe_processor(
        config, processor, read_sizing(processor, word_in(config, "model_type", "")));
    if (!text) {
        model.preprocessing.clear();
        model.notes.push_back(fmt::format(
            "The source has no {}, so its input's size is a guess too.", processor_file));
    }
    model.class_names = read_transformers_names(config);
    return model;
}

SourceModel describe_transformers_detector(const Json& config, HubFiles& files) {
    constexpr std::string_view of_detr = R"({"size": {"shortest_edge": 800}, "do_normalize": true,
        "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})";
    Json processor = Json::parse(of_detr);
    if (word_in(config, "model_type", "") != "detr") {
        processor.set("size", Json::object({{"height", Index{640}}, {"width", Index{640}}}));
        processor.set("do_normalize", Json::boolean(false));
    }
    const std::optional<std::string> text = files.find(processor_file);
    const Json given = parse_config(text.value_or("{}"), processor_file);
    for (const std::string& key : given.keys()) {
        processor.set(key, given.field(key));
    }
    SourceModel model =
        describe_processor(config, processor, {read_detector_size(processor), "", "bilinear"});
    if (!processor.field("size").has("height")) {
        model.preprocessing["resize"].text = "proportional";
    }
    for (auto& [key, value] : model.preprocessing) {
        value.origin = text ? value.origin : "its family's defaults";
    }
    model.class_names = read_transformers_names(config);
    return model;
}

}  // namespace dusknet

#include "convert/hub/mobilenet.h"

#include "base/fail.h"
#include "base/text.h"
#include "convert/hub/config_fields.h"

namespace dusknet {
namespace {

/// What the tensors of a MobileNet or an EfficientNet do not show.
struct MobileDesign {
    std::string_view start;    // of the architecture's name
    std::string_view endings;  // one for each size
    std::string_view strides;  // a digit for each stage
    Activation activation;
    Index relu_stages = 0;          // how many, at the start, have ReLU instead
    Index stages_without_sums = 0;  // how many, at the start, never add a block's input to it
    bool sums_lone_convolutions = false;
};

/// Variants that differ in other ways, as mobilenetv4_conv_aa_large does, are left out.
const MobileDesign* find_mobile_design(std::string_view architecture) {
    using enum Activation;
    static constexpr std::array<MobileDesign, 10> designs{{
        {"mobilenetv2_", "035 050 075 100 110d 120d 140", "1222121", relu6},
        {"mobilenetv3_large_", "075 100 150d", "1222121", hard_swish, 3},
        {"mobilenetv3_small_", "050 075 100", "222121", hard_swish, 2},
        {"mobilenetv3_large_minimal_", "100", "1222121", relu},
        {"mobilenetv3_small_minimal_", "100", "222121", relu},
        {"mobilenetv4_conv_", "small_035 small_050 small medium large", "22221", relu},
        {"efficientnet_", "b0 b1 b2 b3 b4 b5 b6 b7 b8 l2", "1222121", swish},
        {"efficientnet_lite", "0 1 2 3 4", "1222121", relu6},
        {"efficientnet_e", "s m l", "122212", relu, 0, 1},
        {"efficientnetv2_", "b0 b1 b2 b3 s m l xl rw_t rw_s rw_m", "1222121", swish, 0, 0, true},
    }};
    architecture.remove_prefix(architecture.starts_with("tf_") ? 3 : 0);
    const auto found = std::ranges::find_if(designs, [&](const MobileDesign& design) {
        return architecture.starts_with(design.start) &&
               std::ranges::count(split(design.endings, ' '),
                                  architecture.substr(design.start.size())) > 0;
    });
    return found == designs.end() ? nullptr : &*found;
}

/// A convolution and its normalization, within a block.
struct MobileUnit {
    std::string convolution;
    std::string normalization;
    std::string role;  // its name in the cfg
    bool is_activated;
};

struct MobileDrafter : Modules {
    const MobileDesign& design;

    bool has_unit(const std::string& prefix, const MobileUnit& unit) const {
        return has(prefix + unit.convolution) && has(prefix + unit.normalization);
    }

    /// A kind of block is known by its last unit. Empty if there is no such block.
    std::vector<MobileUnit> units_of(const std::string& prefix) const {
        std::vector<std::vector<MobileUnit>> kinds{
            {{"conv_pw", "bn1", "expand", true},  // an inverted residual
             {"conv_dw", "bn2", "depthwise", true},
             {"conv_pwl", "bn3", "project", false}},
            {{"conv_exp", "bn1", "expand", true},  // a fused one
             {"conv_pwl", "bn2", "project", false}},
            {{"conv_dw", "bn1", "depthwise", true},  // a separable convolution
             {"conv_pw", "bn2", "project", false}},
            {{"dw_start.conv", "dw_start.bn", "first_depthwise", false},  // a universal block
             {"pw_exp.conv", "pw_exp.bn", "expand", true},
             {"dw_mid.conv", "dw_mid.bn", "depthwise", true},
             {"pw_proj.conv", "pw_proj.bn", "project", false}},
            {{"conv", "bn1", "conv", true}}};
        for (std::vector<MobileUnit>& units : kinds) {
            if (has_unit(prefix, units.back())) {
                std::erase_if(units, [&](const auto& unit) { return !has_unit(prefix, unit); });
                return units;
            }
        }
        return {};
    }

    /// MobileNetV3's gates are cheaper to compute than EfficientNet's.
    Index weigh_channels(Index x, const std::string& prefix, const std::string& name) const {
        const bool is_hard = design.activation == Activation::hard_swish;
        return squeeze_and_excite(x, prefix + "se.conv_reduce", prefix + "se.conv_expand", name,
                                  is_hard ? Activation::relu : design.activation,
                                  is_hard ? Activation::hard_sigmoid : Activation::logistic);
    }

    Index block(Index input, const std::string& prefix, Index stage, Index stride,
                const std::string& name) const {
        const std::vector<MobileUnit> units = units_of(prefix);
        const auto depthwise = std::ranges::find(units, "depthwise", &MobileUnit::role);
        const MobileUnit& shrinking = depthwise == units.end() ? units[0] : *depthwise;
        const Activation activation =
            stage < design.relu_stages ? Activation::relu : design.activation;
        Index x = input;
        for (const MobileUnit& unit : units) {
            if (unit.role == "project" && has(prefix + "se.conv_reduce")) {
                x = weigh_channels(x, prefix, name);
            }
            x = convolution(x, prefix + unit.convolution, name + '.' + unit.role,
                            &unit == &shrinking ? stride : 1);
            x = batch_norm(x, prefix + unit.normalization);
            x = unit.is_activated ? draft.activation(x, activation) : x;
        }
        const bool sums = stride == 1 && draft.shape_of(x) == draft.shape_of(input) &&
                          stage >= design.stages_without_sums &&
                          (units.size() > 1 || design.sums_lone_convolutions);
        return sums ? draft.named(draft.sum(x, input), name) : x;
    }

    /// MobileNetV3 and V4 pool before their last convolution, and the others after it.
    Index head(Index x) const {
        const bool pools_last = has("bn2");
        x = convolution(pools_last ? x : draft.global_average_pool(x), "conv_head", "head");
        if (const std::string norm = pools_last ? "bn2" : "norm_head"; has(norm)) {
            x = batch_norm(x, norm);
        }
        x = draft.activation(x, design.activation);
        return classifier(pools_last ? draft.global_average_pool(x) : x, "classifier");
    }

    Index network() const {
        const auto prefix_of = [](Index stage, Index block) {
            return fmt::format("blocks.{}.{}.", stage, block);
        };
        Index x = batch_norm(convolution(network_input, "conv_stem", "stem", 2), "bn1");
        x = draft.activation(x, design.activation);
        for (Index stage = 0; stage < std::ssize(design.strides); ++stage) {
            for (Index i = 0; !units_of(prefix_of(stage, i)).empty(); ++i) {
                x = block(x, prefix_of(stage, i), stage, i == 0 ? design.strides[stage] - '0' : 1,
                          fmt::format("stage{}.block{}", stage + 1, i + 1));
            }
        }
        return head(x);
    }
};

}  // namespace

bool is_timm_mobilenet(const Json& config) {
    return find_mobile_design(word_in(config, "architecture", "")) != nullptr;
}

void add_timm_mobilenet(const Json& config, Safetensors& tensors, Draft& draft) {
    const std::string architecture = word_in(config, "architecture", "");
    Modules modules{draft, tensors};
    if (architecture.starts_with("tf_")) {  // its weights were trained in TensorFlow
        modules.padding = Padding::tensorflow;
        modules.batch_norm_epsilon = 1e-3F;
    }
    draft.outputs = {MobileDrafter{modules, *find_mobile_design(architecture)}.network()};
}

}  // namespace dusknet

#include "convert/hub/resnet.h"

#include "base/fail.h"
#include "convert/hub/config_fields.h"

namespace dusknet {
namespace {

/// Layers get the same names whichever library the tensors come from.
struct ResNetDrafter : Modules {
    const ResNetNames& names;
    const ResNetOptions& options;

    bool has_unit(const std::string& prefix, const UnitNames& unit) const {
        return tensors.has(fmt::format("{}{}.weight", prefix, unit.convolution)) &&
               tensors.has(fmt::format("{}{}.running_var", prefix, unit.normalization));
    }

    std::vector<UnitNames> those_present(const std::string& prefix,
                                         std::vector<UnitNames> units) const {
        std::erase_if(units, [&](const UnitNames& unit) { return !has_unit(prefix, unit); });
        return units;
    }

    Index unit(Index x, const std::string& prefix, const UnitNames& unit, Index stride,
               const std::string& name) const {
        x = convolution(x, prefix + std::string(unit.convolution), name, stride);
        return batch_norm(x, prefix + std::string(unit.normalization));
    }

    Index stem() const {
        const std::vector<UnitNames> units = those_present(names.body, names.stem);
        if (units.empty()) {
            fail("it has no tensor {}{}.weight", names.body, names.stem.back().convolution);
        }
        Index x = network_input;
        for (size_t i = 0; i < units.size(); ++i) {
            x = unit(x, names.body, units[i], i == 0 ? 2 : 1, fmt::format("stem.conv{}", i + 1));
            x = draft.activation(x, options.activation);
        }
        return draft.named(draft.max_pool(x, {{{3, 2, 1}, {3, 2, 1}}, 1, 1}), "stem");
    }

    Index shortcut(Index x, const std::string& prefix, Index stride,
                   const std::string& name) const {
        if (has_unit(prefix, names.pooled_shortcut)) {
            x = draft.average_pool(
                x, {{{stride, stride}, {stride, stride}}, stride - 1, stride - 1}, false);
            return unit(x, prefix, names.pooled_shortcut, 1, name);
        }
        return has_unit(prefix, names.shortcut) ? unit(x, prefix, names.shortcut, stride, name) : x;
    }

    Index block(Index input, const std::string& prefix, Index stride,
                const std::string& name) const {
        const std::vector<UnitNames> units = those_present(prefix, names.branch);
        const size_t shrinking = units.size() > 2 && !options.first_convolution_shrinks ? 1 : 0;
        const Index skipped = shortcut(input, prefix, stride, name + ".downsample");
        Index x = input;
        for (size_t i = 0; i < units.size(); ++i) {
            x = unit(x, prefix, units[i], i == shrinking ? stride : 1,
                     fmt::format("{}.conv{}", name, i + 1));
            x = i + 1 < units.size() ? draft.activation(x, Activation::relu) : x;
        }
        if (has(prefix + "se.fc1")) {
            x = squeeze_and_excite(x, prefix + "se.fc1", prefix + "se.fc2", name, Activation::relu,
                                   Activation::logistic);
        }
        return draft.activation(draft.named(draft.sum(x, skipped), name), options.activation);
    }

    std::vector<Index> stages() const {
        const auto prefix_of = [&](Index stage, Index block) {
            return names.body +
                   fmt::format(fmt::runtime(names.block), names.first_stage + stage, block);
        };
        Index x = stem();
        std::vector<Index> outputs{x};
        for (Index stage = 0; has_unit(prefix_of(stage, 0), names.branch[0]); ++stage) {
            for (Index i = 0; has_unit(prefix_of(stage, i), names.branch[0]); ++i) {
                const bool shrinks = i == 0 && (stage > 0 || options.first_stage_shrinks);
                x = block(x, prefix_of(stage, i), shrinks ? 2 : 1,
                          fmt::format("stage{}.block{}", stage + 1, i + 1));
            }
            outputs.push_back(x);
        }
        return outputs;
    }
};

}  // namespace

bool is_timm_resnet_name(std::string_view architecture) {
    std::string_view rest = architecture;
    const auto skip = [&](std::initializer_list<std::string_view> choices) {
        for (const std::string_view choice : choices) {
            if (rest.starts_with(choice)) {
                rest.remove_prefix(choice.size());
                return true;
            }
        }
        return false;
    };
    skip({"wide_", "se"});
    if (!skip({"resnet", "resnext"}) ||
        !skip({"101", "152", "200", "10", "14", "18", "26", "34", "50"})) {
        return false;
    }
    skip({"c", "d", "s", "t"});
    skip({"_2", "_32x4d", "_32x8d", "_32x16d", "_32x32d", "_64x4d"});
    return rest.empty();
}

ResNetNames timm_resnet_names(std::string body) {
    return {.body = std::move(body),
            .stem = {{"conv1.0", "conv1.1"},
                     {"conv1.3", "conv1.4"},
                     {"conv1.6", "bn1"},
                     {"conv1", "bn1"}},
            .block = "layer{}.{}.",
            .first_stage = 1,
            .branch = {{"conv1", "bn1"}, {"conv2", "bn2"}, {"conv3", "bn3"}},
            .shortcut = {"downsample.0", "downsample.1"},
            .pooled_shortcut = {"downsample.1", "downsample.2"}};
}

/// The deep stem and the pooled shortcut are those of RT-DETR's backbone.
ResNetNames transformers_resnet_names(std::string body) {
    return {.body = std::move(body),
            .stem = {{"embedder.embedder.0.convolution", "embedder.embedder.0.normalization"},
                     {"embedder.embedder.1.convolution", "embedder.embedder.1.normalization"},
                     {"embedder.embedder.2.convolution", "embedder.embedder.2.normalization"},
                     {"embedder.embedder.convolution", "embedder.embedder.normalization"}},
            .block = "encoder.stages.{}.layers.{}.",
            .first_stage = 0,
            .branch = {{"layer.0.convolution", "layer.0.normalization"},
                       {"layer.1.convolution", "layer.1.normalization"},
                       {"layer.2.convolution", "layer.2.normalization"}},
            .shortcut = {"shortcut.convolution", "shortcut.normalization"},
            .pooled_shortcut = {"shortcut.1.convolution", "shortcut.1.normalization"}};
}

ResNetOptions read_resnet_options(const Json& config) {
    return {.activation = activation_in(config, "hidden_act", "relu"),
            .first_stage_shrinks = word_in(config, "downsample_in_first_stage", "") == "true",
            .first_convolution_shrinks = word_in(config, "downsample_in_bottleneck", "") == "true"};
}

std::vector<Index> add_resnet_stages(const Modules& modules, const ResNetNames& names,
                                     const ResNetOptions& options) {
    return ResNetDrafter{modules, names, options}.stages();
}

}  // namespace dusknet

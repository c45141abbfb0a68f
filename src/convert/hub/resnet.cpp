#include "convert/hub/resnet.h"

#include "base/fail.h"

namespace dusknet {
namespace {

/// Layers get the same names whichever library the tensors come from.
struct ResNetDrafter {
    Draft& draft;
    Safetensors& tensors;
    const ResNetNames& names;
    const ResNetOptions& options;

    std::vector<float> take(const std::string& module, std::string_view part) const {
        return tensors.take(fmt::format("{}.{}", module, part)).values;
    }

    bool has(const std::string& prefix, const UnitNames& unit) const {
        return tensors.has(fmt::format("{}{}.weight", prefix, unit.convolution)) &&
               tensors.has(fmt::format("{}{}.running_var", prefix, unit.normalization));
    }

    std::vector<UnitNames> those_present(const std::string& prefix,
                                         std::vector<UnitNames> units) const {
        std::erase_if(units, [&](const UnitNames& unit) { return !has(prefix, unit); });
        return units;
    }

    Index convolution(Index x, const std::string& module, Index stride,
                      const std::string& name) const {
        HostTensor weights = tensors.take(module + ".weight");
        const Index padding = weights.rank() == 4 ? weights.lengths[3] / 2 : 0;
        const WindowAxis axis{.stride = stride, .padding = padding};
        const std::vector<float> biases =
            tensors.has(module + ".bias") ? take(module, "bias") : std::vector<float>{};
        try {
            return draft.named(
                draft.convolution(x, std::move(weights), biases, {{axis, axis}, padding, padding}),
                name);
        } catch (Error& error) {
            rethrow_at(module, error);
        }
    }

    Index unit(Index x, const std::string& prefix, const UnitNames& unit, Index stride,
               const std::string& name) const {
        x = convolution(x, prefix + std::string(unit.convolution), stride, name);
        const std::string module = prefix + std::string(unit.normalization);
        return draft.normalization(
            x, {take(module, "weight"), take(module, "running_mean"), take(module, "running_var")},
            take(module, "bias"));
    }

    Index stem() const {
        const std::vector<UnitNames> units = those_present("", names.stem);
        if (units.empty()) {
            fail("it has no tensor {}.weight", names.stem.back().convolution);
        }
        Index x = network_input;
        for (size_t i = 0; i < units.size(); ++i) {
            x = unit(x, "", units[i], i == 0 ? 2 : 1, fmt::format("stem.conv{}", i + 1));
            x = draft.activation(x, options.activation);
        }
        return draft.named(draft.max_pool(x, {{{3, 2, 1}, {3, 2, 1}}, 1, 1}), "stem");
    }

    Index shortcut(Index x, const std::string& prefix, Index stride,
                   const std::string& name) const {
        if (has(prefix, names.pooled_shortcut)) {
            x = draft.average_pool(
                x, {{{stride, stride}, {stride, stride}}, stride - 1, stride - 1}, false);
            return unit(x, prefix, names.pooled_shortcut, 1, name);
        }
        return has(prefix, names.shortcut) ? unit(x, prefix, names.shortcut, stride, name) : x;
    }

    Index squeeze_and_excite(Index x, const std::string& prefix, const std::string& name) const {
        Index factors = convolution(draft.global_average_pool(x),
                                    prefix + std::string(names.squeeze), 1, name + ".squeeze");
        factors = draft.activation(factors, Activation::relu);
        factors = convolution(factors, prefix + std::string(names.excite), 1, name + ".excite");
        return draft.product(x, draft.activation(factors, Activation::logistic));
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
        if (tensors.has(fmt::format("{}{}.weight", prefix, names.squeeze))) {
            x = squeeze_and_excite(x, prefix, name);
        }
        return draft.activation(draft.named(draft.sum(x, skipped), name), options.activation);
    }

    Index network() const {
        const auto prefix_of = [&](Index stage, Index block) {
            return fmt::format(fmt::runtime(names.block), names.first_stage + stage, block);
        };
        Index x = stem();
        for (Index stage = 0; has(prefix_of(stage, 0), names.branch[0]); ++stage) {
            for (Index i = 0; has(prefix_of(stage, i), names.branch[0]); ++i) {
                const bool shrinks = i == 0 && (stage > 0 || options.first_stage_shrinks);
                x = block(x, prefix_of(stage, i), shrinks ? 2 : 1,
                          fmt::format("stage{}.block{}", stage + 1, i + 1));
            }
        }
        x = draft.global_average_pool(x);
        const std::string classifier(names.classifier);
        HostTensor weights = tensors.take(classifier + ".weight");
        return draft.named(draft.connected(x, std::move(weights), take(classifier, "bias")),
                           "classifier");
    }
};

}  // namespace

void draft_resnet(Draft& draft, Safetensors& tensors, const ResNetNames& names,
                  const ResNetOptions& options) {
    draft.outputs = {ResNetDrafter{draft, tensors, names, options}.network()};
}

}  // namespace dusknet

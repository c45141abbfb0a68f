#include "convert/hub/vit.h"

#include <cmath>

#include "base/fail.h"
#include "convert/hub/modules.h"

namespace dusknet {
namespace {

/// Calls visit(place, weight) for the four of `from` places that make up number `i` of `to`, as in
/// PyTorch's bicubic interpolation without aligned corners.
template <class Visit>
void for_each_cubic_tap(Index i, Index to, Index from, const Visit& visit) {
    constexpr double a = -0.75;
    const double centre =
        (static_cast<double>(i) + 0.5) * static_cast<double>(from) / static_cast<double>(to) - 0.5;
    const auto before = static_cast<Index>(std::floor(centre));
    for (Index place = before - 1; place <= before + 2; ++place) {
        const double x = std::abs(static_cast<double>(place) - centre);
        const double weight =
            x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
        visit(std::clamp<Index>(place, 0, from - 1), weight);
    }
}

/// Takes [1][token][channel], for a class token and a square of patches, to another grid.
std::vector<float> interpolate_positions(const HostTensor& learned, const Shape& grid) {
    const Index channels = grid.channels;
    const Index patches = std::ssize(learned.values) / channels - 1;
    const Index side = patches > 0 ? std::lround(std::sqrt(patches)) : 1;
    if (learned.lengths != std::vector<Index>{1, side * side + 1, channels}) {
        fail("its positions are {}, but must be for a class token and a square of {} channels",
             describe_lengths(learned.lengths), channels);
    }
    std::vector<float> table(learned.values.begin(), learned.values.begin() + channels);
    for (Index patch = 0; patch < grid.pixels(); ++patch) {
        std::vector<double> sums(channels);
        for_each_cubic_tap(patch / grid.width, grid.height, side, [&](Index y, double down) {
            for_each_cubic_tap(patch % grid.width, grid.width, side, [&](Index x, double across) {
                const float* row = &learned.values[(1 + y * side + x) * channels];
                for (Index c = 0; c < channels; ++c) {
                    sums[c] += down * across * row[c];
                }
            });
        });
        table.insert(table.end(), sums.begin(), sums.end());
    }
    return table;
}

struct VitDrafter : Modules {
    const VitNames& names;
    const VitOptions& options;
    const bool classifies = tensors.has("classifier.weight");
    const std::string body =
        tensors.has(fmt::format("{}layernorm.weight", names.body)) ? std::string(names.body) : "";

    /// DINOv2 scales each branch before it adds it. Fusion moves that into the branch's weights.
    Index add_branch(Index x, Index branch, const std::string& scale,
                     const std::string& name) const {
        if (const std::vector<float> factors = take_any(scale); !factors.empty()) {
            branch = draft.affine(branch, factors, {});
        }
        return draft.named(draft.sum(branch, x), name);
    }

    Index embeddings() const {
        const std::string prefix = body + "embeddings.";
        HostTensor weights = tensors.take(prefix + "patch_embeddings.projection.weight");
        const WindowAxis axis{.stride = weights.rank() == 4 ? weights.lengths[3] : 1};
        const Index patches = draft.convolution(
            network_input, std::move(weights),
            take_any(prefix + "patch_embeddings.projection.bias"), {{axis, axis}, 0, 0});
        const Shape grid = draft.shape_of(draft.named(patches, "patches"));

        // Our class token holds only its position's vector, so that takes in the source's token.
        std::vector<float> table =
            interpolate_positions(tensors.take(prefix + "position_embeddings"), grid);
        const std::vector<float> token = tensors.take(prefix + "cls_token").values;
        if (std::ssize(token) != grid.channels) {
            fail("its class token has {} values for {} channels", token.size(), grid.channels);
        }
        std::transform(token.begin(), token.end(), table.begin(), table.begin(), std::plus{});
        take_any(prefix + "mask_token");  // which only pretraining uses
        return draft.named(draft.positions_with_class_token(patches, std::move(table)),
                           "positions");
    }

    /// If only the class token is wanted, the others are dropped as soon as it has read them.
    Index block(Index x, const std::string& prefix, const std::string& name,
                bool wants_only_class_token) const {
        const auto module = [&](std::string_view part) {
            return prefix + std::string(part);
        };
        Index branch = layer_norm(x, module(names.attention_norm), name + ".norm1");
        branch = linear(branch,
                        {module("attention.attention.query"), module("attention.attention.key"),
                         module("attention.attention.value")},
                        name + ".qkv");
        branch = draft.named(draft.attention(branch, options.heads), name + ".attention");
        if (wants_only_class_token) {
            x = draft.named(draft.first_token(x), "class_token");
            branch = draft.first_token(branch);
        }
        branch = linear(branch, module("attention.output.dense"), name + ".projection");
        x = add_branch(x, branch, module("layer_scale1.lambda1"), name + ".attended");

        branch = layer_norm(x, module(names.mlp_norm), name + ".norm2");
        branch = linear(branch, module(names.expand), name + ".expand");
        branch = draft.activation(branch, options.activation);
        branch = linear(branch, module(names.contract), name + ".contract");
        return add_branch(x, branch, module("layer_scale2.lambda1"), name);
    }

    /// DINOv2's classifier reads the class token and the mean of the patches. Here it gets the mean
    /// of all tokens, so its weights take the class token's part out of that again.
    Index token_and_mean(Index x, HostTensor& weights) const {
        const Index channels = draft.shape_of(x).channels;
        const auto patches = static_cast<float>(draft.shape_of(x).pixels() - 1);
        for (Index row = 0; row < std::ssize(weights.values); row += 2 * channels) {
            for (Index i = row; i < row + channels; ++i) {
                const float for_each_patch = weights.values[i + channels] / patches;
                weights.values[i] -= for_each_patch;
                weights.values[i + channels] += for_each_patch;
            }
        }
        const Index token = draft.named(draft.first_token(x), "class_token");
        return draft.concatenation({token, draft.named(draft.global_average_pool(x), "mean")});
    }

    Index network() const {
        const auto prefix_of = [&](Index block) {
            return fmt::format("{}encoder.layer.{}.", body, block);
        };
        const auto has_block = [&](Index block) {
            return tensors.has(fmt::format("{}{}.weight", prefix_of(block), names.attention_norm));
        };
        Index x = embeddings();
        HostTensor weights = classifies ? tensors.take("classifier.weight") : HostTensor{};
        const bool reads_patches =
            weights.rank() == 2 && weights.lengths[1] == 2 * draft.shape_of(x).channels;
        for (Index i = 0; has_block(i); ++i) {
            x = block(x, prefix_of(i), fmt::format("block{}", i + 1),
                      classifies && !reads_patches && !has_block(i + 1));
        }
        x = layer_norm(x, body + "layernorm", "norm");
        if (!classifies) {
            take_any("pooler.dense.weight");  // classifiers are not built on it
            take_any("pooler.dense.bias");
            return draft.first_token(x);
        }
        x = reads_patches ? token_and_mean(x, weights) : x;
        return draft.named(draft.connected(x, std::move(weights), take_any("classifier.bias")),
                           "classifier");
    }
};

}  // namespace

void draft_vit(Draft& draft, Safetensors& tensors, const VitNames& names,
               const VitOptions& options) {
    const Modules modules{
        .draft = draft, .tensors = tensors, .layer_norm_epsilon = options.epsilon};
    draft.outputs = {VitDrafter{modules, names, options}.network()};
}

}  // namespace dusknet

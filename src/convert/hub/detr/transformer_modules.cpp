#include "convert/hub/detr/transformer_modules.h"

#include <fmt/ranges.h>

#include <numbers>

#include "base/fail.h"

namespace dusknet {

Index TransformerModules::attend(Index x, Index queries, Index keys, Index values,
                                 const std::string& module, const std::string& name) const {
    queries = linear(queries, module + ".q_proj", name + ".queries");
    keys = linear(keys, module + ".k_proj", name + ".keys");
    values = linear(values, module + ".v_proj", name + ".values");
    const Index found = linear(add_attention(draft, queries, keys, values, heads),
                               module + ".out_proj", name + ".projection");
    return layer_norm(draft.sum(found, x), module + "_layer_norm", name);
}

Index TransformerModules::attend_to_itself(Index x, Index positions, const std::string& prefix,
                                           const std::string& name) const {
    const Index placed = draft.named(draft.sum(x, positions), name + ".self.placed");
    return attend(x, placed, placed, x, prefix + "self_attn", name + ".self");
}

Index TransformerModules::feed_forward(Index x, const std::string& prefix,
                                       const std::string& name) const {
    const Index wide = draft.activation(linear(x, prefix + "fc1", name + ".expand"), activation);
    return layer_norm(draft.sum(linear(wide, prefix + "fc2", name + ".contract"), x),
                      prefix + "final_layer_norm", name);
}

Index TransformerModules::encode(Index x, Index positions, const std::string& module,
                                 const std::string& name) const {
    for (Index i = 0; has(fmt::format("{}.{}.fc1", module, i)); ++i) {
        const std::string prefix = fmt::format("{}.{}.", module, i);
        const std::string layer = fmt::format("{}{}", name, i + 1);
        x = feed_forward(attend_to_itself(x, positions, prefix, layer), prefix, layer);
    }
    return x;
}

Index TransformerModules::perceptron(Index x, const std::string& module,
                                     const std::string& name) const {
    const auto part = [&](Index i) {
        return fmt::format("{}.layers.{}", module, i);
    };
    Index i = 0;
    for (; has(part(i + 1)); ++i) {
        x = linear(x, part(i), fmt::format("{}.hidden{}", name, i + 1));
        x = draft.activation(x, Activation::relu);
    }
    return linear(x, part(i), name);
}

Index TransformerModules::class_scores(Index x, const std::string& module,
                                       const std::string& name) const {
    const Index scores = linear(x, module, name);
    std::vector<std::string>& keys = draft.layers[scores].keys;
    keys.insert(keys.end(), {"bias_value=-4.6", "init_value=0.01"});
    return scores;
}

Index TransformerModules::repeat(Index x, Range chain, const std::string& name) const {
    for (Index i = chain.begin; i < chain.end; ++i) {
        DraftLayer layer = draft.layers[i];
        if (!layer.name.empty()) {
            layer.keys.push_back("share_index=" + layer.name);
            layer.name = i + 1 == chain.end ? name : fmt::format("{}.hidden", name);
        }
        layer.inputs = {x};
        layer.shape = {layer.shape.channels, draft.shape_of(x).height, draft.shape_of(x).width};
        x = draft.add(std::move(layer));
    }
    return x;
}

Index TransformerModules::coordinates(Index image, std::vector<std::string> keys) const {
    const Shape shape = draft.shape_of(image);
    return add_general(draft, "coordinates", {image}, {shape.height, shape.width, 2},
                       std::move(keys));
}

/// A convolution could give the angles too, but int8 and bf16 would round them.
Index TransformerModules::sine_positions(Index coordinates,
                                         const std::vector<PositionWave>& waves) const {
    const Index count = std::ssize(waves);
    HostTensor frequencies{{2, count}, std::vector<float>(2 * count)};
    HostTensor phases{{count}, std::vector<float>(count)};
    for (Index i = 0; i < count; ++i) {
        frequencies.values[(waves[i].is_vertical ? count : 0) + i] =
            static_cast<float>(waves[i].frequency);
        phases.values[i] = waves[i].is_cosine ? std::numbers::pi_v<float> / 2 : 0;
    }
    const Index table = draft.named(add_constant(draft, frequencies), "frequencies");
    const Index angles = draft.named(add_matmul(draft, coordinates, table, false, false), "angles");
    const Index shifts = draft.named(add_constant(draft, phases), "phases");
    return draft.named(
        add_elementwise(draft, "sin", {add_elementwise(draft, "add", {angles, shifts})}),
        "positions");
}

Index TransformerModules::reshape(Index x, const Dims& shape) const {
    const Dims before = with_rank(draft.dims_of(x), std::ranges::count(shape, 0) + 1);
    Dims dims = shape;
    Index known = 1;
    for (size_t i = 0; i < dims.size(); ++i) {
        dims[i] = dims[i] == 0 ? before[i] : dims[i];
        known *= std::abs(dims[i]);
    }
    std::ranges::replace(dims, Index{-1}, count_elements(before) / known);
    if (count_elements(dims) != count_elements(before)) {
        fail("its {} values cannot be cut into {}", describe_lengths(before),
             describe_lengths(dims));
    }
    return add_general(draft, "reshape", {x}, dims,
                       {fmt::format("shape={}", fmt::join(shape, ","))});
}

}  // namespace dusknet

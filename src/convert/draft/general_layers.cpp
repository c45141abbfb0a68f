#include "convert/draft/general_layers.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/finite.h"
#include "convert/draft/window_keys.h"

namespace dusknet {
namespace {

Dims with_length(Dims dims, Index axis, Index length) {
    dims = with_rank(std::move(dims), -axis);
    dims.end()[axis] = length;
    return dims;
}

Index length_of(const Dims& dims, Index axis) {
    return with_rank(dims, -axis).end()[axis];
}

std::string list_key(std::string_view key, const auto& values) {
    return fmt::format("{}={}", key, fmt::join(values, ","));
}

std::string axis_key(Index axis) {
    return fmt::format("axis={}", axis);
}

}  // namespace

Index add_general(Draft& draft, std::string type, std::vector<Index> inputs, Dims dims,
                  std::vector<std::string> keys) {
    dims = without_leading_ones(std::move(dims));
    if (std::ssize(dims) > most_axes || count_elements(dims) == 0) {
        fail("a tensor of {} is empty, or has more than {} axes", describe_lengths(dims),
             most_axes);
    }
    const Shape shape = shape_from(dims);
    return draft.add({.type = std::move(type),
                      .inputs = std::move(inputs),
                      .shape = shape,
                      .keys = std::move(keys),
                      .dims = std::move(dims),
                      .is_general = true});
}

Index add_reshape(Draft& draft, Index x, const Dims& dims) {
    const Dims wanted = without_leading_ones(dims);
    if (count_elements(wanted) != draft.shape_of(x).size()) {
        fail("it cannot make {} from {}", describe_lengths(dims),
             describe_lengths(draft.dims_of(x)));
    }
    if (draft.dims_of(x) != wanted && x != network_input && draft.layers[x].type == "reshape") {
        x = draft.layers[x].inputs[0];
    }
    return draft.dims_of(x) == wanted
               ? x
               : add_general(draft, "reshape", {x}, wanted, {list_key("shape", wanted)});
}

Index add_transpose(Draft& draft, Index x, const std::vector<Index>& order) {
    const Index count = std::ssize(order);
    const Dims before = with_rank(draft.dims_of(x), count);
    Dims dims = before;
    for (Index i = 0; i < count; ++i) {
        dims.end()[i - count] = before.end()[order[i] - count];
    }
    return add_general(draft, "transpose", {x}, dims, {list_key("order", order)});
}

Index add_slice(Draft& draft, Index x, const AxisSlice& slice) {
    const auto [axis, first, count, step] = slice;
    const Index length = length_of(draft.dims_of(x), axis);
    const Index last = first + (count - 1) * step;
    if (count <= 0 || std::min(first, last) < 0 || std::max(first, last) >= length) {
        fail("it takes nothing from an axis of {}, or goes past its end", length);
    }
    if (step == 1 && count == length) {
        return x;
    }
    if (axis == -1 && step == 1 && length % count == 0 && first % count == 0) {
        return draft.channel_slice(x, {first, first + count});
    }
    std::vector<std::string> keys{axis_key(axis), fmt::format("start={}", first)};
    if (last + step >= 0 && last + step < length) {
        keys.push_back(fmt::format("end={}", last + (step > 0 ? 1 : -1)));
    }
    if (step != 1) {
        keys.push_back(fmt::format("step={}", step));
    }
    return add_general(draft, "slice", {x}, with_length(draft.dims_of(x), axis, count), keys);
}

Index add_concat(Draft& draft, const std::vector<Index>& parts, Index axis) {
    if (axis == -1 || parts.size() == 1) {
        return draft.concatenation(parts);
    }
    const Dims first = draft.dims_of(parts[0]);
    Index length = 0;
    for (const Index part : parts) {
        const Dims dims = draft.dims_of(part);
        if (with_length(dims, axis, 1) != with_length(first, axis, 1)) {
            fail("it cannot join {} and {}", describe_lengths(first), describe_lengths(dims));
        }
        length += length_of(dims, axis);
    }
    const Index layer =
        add_general(draft, "concat", parts, with_length(first, axis, length), {axis_key(axis)});
    draft.layers[layer].input_keys = {"from"};
    return layer;
}

Index add_constant(Draft& draft, HostTensor tensor, bool is_learned) {
    constexpr size_t most_listed = 8;
    std::vector<float>& values = tensor.values;
    const Dims dims = without_leading_ones(tensor.lengths);
    const Index number = add_general(draft, "constant", {}, dims, {list_key("shape", dims)});
    DraftLayer& layer = draft.layers[number];
    const bool may_list = !is_learned && all_finite(values.data(), std::ssize(values));
    if (may_list && std::ranges::count(values, values[0]) == std::ssize(values)) {
        values.resize(1);
    }
    if (may_list && values.size() <= most_listed) {
        layer.keys.push_back(list_key("values", values));
        return number;
    }
    layer.parameters.push_back(std::move(values));
    if (!is_learned) {
        layer.keys.emplace_back("frozen=1");
    }
    return number;
}

Index add_elementwise(Draft& draft, std::string_view op, std::vector<Index> operands,
                      std::vector<std::string> keys) {
    Dims dims;
    for (const Index operand : operands) {
        dims = broadcast_lengths(dims, draft.dims_of(operand));
    }
    if (op != "copy") {
        keys.insert(keys.begin(), fmt::format("op={}", op));
    }
    return add_general(draft, "elementwise", std::move(operands), dims, std::move(keys));
}

Index add_expansion(Draft& draft, Index x, const Dims& dims) {
    const Dims wanted = without_leading_ones(dims);
    return draft.dims_of(x) == wanted
               ? x
               : add_general(draft, "elementwise", {x}, wanted, {list_key("shape", wanted)});
}

Index add_reduce(Draft& draft, std::string_view op, Index x, Index axis) {
    return add_general(draft, "reduce", {x}, with_length(draft.dims_of(x), axis, 1),
                       {fmt::format("op={}", op), axis_key(axis)});
}

Index add_softmax(Draft& draft, Index x, Index axis) {
    return add_general(draft, "softmax", {x}, draft.dims_of(x), {axis_key(axis)});
}

Index add_matmul(Draft& draft, Index a, Index b, bool transposes_a, bool transposes_b) {
    Dims left = with_rank(draft.dims_of(a), 2);
    Dims right = with_rank(draft.dims_of(b), 2);
    std::vector<std::string> keys;
    if (transposes_a) {
        std::swap(left.end()[-2], left.back());
        keys.emplace_back("transpose_a=1");
    }
    if (transposes_b) {
        std::swap(right.end()[-2], right.back());
        keys.emplace_back("transpose_b=1");
    }
    if (left.back() != right.end()[-2]) {
        fail("it cannot multiply {} by {}", describe_lengths(left), describe_lengths(right));
    }
    return add_general(draft, "matmul", {a, b},
                       broadcast_lengths(with_length(left, -1, 1), with_length(right, -2, 1)),
                       keys);
}

Index add_topk(Draft& draft, Index x, Index axis, Index k, std::vector<std::string> keys) {
    const Dims dims = draft.dims_of(x);
    if (k < 1 || k > length_of(dims, axis)) {
        fail("it takes the top {} of {} values", k, length_of(dims, axis));
    }
    keys.insert(keys.begin(), {fmt::format("k={}", k), axis_key(axis)});
    return add_general(draft, "topk", {x}, with_length(dims, axis, k), std::move(keys));
}

Index add_gather(Draft& draft, Index x, Index indices, Index axis) {
    const Dims dims =
        broadcast_lengths(with_length(draft.dims_of(x), axis, 1), draft.dims_of(indices));
    return add_general(draft, "gather", {x, indices}, dims, {axis_key(axis)});
}

Index add_grid_sample(Draft& draft, Index image, Index points, std::vector<std::string> keys) {
    const Dims pixels = with_rank(draft.dims_of(image), 4);
    const Dims places = with_rank(draft.dims_of(points), 4);
    if (pixels.size() != 4 || places.size() != 4 || places[0] != pixels[0] || places[3] != 2) {
        fail("it cannot sample images of {} at points of {}", describe_lengths(pixels),
             describe_lengths(places));
    }
    return add_general(draft, "grid_sample", {image, points}, with_length(places, -1, pixels[3]),
                       std::move(keys));
}

Index add_attention(Draft& draft, Index queries, Index keys, Index values, Index heads) {
    const Shape shape = draft.shape_of(queries);
    const std::vector inputs{queries, keys, values};
    Index thirds = 0;  // of one layer's channels, in their order
    for (const Index input : inputs) {
        const auto taken =
            input == network_input ? std::nullopt : draft.layers[input].channels_taken;
        if (!taken || taken->begin != thirds * shape.channels ||
            draft.layers[input].inputs != draft.layers[queries].inputs ||
            draft.shape_of(draft.layers[input].inputs[0]).channels != 3 * shape.channels) {
            return draft.add({"attention", inputs, shape, {fmt::format("heads={}", heads)}});
        }
        ++thirds;
    }
    return draft.attention(draft.layers[queries].inputs[0], heads);
}

Index add_deconvolution(Draft& draft, Index x, HostTensor weights, std::vector<float> biases,
                        const PaddedWindow& window, Index output_padding) {
    const Shape input = draft.shape_of(x);
    if (weights.rank() != 4 || weights.lengths[0] != input.channels) {
        fail("weights of {} do not suit its input of {}", describe_lengths(weights.lengths),
             input.text());
    }
    const Index filters = weights.lengths[1];
    const auto side = [&](const WindowAxis& axis, Index inputs, Index after) {
        return (inputs - 1) * axis.stride + axis.size - axis.padding - after + output_padding;
    };
    std::vector<std::string> keys = convolution_keys(window);
    keys.insert(keys.begin(), fmt::format("filters={}", filters));
    if (output_padding != 0) {
        keys.push_back(fmt::format("output_padding={}", output_padding));
    }
    if (!biases.empty() && std::ssize(biases) != filters) {
        fail("it has {} biases for {} channels", biases.size(), filters);
    }
    biases.resize(filters);
    return draft.add({.type = "deconvolutional",
                      .inputs = {x},
                      .shape = {filters, side(window.window.y, input.height, window.below),
                                side(window.window.x, input.width, window.right)},
                      .keys = keys,
                      .activation = Activation::linear,
                      .weights = std::move(weights.values),
                      .biases = std::move(biases)});
}

Index add_output(Draft& draft, Index x, const Dims& dims, std::string name) {
    const Dims exact = with_rank(dims, 1);
    const Index shaped = add_general(draft, "reshape", {x}, exact, {list_key("shape", exact)});
    return draft.named(add_general(draft, "output", {shaped}, {count_elements(dims)}),
                       std::move(name));
}

Index add_detr(Draft& draft, const std::vector<Index>& boxes, const std::vector<Index>& scores,
               bool has_softmax, std::vector<std::string> keys) {
    const Shape logits = draft.shape_of(scores.back());
    std::vector<Index> inputs = boxes;
    inputs.insert(inputs.end(), scores.begin(), scores.end());
    keys.insert(keys.begin(), has_softmax ? "scoring=softmax" : "scoring=sigmoid");
    return draft.add({.type = "detr",
                      .inputs = inputs,
                      .shape = {4 + logits.channels - (has_softmax ? 1 : 0), 1, logits.pixels()},
                      .keys = std::move(keys),
                      .input_keys = {"boxes", "scores"}});
}

Dims broadcast_lengths(const Dims& a, const Dims& b) {
    Dims lengths = with_rank(a, std::ssize(b));
    for (Index axis = -std::ssize(b); axis < 0; ++axis) {
        Index& length = lengths.end()[axis];
        const Index other = b.end()[axis];
        if (length != other && length != 1 && other != 1) {
            fail("its operands, {} and {}, do not fit together", describe_lengths(a),
                 describe_lengths(b));
        }
        length = length == 1 ? other : length;
    }
    return lengths;
}

}  // namespace dusknet

// The operators that become layers with windows or weights.

#include "base/fail.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/recorded_layers.h"

namespace dusknet {
namespace {

/// An attribute with `count` numbers, none of which is absurd.
onnx::Integers window_attribute(const onnx::Node& node, std::string_view name, size_t count,
                                Index least) {
    const onnx::Integers& given = node.attribute(name).integers;
    const auto is_absurd = [&](Index value) {
        return value < least || value > window_paddings.most;
    };
    if ((!given.empty() && given.size() != count) ||
        std::any_of(given.begin(), given.end(), is_absurd)) {
        fail("its {} must be {} numbers from {} to {}; only 2-D windows are supported", name, count,
             least, window_paddings.most);
    }
    return given.empty() ? onnx::Integers(count, least) : given;
}

/// `sizes` are the window's height and width.
PaddedWindow window_of_node(const onnx::Node& node, const Shape& input,
                            const onnx::Integers& sizes) {
    const onnx::Integers strides = window_attribute(node, "strides", 2, 1);
    const onnx::Integers dilations = window_attribute(node, "dilations", 2, 1);
    const onnx::Integers pads = window_attribute(node, "pads", 4, 0);
    PaddedWindow padded{{{sizes[0], strides[0], pads[0], dilations[0]},
                         {sizes[1], strides[1], pads[1], dilations[1]}},
                        pads[2],
                        pads[3]};
    const std::string& rule = node.attribute("auto_pad").text;
    const auto pad_to_same_size = [&](WindowAxis& axis, Index& after, Index length) {
        const Index total = std::max<Index>(
            (divide_up(length, axis.stride) - 1) * axis.stride + axis.extent() - length, 0);
        after = rule == "SAME_UPPER" ? total - total / 2 : total / 2;
        axis.padding = total - after;
    };
    if (rule.starts_with("SAME")) {
        pad_to_same_size(padded.window.y, padded.below, input.height);
        pad_to_same_size(padded.window.x, padded.right, input.width);
    }
    return padded;
}

bool has_padding(const PaddedWindow& padded) {
    return std::max(
               {padded.window.y.padding, padded.window.x.padding, padded.below, padded.right}) > 0;
}

/// A layer's input and its window.
struct Windowed {
    Index x;
    PaddedWindow padded;

    /// The same, but if `x` only adds zeros, with the window adding them in its place.
    Windowed with_padding_taken_over(const Draft& draft) const {
        const std::optional<PaddedWindow> zeros =
            x == network_input ? std::nullopt : draft.layers[x].padding;
        if (!zeros) {
            return *this;
        }
        Windowed merged{draft.layers[x].inputs[0], padded};
        merged.padded.window.y.padding += zeros->window.y.padding;
        merged.padded.window.x.padding += zeros->window.x.padding;
        merged.padded.below += zeros->below;
        merged.padded.right += zeros->right;
        return merged;
    }

    bool suits_pooling() const {
        const auto [down, across] = padded.window;
        return std::max(down.padding, padded.below) < down.size &&
               std::max(across.padding, padded.right) < across.size;
    }
};

std::vector<float> optional_values(const Operands& operands, size_t input) {
    return operands.has(input) ? operands.constant(input).values : std::vector<float>{};
}

const HostTensor& kernel_of(const Operands& operands) {
    const HostTensor& weights = operands.constant(1);
    if (weights.rank() != 4 || weights.values.empty()) {
        fail("its weights are {}, but only 2-D convolutions are supported",
             describe_lengths(weights.lengths));
    }
    return weights;
}

GraphValues import_convolution(const Operands& operands) {
    Draft& draft = operands.draft;
    const HostTensor& weights = kernel_of(operands);
    const Index input = image_layer(operands, 0);
    const Shape shape = draft.shape_of(input);
    if (shape.channels / weights.lengths[1] != operands.node.integer("group", 1)) {
        fail("its weights of {} do not suit its input of {}", describe_lengths(weights.lengths),
             shape.text());
    }
    const auto [x, padded] =
        Windowed{input,
                 window_of_node(operands.node, shape, {weights.lengths[2], weights.lengths[3]})}
            .with_padding_taken_over(draft);
    return {as_image(draft, draft.convolution(x, weights, optional_values(operands, 2), padded))};
}

Windowed pooling_of_node(const Operands& operands) {
    const Index x = image_layer(operands, 0);
    const PaddedWindow padded =
        window_of_node(operands.node, operands.draft.shape_of(x),
                       window_attribute(operands.node, "kernel_shape", 2, 1));
    if (padded.window.y.dilation != 1 || padded.window.x.dilation != 1) {
        fail("dilated pooling is not supported");
    }
    return {x, padded};
}

/// Rounding the size up is the same as padding further, as far as a window still meets the image.
PaddedWindow with_size_rounded_up(PaddedWindow padded) {
    const auto [y, x] = padded.window;
    padded.below = std::max(padded.below, std::min(padded.below + y.stride, y.size) - 1);
    padded.right = std::max(padded.right, std::min(padded.right + x.stride, x.size) - 1);
    return padded;
}

bool rounds_up(const Operands& operands) {
    return operands.node.integer("ceil_mode", 0) != 0;
}

bool is_never_negative(const Draft& draft, Index layer) {
    const std::optional<Activation> activation =
        layer == network_input ? std::nullopt : draft.layers[layer].activation;
    return activation == Activation::relu || activation == Activation::relu6;
}

/// Max pooling ignores its own padding. That is the same as zeros only if no value is below zero.
GraphValues import_max_pool(const Operands& operands) {
    Draft& draft = operands.draft;
    Windowed pool = pooling_of_node(operands);
    if (const Windowed merged = pool.with_padding_taken_over(draft); rounds_up(operands)) {
        pool.padded = with_size_rounded_up(pool.padded);
    } else if (merged.suits_pooling() && is_never_negative(draft, merged.x)) {
        pool = merged;
    }
    return {as_image(draft, draft.max_pool(pool.x, pool.padded))};
}

GraphValues import_average_pool(const Operands& operands) {
    Draft& draft = operands.draft;
    const Windowed pool = pooling_of_node(operands);
    const bool counts_padding = operands.node.integer("count_include_pad", 0) != 0;
    if (rounds_up(operands)) {
        const Index rounded = draft.average_pool(pool.x, with_size_rounded_up(pool.padded), false);
        if (!counts_padding || !has_padding(pool.padded)) {
            return {as_image(draft, rounded)};
        }
        if (draft.shape_of(rounded) !=
            draft.shape_of(draft.average_pool(pool.x, pool.padded, true))) {
            fail("ceil_mode together with count_include_pad is not supported");
        }
    }
    const Windowed merged = pool.with_padding_taken_over(draft);
    if (merged.suits_pooling() && (counts_padding || !has_padding(pool.padded))) {
        return {as_image(draft, draft.average_pool(merged.x, merged.padded, true))};
    }
    return {as_image(draft, draft.average_pool(pool.x, pool.padded, counts_padding))};
}

GraphValues import_deconvolution(const Operands& operands) {
    const onnx::Node& node = operands.node;
    const HostTensor& weights = kernel_of(operands);
    const Index x = image_layer(operands, 0);
    const PaddedWindow padded =
        window_of_node(node, operands.draft.shape_of(x), {weights.lengths[2], weights.lengths[3]});
    const onnx::Integers extra = window_attribute(node, "output_padding", 2, 0);
    if (node.integer("group", 1) != 1 || padded.window.y.dilation * padded.window.x.dilation != 1 ||
        node.attributes.contains("output_shape") ||
        node.attribute("auto_pad").text.starts_with("SAME") || extra[0] != extra[1]) {
        fail(
            "groups, dilations, output_shape, auto_pad and unequal output_padding are not "
            "supported");
    }
    return {as_image(operands.draft,
                     add_deconvolution(operands.draft, x, weights, optional_values(operands, 2),
                                       padded, extra[0]))};
}

GraphValues import_grid_sample(const Operands& operands) {
    Draft& draft = operands.draft;
    const GraphValue& x = operands.any(0);
    const GraphValue& points = operands.any(1);
    const std::string& mode = operands.node.attribute("mode").text;
    const std::string& padding = operands.node.attribute("padding_mode").text;
    if (x.rank() != 4 || points.rank() != 4 || mode.ends_with("cubic") || padding == "reflection") {
        fail("it is supported only in two dimensions, and not as cubic or with reflection");
    }
    std::vector<std::string> keys;
    for (const auto& [holds, key] :
         {std::pair{mode == "nearest", "mode=nearest"},
          {padding == "border", "padding=border"},
          {operands.node.integer("align_corners", 0) != 0, "align_corners=1"}}) {
        if (holds) {
            keys.emplace_back(key);
        }
    }
    const onnx::Integers channels_last{0, 2, 3, 1};
    const Index image = layer_with_axes(draft, x, channels_last);
    const Index layer =
        add_grid_sample(draft, image, layer_with_axes(draft, points, plain_order(4)), keys);
    return {laid_out(layer,
                     {x.lengths()[0], x.lengths()[1], points.lengths()[1], points.lengths()[2]},
                     channels_last)};
}

}  // namespace

const Operators& layer_operators() {
    static const Operators operators{{"AveragePool", import_average_pool},
                                     {"Conv", import_convolution},
                                     {"ConvTranspose", import_deconvolution},
                                     {"Gemm", import_product},
                                     {"GridSample", import_grid_sample},
                                     {"MatMul", import_product},
                                     {"MaxPool", import_max_pool},
                                     {"Resize", import_resize},
                                     {"Upsample", import_resize},
                                     {recorded_layer_op, import_recorded_layer}};
    return operators;
}

}  // namespace dusknet

// The operators that become layers with windows or weights.

#include "base/fail.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/constant_operators.h"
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

GraphValues import_convolution(const Operands& operands) {
    Draft& draft = operands.draft;
    const HostTensor& weights = operands.constant(1);
    if (weights.rank() != 4 || weights.values.empty()) {
        fail("its weights are {}, but only 2-D convolutions are supported",
             describe_lengths(weights.lengths));
    }
    const Index input = operands.image(0);
    const Shape shape = draft.shape_of(input);
    if (shape.channels / weights.lengths[1] != operands.node.integer("group", 1)) {
        fail("its weights of {} do not suit its input of {}", describe_lengths(weights.lengths),
             shape.text());
    }
    const auto [x, padded] =
        Windowed{input,
                 window_of_node(operands.node, shape, {weights.lengths[2], weights.lengths[3]})}
            .with_padding_taken_over(draft);
    return {operands.as_image(draft.convolution(x, weights, optional_values(operands, 2), padded))};
}

Windowed pooling_of_node(const Operands& operands) {
    const Index x = operands.image(0);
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
    return {operands.as_image(draft.max_pool(pool.x, pool.padded))};
}

GraphValues import_average_pool(const Operands& operands) {
    Draft& draft = operands.draft;
    const Windowed pool = pooling_of_node(operands);
    const bool counts_padding = operands.node.integer("count_include_pad", 0) != 0;
    if (rounds_up(operands)) {
        const Index rounded = draft.average_pool(pool.x, with_size_rounded_up(pool.padded), false);
        if (!counts_padding || !has_padding(pool.padded)) {
            return {operands.as_image(rounded)};
        }
        if (draft.shape_of(rounded) !=
            draft.shape_of(draft.average_pool(pool.x, pool.padded, true))) {
            fail("ceil_mode together with count_include_pad is not supported");
        }
    }
    const Windowed merged = pool.with_padding_taken_over(draft);
    if (merged.suits_pooling() && (counts_padding || !has_padding(pool.padded))) {
        return {operands.as_image(draft.average_pool(merged.x, merged.padded, true))};
    }
    return {operands.as_image(draft.average_pool(pool.x, pool.padded, counts_padding))};
}

Index pool_globally(const Operands& operands, Index x) {
    const bool takes_maximum = operands.node.op.find("Max") != std::string::npos;
    return takes_maximum ? operands.draft.global_max_pool(x)
                         : operands.draft.global_average_pool(x);
}

GraphValues import_global_pool(const Operands& operands) {
    return {operands.as_image(pool_globally(operands, operands.image(0)))};
}

/// ReduceMean or ReduceMax over all but the batch and the channels.
GraphValues import_reduction(const Operands& operands) {
    const GraphValue& x = operands.tensor(0);
    std::vector<bool> is_reduced(x.view.rank());
    for (const Index axis : operands.integers(1, "axes")) {
        is_reduced[checked_axis(axis, x.view.rank())] = true;
    }
    const Index axis =
        std::find(is_reduced.begin() + 1, is_reduced.end(), false) - is_reduced.begin();
    if (is_reduced[0] || std::count(is_reduced.begin(), is_reduced.end(), false) != 2 ||
        !x.view.has_channels_at(axis, operands.draft.shape_of(x.layer))) {
        fail("it is supported only over both the height and the width of an image");
    }
    const bool keeps_axes = operands.node.integer("keepdims", 1) != 0;
    onnx::Integers lengths(keeps_axes ? x.view.rank() : 2, 1);
    const Index channel_axis = keeps_axes ? axis : 1;
    lengths[0] = x.lengths()[0];
    lengths[channel_axis] = x.lengths()[axis];
    return {{.layer = pool_globally(operands, x.layer),
             .view = TensorView::with_channels_at(lengths, channel_axis)}};
}

GraphValues import_normalization(const Operands& operands) {
    const GraphValue& x = operands.tensor(0);
    if (!x.view.has_channels_at(1, operands.draft.shape_of(x.layer))) {
        fail("its second axis is not the channels of the layer before it");
    }
    if (operands.node.integer("training_mode", 0) != 0) {
        fail("it is in training mode; export the model for inference");
    }
    const DraftNormalization values{operands.constant(1).values, operands.constant(3).values,
                                    operands.constant(4).values,
                                    operands.node.number("epsilon", 1e-5F)};
    return {{.layer = operands.draft.normalization(x.layer, values, operands.constant(2).values),
             .view = x.view}};
}

/// Our layer takes its input as [channel][y][x], whatever order the source flattened it in.
void reorder_columns(HostTensor& weights, const TensorView& view) {
    const onnx::Integers places = places_of(view.walk);
    std::vector<float> row(places.size());
    for (auto first = weights.values.begin(); first != weights.values.end();
         first += std::ssize(row)) {
        for (size_t i = 0; i < places.size(); ++i) {
            row[places[i]] = first[static_cast<Index>(i)];
        }
        std::copy(row.begin(), row.end(), first);
    }
}

std::vector<float> times(std::vector<float> values, float factor) {
    std::for_each(values.begin(), values.end(), [&](float& value) { value *= factor; });
    return values;
}

/// Gemm, or MatMul, which is Gemm without its options.
GraphValues import_product(const Operands& operands) {
    const onnx::Node& node = operands.node;
    const GraphValue& x = operands.tensor(0);
    const HostTensor& matrix = operands.constant(1);
    const Index inputs = operands.draft.shape_of(x.layer).size();
    const bool is_transposed = node.integer("transB", 0) != 0;
    if (matrix.rank() != 2 || matrix.lengths[is_transposed ? 1 : 0] != inputs ||
        x.lengths().back() != inputs || node.integer("transA", 0) != 0) {
        throw WrongSize(fmt::format(
            "it multiplies {} by {}, but must take each whole sample to a list of outputs. The "
            "graph may be for an input of another size",
            describe_lengths(x.lengths()), describe_lengths(matrix.lengths)));
    }
    HostTensor weights = is_transposed ? matrix : transpose_constant(matrix, {1, 0});
    weights.values = times(std::move(weights.values), node.number("alpha", 1));
    const Index outputs = weights.lengths[0];
    if (outputs > 0) {
        reorder_columns(weights, x.view);
    }
    std::vector<float> biases = times(optional_values(operands, 2), node.number("beta", 1));
    biases = biases.size() == 1 ? std::vector(outputs, biases[0]) : biases;
    return {{.layer = operands.draft.connected(x.layer, std::move(weights), biases),
             .view = x.view.with_length(x.view.rank() - 1, outputs)}};
}

GraphValues import_softmax(const Operands& operands) {
    const GraphValue& x = operands.tensor(0);
    const Shape shape = operands.draft.shape_of(x.layer);
    // Before set 13, it took all axes from `axis` on as one.
    const bool joins_axes = operands.operator_set < 13;
    const Index axis =
        checked_axis(operands.node.integer("axis", joins_axes ? 1 : -1), x.view.rank());
    const Index length = joins_axes
                             ? count_elements({x.lengths().begin() + axis, x.lengths().end()})
                             : x.lengths()[axis];
    if (axis == 0 || length != shape.size()) {
        fail("it is supported only over all of a sample's values");
    }
    return {{.layer = operands.draft.softmax(x.layer), .view = x.view}};
}

/// Whether Resize's rules for the nearest pixel come to repeating each pixel `factor` times.
bool repeats_pixels(const onnx::Node& node, Index factor) {
    const std::string& mode = node.attribute("mode").text;
    const std::string& places = node.attribute("coordinate_transformation_mode").text;
    const std::string& rounding = node.attribute("nearest_mode").text;
    if (!mode.empty() && mode != "nearest") {
        return false;
    }
    if (places.empty() || places.ends_with("half_pixel")) {
        return rounding != "floor" && rounding != "ceil";
    }
    return (places == "asymmetric" || places == "tf_half_pixel_for_nn") &&
           (rounding == "floor" ||
            (places == "asymmetric" && factor == 2 && !rounding.ends_with("ceil")));
}

GraphValues import_resize(const Operands& operands) {
    const Index x = operands.image(0);
    std::vector<float> scales = optional_values(operands, operands.has(3) ? 3 : 2);
    for (size_t axis = 0; operands.has(3) && scales.size() == 4 && axis < 4; ++axis) {
        scales[axis] /= static_cast<float>(operands.tensor(0).lengths()[axis]);
    }
    const auto factor =
        static_cast<Index>(scales.empty() ? 0 : std::fmin(std::fmax(scales.back(), 1), 64));
    const auto whole = static_cast<float>(factor);
    if (scales != std::vector{1.0F, 1.0F, whole, whole} || !repeats_pixels(operands.node, factor)) {
        fail("it is supported only for repeating each pixel, as often down as across");
    }
    return {operands.as_image(operands.draft.upsampling(x, factor))};
}

}  // namespace

const Operators& layer_operators() {
    static const Operators operators{{"AveragePool", import_average_pool},
                                     {"BatchNormalization", import_normalization},
                                     {"Conv", import_convolution},
                                     {"Gemm", import_product},
                                     {"GlobalAveragePool", import_global_pool},
                                     {"GlobalMaxPool", import_global_pool},
                                     {"MatMul", import_product},
                                     {"MaxPool", import_max_pool},
                                     {"ReduceMax", import_reduction},
                                     {"ReduceMean", import_reduction},
                                     {"Resize", import_resize},
                                     {"Softmax", import_softmax},
                                     {recorded_layer_op, import_recorded_layer}};
    return operators;
}

}  // namespace dusknet

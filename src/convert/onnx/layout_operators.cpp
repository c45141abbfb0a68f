// The operators that only move the values of computed tensors.

#include "base/fail.h"
#include "convert/onnx/axes.h"

namespace dusknet {
namespace {

/// The first input, which no layer need compute yet.
const GraphValue& computed_input(const Operands& operands) {
    return operands.any(0).constant ? operands.tensor(0) : operands.any(0);
}

GraphValues pass_on(const Operands& operands) {
    return {computed_input(operands)};
}

GraphValues import_cast(const Operands& operands) {
    if (!onnx::is_floating_type(operands.node.integer("to", 0))) {
        fail("it rounds computed values to integers, which is not supported");
    }
    return pass_on(operands);
}

/// A channel shuffle is a reshape, a transpose, and a reshape that this ends.
GraphValue with_view(const Operands& operands, const TensorView& view) {
    const GraphValue& x = computed_input(operands);
    if (view.rank() == 1 && view.lengths[0] == x.lengths()[0]) {
        return x;  // one score for each sample, whose axis has been squeezed out
    }
    if (view.rank() < 2 || view.lengths[0] != x.lengths()[0]) {
        fail("it makes {} from {}, but the first axis must stay the batch",
             describe_lengths(view.lengths), describe_lengths(x.lengths()));
    }
    for (const Index axis : {1, 3}) {
        const bool may_be_shuffle = view.rank() == 4 && x.obstacle.empty();
        if (const auto groups = may_be_shuffle
                                    ? view.shuffled_groups(axis, operands.draft.shape_of(x.layer))
                                    : std::nullopt) {
            return {.layer = operands.draft.channel_shuffle(x.layer, *groups),
                    .view = TensorView::with_channels_at(view.lengths, axis)};
        }
    }
    return x.seen_as(view);
}

GraphValues import_reshape(const Operands& operands) {
    return {with_view(operands, {reshaped_lengths(operands), computed_input(operands).view.walk})};
}

GraphValues import_transpose(const Operands& operands) {
    const TensorView& view = computed_input(operands).view;
    const onnx::Integers order = transposed_order(operands);
    if (order[0] != 0) {
        fail("it moves the batch, which must stay the first axis");
    }
    return {with_view(operands, view.transposed(order))};
}

void require_channel_axis(const Operands& operands, const GraphValue& x, Index axis) {
    if (!x.view.has_channels_at(axis, operands.draft.shape_of(x.layer))) {
        fail("it works along axis {} of {}, but only the channels are supported", axis,
             describe_lengths(x.lengths()));
    }
}

GraphValue take_channels(const Operands& operands, const GraphValue& x, const AxisSlice& slice) {
    require_channel_axis(operands, x, slice.axis);
    if (slice.step != 1) {
        fail("it takes steps of {}, but only 1 is supported", slice.step);
    }
    return {
        .layer = operands.draft.channel_slice(x.layer, {slice.first, slice.first + slice.count}),
        .view = x.view.with_length(slice.axis, slice.count)};
}

GraphValue take_pixels(const Operands& operands, const GraphValue& x, const AxisSlice& slice) {
    if (slice.first >= slice.step || slice.count * slice.step != x.lengths()[slice.axis]) {
        fail(
            "it takes part of an image, but only every nth row or column of all of it is "
            "supported");
    }
    PixelPhase phase;
    (slice.axis == 2 ? phase.rows : phase.columns) = {slice.first, slice.step};
    return operands.as_image(operands.draft.pixel_slice(x.layer, phase));
}

GraphValues import_slice(const Operands& operands) {
    GraphValue x = operands.tensor(0);
    for (const AxisSlice& slice : slices_of(operands)) {
        const bool is_of_pixels =
            slice.axis >= 2 && slice.step > 1 && x.view == operands.as_image(x.layer).view;
        x = is_of_pixels ? take_pixels(operands, x, slice) : take_channels(operands, x, slice);
    }
    return {x};
}

GraphValues import_split(const Operands& operands) {
    GraphValues parts;
    for (const AxisSlice& slice : splits_of(operands)) {
        parts.push_back(take_channels(operands, operands.tensor(0), slice));
    }
    return parts;
}

GraphValues import_gather(const Operands& operands) {
    const GraphValue& x = operands.tensor(0);
    const Index axis = checked_axis(operands.node.integer("axis", 0), x.view.rank());
    const HostTensor& positions = operands.constant(1);
    if (positions.values.size() != 1 || positions.rank() > 1 || x.view.rank() < 3) {
        fail("it is supported only for taking one channel of an image");
    }
    GraphValue channel = take_channels(
        operands, x, {axis, checked_axis(operands.integers(1)[0], x.lengths()[axis]), 1});
    if (positions.rank() == 0) {
        channel.view.lengths.erase(channel.view.lengths.begin() + axis);
    }
    return {channel};
}

GraphValues import_concat(const Operands& operands) {
    const Index axis = joined_axis(operands);
    std::vector<Index> parts;
    for (size_t i = 0; i < operands.inputs.size(); ++i) {
        require_channel_axis(operands, operands.tensor(i), axis);
        parts.push_back(operands.tensor(i).layer);
    }
    const Index layer = operands.draft.concatenation(parts);
    return {{.layer = layer,
             .view = operands.tensor(0).view.with_length(axis,
                                                         operands.draft.shape_of(layer).channels)}};
}

/// For each axis, the zeros before it and after it.
std::vector<Range> zeros_around(const Operands& operands, Index rank) {
    const onnx::Integers pads = operands.integers(1, "pads");
    const onnx::Integers axes = operands.integers(3);
    const Index count = axes.empty() ? rank : std::ssize(axes);
    if (std::ssize(pads) != 2 * count) {
        fail("it has {} pads for {} axes", pads.size(), count);
    }
    const std::string& mode = operands.node.attribute("mode").text;
    const bool adds_zeros = operands.has(2) ? operands.constant(2).values == std::vector{0.0F}
                                            : operands.node.number("value", 0) == 0;
    if (!adds_zeros || (!mode.empty() && mode != "constant")) {
        fail("it pads with something other than zeros, which is not supported");
    }
    std::vector<Range> zeros(rank);
    for (Index i = 0; i < count; ++i) {
        zeros[axes.empty() ? i : checked_axis(axes[i], rank)] = {pads[i], pads[count + i]};
    }
    return zeros;
}

GraphValues import_pad(const Operands& operands) {
    const GraphValue& x = operands.tensor(0);
    const std::vector<Range> zeros = zeros_around(operands, x.view.rank());
    const auto is_none = [](const Range& sides) {
        return sides.begin == 0 && sides.end == 0;
    };
    if (std::all_of(zeros.begin(), zeros.end(), is_none)) {
        return {x};
    }
    const Shape shape = operands.draft.shape_of(x.layer);
    const Index channel_axis = x.view == operands.as_image(x.layer).view ? 1 : 3;
    const Index y = channel_axis == 1 ? 2 : 1;
    if (x.view.rank() != 4 || !x.view.has_channels_at(channel_axis, shape) ||
        x.lengths()[y] != shape.height || !is_none(zeros[0]) || !is_none(zeros[channel_axis])) {
        fail("it is supported only for the height and the width of an image");
    }
    const Index layer = operands.draft.zero_padding(
        x.layer, {{{.padding = zeros[y].begin}, {.padding = zeros[y + 1].begin}},
                  zeros[y].end,
                  zeros[y + 1].end});
    onnx::Integers lengths = x.lengths();
    lengths[y] = operands.draft.shape_of(layer).height;
    lengths[y + 1] = operands.draft.shape_of(layer).width;
    return {{.layer = layer, .view = TensorView::with_channels_at(lengths, channel_axis)}};
}

}  // namespace

const Operators& layout_operators() {
    static const Operators operators{
        {"Cast", import_cast},           {"CastLike", pass_on},
        {"Concat", import_concat},       {"Dropout", pass_on},
        {"Flatten", import_reshape},     {"Gather", import_gather},
        {"Identity", pass_on},           {"Pad", import_pad},
        {"Reshape", import_reshape},     {"Slice", import_slice},
        {"Split", import_split},         {"Squeeze", import_reshape},
        {"Transpose", import_transpose}, {"Unsqueeze", import_reshape}};
    return operators;
}

}  // namespace dusknet

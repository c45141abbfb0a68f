// The operators that only move the values of computed tensors.

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/constant_operators.h"

namespace dusknet {
namespace {

using onnx::Integers;

GraphValues pass_on(const Operands& operands) {
    return {operands.any(0)};
}

GraphValues import_dropout(const Operands& operands) {
    if (operands.has(2) && operands.any(2).uniform_value() != 0) {
        fail("it is in training mode; export the model for inference");
    }
    return pass_on(operands);
}

/// A result whose values are taken from the first input.
GraphValues of_same_type(const Operands& operands, GraphValue result) {
    result.holds_integers = operands.any(0).is_integer();
    return {std::move(result)};
}

/// A channel shuffle is a reshape, a transpose, and a reshape that this ends.
GraphValues with_any_shuffle(const Operands& operands, const GraphValue& x) {
    for (const Index axis : {1, 3}) {
        if (const auto groups = x.rank() == 4
                                    ? x.view.shuffled_groups(axis, operands.draft.shape_of(x.layer))
                                    : std::nullopt) {
            return of_same_type(operands,
                                {.layer = operands.draft.channel_shuffle(x.layer, *groups),
                                 .view = TensorView::with_channels_at(x.lengths(), axis)});
        }
    }
    return {x};
}

GraphValues import_reshape(const Operands& operands) {
    Integers lengths = reshaped_lengths(operands);
    if (!lengths.empty() && lengths[0] == operands.batch) {
        lengths[0] = 1;
    } else {
        require_single_sample(operands.batch);
    }
    return with_any_shuffle(operands, reshaped(operands.any(0), lengths));
}

GraphValues import_transpose(const Operands& operands) {
    const Integers order = transposed_order(operands);
    if (!order.empty() && order[0] != 0) {
        require_single_sample(operands.batch);
    }
    return with_any_shuffle(operands, transposed(operands.draft, operands.any(0), order));
}

/// Whether it takes every nth row or column of an image with few channels, as YOLOX does at first.
bool takes_pixels(const Draft& draft, const GraphValue& x, const AxisSlice& slice) {
    constexpr Index most_channels = 1024;  // when the pixels of a block have become channels
    return slice.axis >= 2 && slice.step > 1 && slice.first < slice.step &&
           x.is_same_as(as_image(draft, x.layer)) &&
           slice.count * slice.step == x.lengths()[slice.axis] &&
           x.lengths()[1] <= most_channels / slice.step / slice.step;
}

/// The channels that a slice takes, if its axis lies within them.
Integers channels_of_slice(const AlongAxis& along, const AxisSlice& slice, Index channels) {
    Integers taken;
    for (Index block = 0; block < channels; block += along.length() * along.inner) {
        for (Index i = 0; i < slice.count * along.inner; ++i) {
            const Index step = slice.first + i / along.inner * slice.step;
            taken.push_back(block + step * along.inner + i % along.inner);
        }
    }
    return taken;
}

/// The slice as one of the axes that its layer has, which is reshaped only if it must be.
AxisSlice in_axes_of_layer(Draft& draft, AlongAxis& along, const AxisSlice& slice) {
    const auto share_of = [&](Index axis) {
        return draft.dims_of(along.layer).end()[axis] / along.length();
    };
    if (const auto axis = along.axis_that_it_begins(draft); axis && slice.step == 1) {
        return {*axis, slice.first * share_of(*axis), slice.count * share_of(*axis)};
    }
    if (const auto axis = along.axis_that_it_ends(draft); axis && slice.count == 1) {
        return {*axis, slice.first, share_of(*axis), along.length()};
    }
    return {along.isolate(draft), slice.first, slice.count, slice.step};
}

GraphValue take_slice(const Operands& operands, const GraphValue& x, const AxisSlice& slice) {
    Draft& draft = operands.draft;
    if (slice.count > 0 && takes_pixels(draft, x, slice)) {
        PixelPhase phase;
        (slice.axis == 2 ? phase.rows : phase.columns) = {slice.first, slice.step};
        return as_image(draft, draft.pixel_slice(x.layer, phase));
    }
    AlongAxis along(operands, x, slice.axis);
    const Shape shape = draft.shape_of(along.layer);
    const Index span = along.length() * along.inner;
    // A part of each head's channels is best computed by a convolution of its own.
    if (span < shape.channels && shape.channels % span == 0 && slice.count > 0 &&
        draft.has_separable_filters(along.layer)) {
        return along.result(
            draft.with_filters(along.layer, channels_of_slice(along, slice, shape.channels)),
            slice.count);
    }
    if (along.length() > 1 && along.length() == shape.pixels() && along.inner == shape.channels &&
        slice.first == 0 && slice.count == 1) {
        return along.result(draft.first_token(along.layer), 1);
    }
    const AxisSlice own = in_axes_of_layer(draft, along, slice);
    return along.result(add_slice(draft, along.layer, own), slice.count);
}

GraphValues import_slice(const Operands& operands) {
    GraphValue x = operands.any(0);
    for (const AxisSlice& slice : slices_of(operands)) {
        x = take_slice(operands, x, slice);
    }
    return of_same_type(operands, x);
}

GraphValues import_split(const Operands& operands) {
    GraphValues parts;
    for (const AxisSlice& slice : splits_of(operands)) {
        parts.push_back(of_same_type(operands, take_slice(operands, operands.any(0), slice))[0]);
    }
    return parts;
}

/// The positions of a Gather, if they are constants that rise evenly.
std::optional<AxisSlice> as_even_steps(const Operands& operands, Index axis) {
    Integers positions = operands.any(1).constant ? operands.integers(1) : Integers{};
    if (positions.empty()) {
        return std::nullopt;
    }
    for (Index& position : positions) {
        position = checked_axis(position, operands.lengths_with_batch(0)[axis]);
    }
    const Index step = positions.size() > 1 ? positions[1] - positions[0] : 1;
    const auto differs = [&](Index a, Index b) {
        return b - a != step;
    };
    return step > 0 && std::ranges::adjacent_find(positions, differs) == positions.end()
               ? std::optional(AxisSlice{axis, positions[0], std::ssize(positions), step})
               : std::nullopt;
}

GraphValues import_gather(const Operands& operands) {
    Draft& draft = operands.draft;
    const GraphValue& x = operands.any(0);
    const GraphValue& positions = operands.any(1);
    const Index axis = axis_of(operands, 0);
    Integers lengths = x.lengths();
    lengths.insert(lengths.erase(lengths.begin() + axis), positions.lengths().begin(),
                   positions.lengths().end());
    if (const std::optional<AxisSlice> slice = as_even_steps(operands, axis)) {
        return of_same_type(operands, reshaped(take_slice(operands, x, *slice), lengths));
    }
    AlongAxis along(operands, x, axis);
    const Index own_axis = along.isolate(draft);
    Integers column(-own_axis, 1);
    column[0] = count_elements(positions.lengths());
    const Index indices =
        layer_with_axes(draft, reshaped(positions, column), plain_order(-own_axis));
    const Index layer = add_gather(draft, along.layer, indices, own_axis);
    return of_same_type(operands, reshaped(along.result(layer, column[0]), lengths));
}

/// Our layer broadcasts its indices, so they need not be repeated for it.
GraphValue unrepeated_indices(const Operands& operands, Index axis) {
    const GraphValue& indices = operands.any(1);
    const std::optional<Operands> repeater = operands.maker(1, {"Expand", "Tile"});
    if (!repeater || repeater->any(0).rank() != indices.rank()) {
        return indices;
    }
    const Integers& few = repeater->any(0).lengths();
    for (Index other = 0; other < indices.rank(); ++other) {
        if (few[other] != indices.lengths()[other] && (few[other] != 1 || other == axis)) {
            return indices;
        }
    }
    return repeater->any(0);
}

GraphValues import_gather_elements(const Operands& operands) {
    Draft& draft = operands.draft;
    GraphValue x = operands.any(0);
    const Integers& lengths = operands.any(1).lengths();
    const Index axis = axis_of(operands, 0);
    if (std::ssize(lengths) != x.rank()) {
        fail("its data and its indices have different numbers of axes");
    }
    for (Index other = 0; other < x.rank(); ++other) {
        if (other != axis && lengths[other] != x.lengths()[other]) {
            x = take_slice(operands, x, {other, 0, lengths[other]});
        }
    }
    const Integers order = natural_order(x);
    const Index data = layer_with_axes(draft, x, order);
    const Index indices = layer_with_axes(draft, unrepeated_indices(operands, axis), order);
    const Index layer =
        add_gather(draft, data, indices, std::ranges::find(order, axis) - order.end());
    return of_same_type(operands, laid_out(layer, lengths, order));
}

/// The axis along which the parts' layers can be joined as they are.
std::optional<Index> common_axis(const Draft& draft, const std::vector<AlongAxis>& parts) {
    std::optional<std::pair<Index, Dims>> common;  // with the lengths for one step of the axis
    for (const AlongAxis& part : parts) {
        const std::optional<Index> axis = part.axis_that_it_begins(draft);
        if (!axis) {
            return std::nullopt;
        }
        std::pair own{*axis, draft.dims_of(part.layer)};
        own.second.end()[*axis] /= part.length();
        if (common.value_or(own) != own) {
            return std::nullopt;
        }
        common = own;
    }
    return common ? std::optional(common->first) : std::nullopt;
}

GraphValues import_concat(const Operands& operands) {
    Draft& draft = operands.draft;
    const Index axis = joined_axis(operands);
    GraphValues values;
    for (size_t i = 0; i < operands.inputs.size(); ++i) {
        if (operands.any(i).lengths()[axis] > 0) {
            values.push_back(operands.any(i));
        }
        if (operands.any(i).constant) {
            require_single_sample(operands.batch);
        }
    }
    const GraphValue& longest = *std::ranges::max_element(values, {}, [&](const GraphValue& value) {
        return value.constant ? 0 : value.lengths()[axis];
    });
    const Integers order = AlongAxis(operands, longest, axis).order;
    std::vector<AlongAxis> parts;
    for (const GraphValue& value : values) {
        parts.emplace_back(operands, value, axis, order);
    }
    const std::optional<Index> common = common_axis(draft, parts);
    std::vector<Index> layers;
    Index length = 0;
    for (const AlongAxis& part : parts) {
        const Dims dims = part.inner == 1 ? Dims{part.outer, part.length()}
                                          : Dims{part.outer, part.length(), part.inner};
        layers.push_back(common ? part.layer : add_reshape(draft, part.layer, dims));
        length += part.length();
    }
    const Index layer = add_concat(draft, layers, common.value_or(parts[0].inner == 1 ? -1 : -2));
    return of_same_type(operands, parts[0].result(layer, length));
}

GraphValues import_expand(const Operands& operands) {
    const Integers lengths =
        broadcast_lengths(operands.lengths_with_batch(0), operands.integers(1));
    if (lengths == operands.lengths_with_batch(0)) {
        return pass_on(operands);
    }
    require_single_sample(operands.batch);
    const GraphValue x = with_rank(operands.any(0), std::ssize(lengths));
    if (x.lengths() == lengths) {
        return {x};
    }
    const Integers order = natural_order(x);
    const Index layer = add_expansion(operands.draft, layer_with_axes(operands.draft, x, order),
                                      permuted(lengths, order));
    return of_same_type(operands, laid_out(layer, lengths, order));
}

/// For each axis, how many values come before it and after it.
std::vector<Range> padding_around(const Operands& operands, Index rank) {
    const Integers pads = operands.integers(1, "pads");
    const Integers axes = operands.integers(3);
    const Index count = axes.empty() ? rank : std::ssize(axes);
    if (std::ssize(pads) != 2 * count) {
        fail("it has {} pads for {} axes", pads.size(), count);
    }
    std::vector<Range> sides(rank);
    for (Index i = 0; i < count; ++i) {
        sides[axes.empty() ? i : checked_axis(axes[i], rank)] = {pads[i], pads[count + i]};
    }
    return sides;
}

bool is_none(const Range& sides) {
    return sides.begin == 0 && sides.end == 0;
}

/// Zeros around an image, which the next layer can mostly take over.
std::optional<GraphValue> pad_image(Draft& draft, const GraphValue& x,
                                    const std::vector<Range>& zeros) {
    const Shape shape = draft.shape_of(x.layer);
    const Index channel_axis = x.is_same_as(as_image(draft, x.layer)) ? 1 : 3;
    const Index y = channel_axis == 1 ? 2 : 1;
    const auto crops = [](const Range& sides) {
        return sides.begin < 0 || sides.end < 0;
    };
    if (x.constant || x.rank() != 4 || x.lengths()[0] != 1 ||
        !x.view.has_channels_at(channel_axis, shape) || x.lengths()[y] != shape.height ||
        !is_none(zeros[0]) || !is_none(zeros[channel_axis]) || std::ranges::any_of(zeros, crops)) {
        return std::nullopt;
    }
    const Index layer =
        draft.zero_padding(x.layer, {{{.padding = zeros[y].begin}, {.padding = zeros[y + 1].begin}},
                                     zeros[y].end,
                                     zeros[y + 1].end});
    Integers lengths = x.lengths();
    lengths[y] = draft.shape_of(layer).height;
    lengths[y + 1] = draft.shape_of(layer).width;
    return GraphValue{.layer = layer, .view = TensorView::with_channels_at(lengths, channel_axis)};
}

/// Where each value of a padded axis comes from. In the constant mode, `length` stands for that.
Integers padded_positions(std::string_view mode, Index length, Range sides) {
    if (length == 0) {
        fail("it pads a tensor that is empty");
    }
    check_growth({std::abs(sides.begin) + length + std::abs(sides.end)});
    // Negative padding crops, and only what is left is repeated.
    const Index first = std::clamp<Index>(-sides.begin, 0, length - 1);
    const Index kept = std::max<Index>(length + std::min<Index>(sides.end, 0) - first, 1);
    const Index period = std::max<Index>(mode == "reflect" ? 2 * kept - 2 : kept, 1);
    Integers positions;
    for (Index place = -sides.begin; place < length + sides.end; ++place) {
        const Index wrapped = ((place - first) % period + period) % period;
        if (mode == "reflect" || mode == "wrap") {
            positions.push_back(first + (wrapped < kept ? wrapped : period - wrapped));
        } else if (mode == "edge") {
            positions.push_back(std::clamp<Index>(place, first, first + kept - 1));
        } else if (mode.empty() || mode == "constant") {
            positions.push_back(place >= 0 && place < length ? place : length);
        } else {
            fail("its mode {} is not supported", excerpt(mode));
        }
    }
    return positions;
}

GraphValues import_pad(const Operands& operands) {
    GraphValue x = operands.any(0);
    const std::vector<Range> sides = padding_around(operands, x.rank());
    const std::string& mode = operands.node.attribute("mode").text;
    const bool fills = mode.empty() || mode == "constant";
    const GraphValue filler =
        operands.has(2) ? operands.any(2) : GraphValue::of(operands.node.number("value", 0));
    if (fills && filler.uniform_value() == 0 && !std::ranges::all_of(sides, is_none)) {
        if (const std::optional<GraphValue> image = pad_image(operands.draft, x, sides)) {
            return {*image};
        }
    }
    for (Index axis = 0; axis < x.rank(); ++axis) {
        if (is_none(sides[axis])) {
            continue;
        }
        const Integers positions = padded_positions(mode, x.lengths()[axis], sides[axis]);
        if (fills) {
            Integers slab = x.lengths();
            slab[axis] = 1;
            x = operands.apply("Concat",
                               {x, operands.apply("Expand", {filler, GraphValue::list(slab)})},
                               {{"axis", {axis}}});
        }
        x = operands.apply("Gather", {x, GraphValue::list(positions)}, {{"axis", {axis}}});
    }
    return {x};
}

/// Each axis is repeated along a new one before it.
GraphValues import_tile(const Operands& operands) {
    GraphValue x = operands.any(0);
    const Integers repeats = operands.integers(1);
    if (std::ssize(repeats) != x.rank()) {
        fail("it has {} repeats for {} axes", repeats.size(), x.rank());
    }
    for (Index axis = 0; axis < x.rank(); ++axis) {
        Integers lengths = x.lengths();
        Integers apart = lengths;
        apart.insert(apart.begin() + axis, 1);
        if (repeats[axis] != 1) {
            x = reshaped(x, apart);
            apart[axis] = repeats[axis];
            x = operands.apply("Expand", {x, GraphValue::list(apart)});
            lengths[axis] = count_elements({lengths[axis], repeats[axis]});
            x = reshaped(x, lengths);
        }
    }
    return {x};
}

/// DepthToSpace or SpaceToDepth.
GraphValues import_blocks(const Operands& operands) {
    const GraphValue& x = operands.any(0);
    const Index side = operands.node.integer("blocksize", 0);
    if (x.rank() != 4 || side < 1 || side > window_sizes.most) {
        fail("it needs an image, and a blocksize from 1 to {}", window_sizes.most);
    }
    const auto rearranged = [&](const Integers& cut, const Integers& order,
                                const Integers& joined) {
        return GraphValues{reshaped(transposed(operands.draft, reshaped(x, cut), order), joined)};
    };
    const Index n = x.lengths()[0];
    const Index c = x.lengths()[1];
    const Index h = x.lengths()[2];
    const Index w = x.lengths()[3];
    const bool has_channels_outermost = operands.node.attribute("mode").text == "CRD";
    if (operands.node.op == "SpaceToDepth") {
        return rearranged(
            {n, c, h / side, side, w / side, side},
            has_channels_outermost ? Integers{0, 1, 3, 5, 2, 4} : Integers{0, 3, 5, 1, 2, 4},
            {n, c * side * side, h / side, w / side});
    }
    const Index few = c / side / side;
    const Integers large{n, few, h * side, w * side};
    return has_channels_outermost
               ? rearranged({n, few, side, side, h, w}, {0, 1, 4, 2, 5, 3}, large)
               : rearranged({n, side, side, few, h, w}, {0, 3, 4, 1, 5, 2}, large);
}

}  // namespace

const Operators& layout_operators() {
    static const Operators operators{{"Concat", import_concat},
                                     {"DepthToSpace", import_blocks},
                                     {"Dropout", import_dropout},
                                     {"Expand", import_expand},
                                     {"Flatten", import_reshape},
                                     {"Gather", import_gather},
                                     {"GatherElements", import_gather_elements},
                                     {"Identity", pass_on},
                                     {"Pad", import_pad},
                                     {"Reshape", import_reshape},
                                     {"Slice", import_slice},
                                     {"SpaceToDepth", import_blocks},
                                     {"Split", import_split},
                                     {"Squeeze", import_reshape},
                                     {"Tile", import_tile},
                                     {"Transpose", import_transpose},
                                     {"Unsqueeze", import_reshape}};
    return operators;
}

}  // namespace dusknet

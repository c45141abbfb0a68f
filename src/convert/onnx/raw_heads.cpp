// NanoDet and FastestDet leave the decoding of boxes to their callers. They are known by how their
// graphs arrange and squash the last convolutions' outputs.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "convert/draft/general_layers.h"
#include "convert/onnx/probed_levels.h"

namespace dusknet {
namespace {

void note_guess(std::string_view model, SourceModel& source) {
    source.notes.push_back(fmt::format(
        "The graph leaves its boxes undecoded, so they and its pixels are taken to be as {} has "
        "them. Check that by drawing them on a photo.",
        model));
}

/// Whether the table's rows are the layer's pixels, with these of its channels. Those before
/// `squashed` have gone through a sigmoid.
bool holds_channels(const BoxTable& table, const ProbedLayer& layer, Range channels,
                    Index squashed) {
    for (Index pixel = 0; pixel < layer.shape.pixels(); ++pixel) {
        std::vector<float> row;
        for (Index channel = channels.begin; channel < channels.end; ++channel) {
            row.push_back(channel < squashed ? layer.squashed(channel, pixel)
                                             : layer.at(channel, pixel));
        }
        if (!table.holds(pixel, row)) {
            return false;
        }
    }
    return true;
}

/// A convolution with just some of another's filters, so that fitting can resize the classes alone.
ProbedLayer with_filters(Draft& draft, const ProbedLayer& whole, Range filters, const char* role) {
    std::vector<Index> numbers(filters.size());
    std::iota(numbers.begin(), numbers.end(), filters.begin);
    const Index layer = draft.with_filters(whole.layer, numbers);
    draft.layers[layer].name += draft.layers[layer].name.empty() ? "" : role;
    return {layer, draft.shape_of(layer), nullptr};
}

/// NanoDet-Plus measures from the corner of each cell, in strides that need not divide the input.
/// This gives the distances from the centres of the level's own cells.
Index distances_from_corners(Draft& draft, const ProbedLevel& level) {
    const auto [channels, height, width] = level.grid();
    const Index bins = channels / 4;
    const float stride = std::exp2(std::ceil(std::log2(level.cell_width)));
    const auto ratio = [&](Index edge) {
        return stride / (edge % 2 == 0 ? level.cell_width : level.cell_height);
    };
    HostTensor distances{{4, bins}, {}};
    for (Index i = 0; i < channels; ++i) {
        distances.values.push_back(static_cast<float>(i % bins) * ratio(i / bins));
    }
    HostTensor shifts{{height, width, 4}, {}};
    for (Index i = 0; i < 4 * height * width; ++i) {
        const auto cell = static_cast<float>(i % 2 == 0 ? i / 4 % width : i / 4 / width);
        const float to_centre = cell + 0.5F - cell * ratio(i);
        shifts.values.push_back(i % 4 < 2 ? to_centre : -to_centre);
    }
    Index x =
        add_softmax(draft, add_reshape(draft, level.layers[0].layer, {height, width, 4, bins}), -1);
    x = add_elementwise(draft, "multiply", {x, add_constant(draft, distances)});
    x = add_reshape(draft, add_reduce(draft, "sum", x, -1), shifts.lengths);
    return add_elementwise(draft, "add", {x, add_constant(draft, shifts)});
}

/// FastestDet's output, given its objectness, boxes and classes.
bool holds_fastestdet(const HostTensor& result, const std::vector<ProbedLayer>& layers) {
    const auto [classes, height, width] = layers[2].shape;
    if (layers[0].shape.channels != 1 || layers[1].shape.channels != 4 ||
        result.lengths != std::vector{result.lengths[0], 5 + classes, height, width}) {
        return false;
    }
    const HostTensor flat{{1, 5 + classes, height * width}, result.values};
    for (Index pixel = 0; pixel < height * width; ++pixel) {
        std::vector<float> row{layers[0].squashed(0, pixel)};
        for (Index field = 0; field < 4; ++field) {
            row.push_back(layers[1].at(field, pixel));
        }
        std::vector<float> logits;
        for (Index number = 0; number < classes; ++number) {
            logits.push_back(layers[2].at(number, pixel));
        }
        const BinDistribution shares(logits.data(), static_cast<int>(classes));
        for (int number = 0; number < classes; ++number) {
            row.push_back(shares.probability(number));
        }
        if (!BoxTable{flat, true}.holds(pixel, row)) {
            return false;
        }
    }
    return true;
}

}  // namespace

/// Each level has one convolution, with the classes and then 8 bins for each edge. NanoDet gives
/// those two parts of each level apart, and NanoDet-Plus gives one table.
bool draft_nanodet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                        SourceModel& source) {
    constexpr Index box_channels = 32;
    Draft& draft = source.draft;
    const Index channels = levels[0].grid().channels;
    const Index classes = channels - box_channels;
    const bool is_plus = results.size() == 1;
    std::ranges::sort(levels, {}, &ProbedLevel::cell_width);
    Index row = 0;
    for (const ProbedLevel& level : levels) {
        const auto is_given = [&](Range part) {
            return std::ranges::any_of(results, [&](const GraphValue& result) {
                return result.rank() >= 2 && holds_channels({*result.constant, false, row},
                                                            level.layers[0], part, classes);
            });
        };
        if (level.layers.size() != 1 || classes < 1 || level.grid().channels != channels ||
            !draft.has_separable_filters(level.layers[0].layer) ||
            !(is_plus ? is_given({0, channels})
                      : is_given({0, classes}) && is_given({classes, channels}))) {
            return false;
        }
        row += is_plus ? level.grid().pixels() : 0;
    }
    for (ProbedLevel& level : levels) {
        const ProbedLayer whole = level.layers[0];
        level.layers = {with_filters(draft, whole, {classes, channels}, ".boxes"),
                        with_filters(draft, whole, {0, classes}, ".scores")};
        if (is_plus) {
            level.layers[0].layer = distances_from_corners(draft, level);
            level.coding = BoxCoding::distances;
        }
    }
    draft_detect_layer(levels, draft);
    source.preprocessing = {{"resize", {is_plus ? "stretch" : "letterbox", ""}},
                            {"antialias", {"1", ""}},
                            {"bgr", {"1", ""}},
                            {"mean", {"0.485,0.456,0.406", "NanoDet's own settings"}},
                            {"std", {"0.229,0.224,0.225", "NanoDet's own settings"}}};
    note_guess(is_plus ? "NanoDet-Plus" : "NanoDet", source);
    return true;
}

/// A centre is tanh(x) cells from its cell's corner, a side is sigmoid(w) of the image's, and a
/// probability is objectness^0.6 * softmax(classes)^0.4.
bool draft_fastestdet_head(const GraphValues& results, std::vector<ProbedLevel> levels,
                           SourceModel& source) {
    std::vector<ProbedLayer>& layers = levels[0].layers;
    if (results.size() != 1 || results[0].rank() != 4 || levels.size() != 1 || layers.size() != 3 ||
        !holds_fastestdet(*results[0].constant, layers)) {
        return false;
    }
    Draft& draft = source.draft;
    const Shape grid = levels[0].grid();
    const auto squashed_pair = [&](Index first, Activation function) {
        return draft.activation(draft.channel_slice(layers[1].layer, {first, first + 2}), function);
    };
    const Index centres = squashed_pair(0, Activation::tanh);
    const Index sides =
        draft.affine(squashed_pair(2, Activation::logistic),
                     {static_cast<float>(grid.width), static_cast<float>(grid.height)}, {});
    const Index boxes = draft.concatenation({centres, add_elementwise(draft, "log", {sides})});

    const Index object = add_elementwise(
        draft, "power", {draft.activation(layers[0].layer, Activation::logistic)}, {"value=0.6"});
    Index scores =
        add_elementwise(draft, "power", {add_softmax(draft, layers[2].layer, -1)}, {"value=0.4"});
    scores = add_elementwise(draft, "logit", {add_elementwise(draft, "multiply", {scores, object})},
                             {"value=1e-07"});
    layers = {{boxes, layers[1].shape, nullptr}, {scores, layers[2].shape, nullptr}};
    levels[0].coding = BoxCoding::offsets;
    draft_detect_layer(levels, draft);
    source.preprocessing = {
        {"resize", {"stretch", ""}}, {"antialias", {"1", ""}}, {"bgr", {"1", ""}}};
    note_guess("FastestDet", source);
    return true;
}

}  // namespace dusknet

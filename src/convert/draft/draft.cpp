#include "convert/draft/draft.h"

#include "base/fail.h"
#include "convert/draft/window_keys.h"

namespace dusknet {
namespace {

constexpr float least_epsilon = 1e-12F;  // that a cfg takes

void check_sample_size(const Shape& shape, bool is_general = false) {
    // The other layers may have several values for each channel.
    const Index most_channels = is_general ? largest_count : 1'000'000;
    const Index size = count_elements(onnx::lengths_of(shape));
    if (size == 0 || size > largest_count || shape.channels > most_channels) {
        fail("a sample of {} is empty, or over the limits of {} channels and {} values",
             shape.text(), most_channels, largest_count);
    }
}

Index count_windows(const WindowAxis& axis, Index inputs, Index after) {
    const auto is_within = [](Index value, Bounds<Index> bounds) {
        return value >= bounds.least && value <= bounds.most;
    };
    if (!is_within(axis.size, window_sizes) || !is_within(axis.stride, window_sizes) ||
        !is_within(axis.dilation, window_sizes) || !is_within(axis.padding, window_paddings) ||
        !is_within(after, window_paddings)) {
        fail(
            "a window's size, stride and dilation must be from 1 to {}, and its padding from 0 to "
            "{}",
            window_sizes.most, window_paddings.most);
    }
    const Index spare = axis.padding + inputs + after - axis.extent();
    if (spare < 0) {
        throw WrongSize(fmt::format(
            "its window spans {} pixels, but its input only {}, so the image is too small",
            axis.extent(), inputs));
    }
    return spare / axis.stride + 1;
}

Shape shape_after(const Shape& input, const PaddedWindow& padded, Index channels) {
    return {channels, count_windows(padded.window.y, input.height, padded.below),
            count_windows(padded.window.x, input.width, padded.right)};
}

std::vector<float> for_each_channel(std::vector<float> values, Index channels,
                                    std::string_view what) {
    if (std::ssize(values) != channels) {
        fail("it has {} {} for {} channels", values.size(), what, channels);
    }
    return values;
}

std::vector<float> biases_or_zeros(std::vector<float> biases, Index channels) {
    return biases.empty() ? std::vector<float>(channels)
                          : for_each_channel(std::move(biases), channels, "biases");
}

}  // namespace

Draft::Draft(const Shape& input) : input(input) {
    check_sample_size(input);
}

Dims without_leading_ones(Dims dims) {
    dims.erase(dims.begin(), std::ranges::find_if(dims, [](Index length) { return length != 1; }));
    return dims.empty() ? Dims{1} : dims;
}

Dims Draft::dims_of(Index layer) const {
    return layer == network_input ? without_leading_ones(dims_from(input)) : layers[layer].dims;
}

Index Draft::add(DraftLayer layer) {
    constexpr Index most_layers = 50'000;  // before fusion
    if (std::ssize(layers) == most_layers) {
        fail("the network has more than {} operations, which is the limit", most_layers);
    }
    check_sample_size(layer.shape, layer.is_general);
    if (!layer.is_general) {
        const auto [channels, height, width] = layer.shape;
        const Shape read = shape_of(layer.inputs[0]);
        Dims dims = read.height == height && read.width == width ? dims_of(layer.inputs[0])
                                                                 : Dims{height, width, channels};
        dims.back() = channels;
        layer.dims = without_leading_ones(std::move(dims));
    }
    layers.push_back(std::move(layer));
    return std::ssize(layers) - 1;
}

Index Draft::convolution(Index x, HostTensor weights, std::vector<float> biases,
                         PaddedWindow window) {
    const std::vector<Index>& lengths = weights.lengths;
    const Index channels = shape_of(x).channels;
    if (weights.rank() != 4 || weights.values.empty() || channels % lengths[1] != 0 ||
        lengths[0] % (channels / lengths[1]) != 0) {
        fail("weights of {} do not suit a 2-D convolution of {}", describe_lengths(lengths),
             shape_of(x).text());
    }
    window.window.y.size = lengths[2];
    window.window.x.size = lengths[3];
    const Index filters = lengths[0];
    const Shape shape = shape_after(shape_of(x), window, filters);
    std::vector<std::string> keys = convolution_keys(window);
    keys.insert(keys.begin(), fmt::format("filters={}", filters));
    if (lengths[1] != channels) {
        keys.push_back(fmt::format("groups={}", channels / lengths[1]));
    }
    return add({.type = "convolutional",
                .inputs = {x},
                .shape = shape,
                .keys = keys,
                .activation = Activation::linear,
                .weights = std::move(weights.values),
                .biases = biases_or_zeros(std::move(biases), filters)});
}

Index Draft::connected(Index x, HostTensor weights, std::vector<float> biases) {
    if (weights.rank() != 2 || weights.lengths[1] != shape_of(x).size()) {
        fail("weights of {} do not suit {} inputs", describe_lengths(weights.lengths),
             shape_of(x).size());
    }
    const Index count = weights.lengths[0];
    return add({.type = "connected",
                .inputs = {x},
                .shape = {count, 1, 1},
                .keys = {fmt::format("output={}", count)},
                .activation = Activation::linear,
                .weights = std::move(weights.values),
                .biases = biases_or_zeros(std::move(biases), count)});
}

Index Draft::normalization(Index x, DraftNormalization values, std::vector<float> biases) {
    const Index channels = shape_of(x).channels;
    return add({.type = "batchnorm",
                .inputs = {x},
                .shape = shape_of(x),
                .activation = Activation::linear,
                .biases = biases_or_zeros(std::move(biases), channels),
                .normalization = DraftNormalization{
                    for_each_channel(std::move(values.scales), channels, "scales"),
                    for_each_channel(std::move(values.mean), channels, "means"),
                    for_each_channel(std::move(values.variance), channels, "variances"),
                    std::max(values.epsilon, least_epsilon)}});
}

/// A frozen normalization, with statistics that change nothing.
Index Draft::affine(Index x, std::vector<float> scales, std::vector<float> shifts) {
    const Index channels = shape_of(x).channels;
    const Index layer = normalization(x,
                                      {std::move(scales), std::vector(channels, 0.0F),
                                       std::vector(channels, 1 - variance_epsilon)},
                                      std::move(shifts));
    layers[layer].is_frozen = true;
    return layer;
}

Index Draft::activation(Index x, Activation function) {
    return function == Activation::linear ? x
                                          : add({.type = "activation",
                                                 .inputs = {x},
                                                 .shape = shape_of(x),
                                                 .activation = function});
}

/// A convolution that passes each channel on. Mostly the next layer takes over the padding, and
/// this one is dropped.
Index Draft::zero_padding(Index x, const PaddedWindow& sides) {
    const Index channels = shape_of(x).channels;
    const Index layer =
        convolution(x, {{channels, 1, 1, 1}, std::vector(channels, 1.0F)}, {}, sides);
    layers[layer].is_frozen = true;
    layers[layer].padding = sides;
    return layer;
}

Index Draft::pool(const std::string& type, Index x, const PaddedWindow& window) {
    const Shape shape = shape_after(shape_of(x), window, shape_of(x).channels);
    const auto [down, across] = window.window;
    if (std::max(down.padding, window.below) >= down.size ||
        std::max(across.padding, window.right) >= across.size) {
        fail("its padding is as large as its window");
    }
    const bool changes_nothing = window.window.cells() == 1 && shape == shape_of(x);
    return changes_nothing ? x : add({type, {x}, shape, pooling_keys(window)});
}

Index Draft::max_pool(Index x, const PaddedWindow& window) {
    return pool("maxpool", x, window);
}

Index Draft::average_pool(Index x, const PaddedWindow& window, bool counts_padding) {
    const auto [down, across] = window.window;
    const bool is_padded = std::max({down.padding, across.padding, window.below, window.right}) > 0;
    if (!is_padded && down.size == shape_of(x).height && across.size == shape_of(x).width) {
        return global_average_pool(x);
    }
    const Index layer = pool("local_avgpool", x, window);
    if (counts_padding && is_padded) {
        layers[layer].keys.emplace_back("count_padding=1");
    }
    return layer;
}

Index Draft::global_max_pool(Index x) {
    return add({"global_maxpool", {x}, {shape_of(x).channels, 1, 1}});
}

Index Draft::global_average_pool(Index x) {
    return add({"avgpool", {x}, {shape_of(x).channels, 1, 1}});
}

Index Draft::sum(Index x, Index other) {
    if (shape_of(x) != shape_of(other)) {
        fail("it adds {} and {}, but the two must be equal", shape_of(x).text(),
             shape_of(other).text());
    }
    // The later one comes first, since a cfg's shortcut adds to the layer before it.
    return add({.type = "shortcut",
                .inputs = {std::max(x, other), std::min(x, other)},
                .shape = shape_of(x),
                .activation = Activation::linear});
}

Index Draft::product(Index x, Index factors) {
    const Shape shape = shape_of(x);
    DraftLayer layer{.type = "scale_channels",
                     .inputs = {factors, x},
                     .shape = shape,
                     .activation = Activation::linear};
    if (shape_of(factors) == shape) {
        layer.type = "sam";
    } else if (shape_of(factors) == Shape{1, shape.height, shape.width}) {
        layer.keys = {"scale_wh=1"};
    } else if (shape_of(factors) != Shape{shape.channels, 1, 1}) {
        fail("it multiplies {} by {}, which is not a factor for each channel, pixel or value",
             shape.text(), shape_of(factors).text());
    }
    return add(std::move(layer));
}

Index Draft::concatenation(const std::vector<Index>& parts) {
    if (parts.size() == 1) {
        return parts[0];
    }
    Shape shape{0, shape_of(parts[0]).height, shape_of(parts[0]).width};
    for (const Index part : parts) {
        if (shape_of(part).height != shape.height || shape_of(part).width != shape.width) {
            fail("it joins {} and {}, whose sides differ", shape_of(parts[0]).text(),
                 shape_of(part).text());
        }
        shape.channels += shape_of(part).channels;
    }
    std::optional<Index> whole = as_one_affine(parts);
    whole = whole ? whole : as_one_pixel_slice(parts);
    return whole
               ? *whole
               : add({.type = "route", .inputs = parts, .shape = shape, .input_keys = {"layers"}});
}

/// A convolution with a single 1 in each filter. The phases have the same steps.
Index Draft::take_phases(Index x, const std::vector<PixelPhase>& phases) {
    constexpr Index most_weights = 1 << 20;
    const Index channels = shape_of(x).channels;
    const auto [rows, columns] = phases[0];
    HostTensor weights{{std::ssize(phases) * channels, channels, rows.step, columns.step}, {}};
    if (count_elements(weights.lengths) > most_weights) {
        fail("it takes pixels from {}, which is too large for that", shape_of(x).text());
    }
    weights.values.resize(count_elements(weights.lengths));
    for (Index filter = 0; filter < weights.lengths[0]; ++filter) {
        const PixelPhase& phase = phases[filter / channels];
        const Index plane = filter * channels + filter % channels;
        weights
            .values[(plane * rows.step + phase.rows.first) * columns.step + phase.columns.first] =
            1;
    }
    const Index layer =
        convolution(x, weights, {}, {{{.stride = rows.step}, {.stride = columns.step}}, 0, 0});
    layers[layer].is_frozen = true;
    return layer;
}

Index Draft::pixel_slice(Index x, PixelPhase phase) {
    if (const auto earlier = x == network_input ? std::nullopt : layers[x].pixels_taken) {
        const auto after = [](PixelPhase::Axis first, PixelPhase::Axis second) {
            return PixelPhase::Axis{first.first + second.first * first.step,
                                    first.step * second.step};
        };
        phase = {after(earlier->rows, phase.rows), after(earlier->columns, phase.columns)};
        x = layers[x].inputs[0];
    }
    const Index layer = take_phases(x, {phase});
    layers[layer].pixels_taken = phase;
    return layer;
}

/// YOLOX begins by joining the four phases of its input.
std::optional<Index> Draft::as_one_pixel_slice(const std::vector<Index>& parts) {
    std::vector<PixelPhase> phases;
    for (const Index part : parts) {
        const auto phase = part == network_input ? std::nullopt : layers[part].pixels_taken;
        if (!phase || layers[part].inputs != layers[parts[0]].inputs) {
            return std::nullopt;
        }
        phases.push_back(*phase);
    }
    return take_phases(layers[parts[0]].inputs[0], phases);
}

Index Draft::upsampling(Index x, Index factor) {
    const Shape small = shape_of(x);
    return add({"upsample",
                {x},
                {small.channels, small.height * factor, small.width * factor},
                {fmt::format("stride={}", factor)}});
}

/// Inception takes its input apart, scales and shifts each channel, and joins them again.
std::optional<Index> Draft::as_one_affine(const std::vector<Index>& parts) {
    std::optional<Index> whole;
    std::vector<float> scales;
    std::vector<float> shifts;
    for (const Index part : parts) {
        if (part == network_input || !layers[part].is_affine() ||
            layers[part].inputs[0] == network_input) {
            return std::nullopt;
        }
        const DraftLayer& scaled = layers[part];
        const DraftLayer& slice = layers[scaled.inputs[0]];
        if (!slice.channels_taken || slice.channels_taken->begin != std::ssize(scales) ||
            whole.value_or(slice.inputs[0]) != slice.inputs[0]) {
            return std::nullopt;
        }
        whole = slice.inputs[0];
        scales.insert(scales.end(), scaled.normalization->scales.begin(),
                      scaled.normalization->scales.end());
        shifts.insert(shifts.end(), scaled.biases.begin(), scaled.biases.end());
    }
    if (!whole || std::ssize(scales) != shape_of(*whole).channels) {
        return std::nullopt;
    }
    return affine(*whole, scales, shifts);
}

Index Draft::channel_slice(Index x, Range channels) {
    const Shape whole = shape_of(x);
    const Index count = channels.size();
    if (count <= 0 || channels.begin < 0 || channels.end > whole.channels ||
        whole.channels % count != 0 || channels.begin % count != 0) {
        fail("it takes channels {} to {} of {}, which is not one of several equal groups",
             channels.begin, channels.end - 1, whole.channels);
    }
    if (count == whole.channels) {
        return x;
    }
    return add({.type = "route",
                .inputs = {x},
                .shape = {count, whole.height, whole.width},
                .keys = {fmt::format("groups={}", whole.channels / count),
                         fmt::format("group_id={}", channels.begin / count)},
                .channels_taken = channels,
                .input_keys = {"layers"}});
}

bool Draft::has_separable_filters(Index layer) const {
    const auto has_groups = [](const std::string& key) {
        return key.starts_with("groups=");
    };
    return layer != network_input && layers[layer].type == "convolutional" &&
           !layers[layer].is_frozen && !layers[layer].normalization &&
           std::ranges::none_of(layers[layer].keys, has_groups);
}

Index Draft::with_filters(Index convolution, const std::vector<Index>& filters) {
    DraftLayer layer = layers[convolution];
    for (std::vector<float>* values : {&layer.weights, &layer.biases}) {
        const Index each = std::ssize(*values) / layer.shape.channels;
        std::vector<float> picked(filters.size() * each);
        for (Index i = 0; i < std::ssize(filters); ++i) {
            if (filters[i] >= 0) {
                std::copy_n(values->begin() + filters[i] * each, each, picked.begin() + i * each);
            }
        }
        *values = std::move(picked);
    }
    layer.shape.channels = std::ssize(filters);
    layer.keys[0] = fmt::format("filters={}", filters.size());
    return add(std::move(layer));
}

Index Draft::channel_shuffle(Index x, Index groups) {
    return add({"channel_shuffle", {x}, shape_of(x), {fmt::format("groups={}", groups)}});
}

Index Draft::softmax(Index x) {
    return add({"softmax", {x}, shape_of(x)});
}

Index Draft::layer_norm(Index x, std::vector<float> scales, std::vector<float> biases,
                        float epsilon) {
    const Index channels = shape_of(x).channels;
    return add({.type = "layernorm",
                .inputs = {x},
                .shape = shape_of(x),
                .keys = {fmt::format("epsilon={}", std::max(epsilon, least_epsilon))},
                .parameters = {biases_or_zeros(std::move(biases), channels),
                               for_each_channel(std::move(scales), channels, "scales")}});
}

Index Draft::positions_with_class_token(Index x, std::vector<float> table) {
    return add({.type = "position",
                .inputs = {x},
                .shape = {shape_of(x).channels, 1, shape_of(x).pixels() + 1},
                .keys = {"class_token=1"},
                .parameters = {std::move(table)}});
}

Index Draft::attention(Index x, Index heads) {
    const auto [channels, height, width] = shape_of(x);
    if (channels % (3 * heads) != 0) {
        fail("its {} channels cannot be the queries, keys and values of {} heads", channels, heads);
    }
    return add({"attention", {x}, {channels / 3, height, width}, {fmt::format("heads={}", heads)}});
}

Index Draft::first_token(Index x) {
    return add({"token", {x}, {shape_of(x).channels, 1, 1}});
}

Index Draft::named(Index layer, std::string name) {
    if (layer != network_input && layers[layer].name.empty()) {
        layers[layer].name = std::move(name);
    }
    return layer;
}

void rethrow_at(const std::string& place, Error& error) {
    error = Error(fmt::format("{}: {}", place, error.what()));
    throw;
}

}  // namespace dusknet

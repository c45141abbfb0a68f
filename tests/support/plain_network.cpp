#include "support/plain_network.h"

#include <map>
#include <stdexcept>

#include "support/plain_context.h"

namespace dusknet::plain {
namespace {

double logistic(double x) {
    return 1 / (1 + std::exp(-x));
}

double activated(double x, const std::string& name) {
    const double whole = std::floor(x);
    // clang-format off
    if (name == "linear")    { return x; }
    if (name == "relu")      { return std::max(x, 0.0); }
    if (name == "leaky")     { return x > 0 ? x : 0.1 * x; }
    if (name == "revleaky")  { return x > 0 ? x : 0.1 * x; }
    if (name == "relie")     { return x > 0 ? x : 0.01 * x; }
    if (name == "logistic")  { return logistic(x); }
    if (name == "tanh")      { return std::tanh(x); }
    if (name == "loggy")     { return 2 * logistic(x) - 1; }
    if (name == "ramp")      { return std::max(x, 0.0) + 0.1 * x; }
    if (name == "elu")       { return x > 0 ? x : std::exp(x) - 1; }
    if (name == "selu")      { return 1.0507 * (x > 0 ? x : 1.6732 * (std::exp(x) - 1)); }
    if (name == "relu6")     { return std::clamp(x, 0.0, 6.0); }
    if (name == "hardtan")   { return std::clamp(x, -1.0, 1.0); }
    if (name == "lhtan")     { return x < 0 ? 0.001 * x : x > 1 ? 1 + 0.001 * (x - 1) : x; }
    if (name == "plse")      { return x < -4 ? 0.01 * (x + 4) : x > 4 ? 1 + 0.01 * (x - 4) : x / 8 + 0.5; }
    if (name == "stair")     { return std::floor(x / 2) + (std::fmod(whole, 2) != 0 ? x - whole : 0); }
    if (name == "swish")     { return x * logistic(x); }
    if (name == "mish")      { return x * std::tanh(std::log1p(std::exp(x))); }
    if (name == "hard_mish") { return x > 0 ? x : x > -2 ? x * x / 2 + x : 0; }
    if (name == "gelu")      { return x * (1 + std::tanh(0.797885 * x + 0.035677 * x * x * x)) / 2; }
    if (name == "exact_gelu")   { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }
    if (name == "hard_sigmoid") { return std::clamp(x + 3, 0.0, 6.0) / 6; }
    if (name == "hard_swish")   { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }
    // clang-format on
    throw std::invalid_argument(name);
}

/// Each pixel's channels become shares: of the values above `least`, or else of exponentials.
Tensor shares(const Tensor& in, std::optional<double> least, bool from_greatest) {
    Tensor out = in;
    out.for_each([&](Index n, Index c, Index y, Index x) {
        double greatest = from_greatest ? -HUGE_VAL : 0;
        for (Index k = 0; k < in.shape.channels && from_greatest; ++k) {
            greatest = std::max(greatest, in.at(n, k, y, x));
        }
        const auto term = [&](Index k) {
            return least ? std::max(in.at(n, k, y, x), *least)
                         : std::exp(in.at(n, k, y, x) - greatest);
        };
        double sum = 1e-4;
        for (Index k = 0; k < in.shape.channels; ++k) {
            sum += term(k);
        }
        out.at(n, c, y, x) = term(c) / sum;
    });
    return out;
}

Tensor activated(Tensor tensor, const std::string& name) {
    if (name.starts_with("normalize_channels")) {
        return shares(tensor, name == "normalize_channels" ? std::optional(0.0) : std::nullopt,
                      name.ends_with("maxval"));
    }
    for (double& value : tensor.values) {
        value = activated(value, name);
    }
    return tensor;
}

Tensor with_activation(const Context& layer, const Tensor& tensor) {
    return activated(tensor, layer.options.word("activation", "linear"));
}

/// `stored` holds the scales, rolling means and rolling variances.
void normalize(const Context& layer, Tensor& z, double* stored) {
    const double epsilon = layer.options.number("epsilon", 1e-5);
    const Index channels = z.shape.channels;
    double* rolling_mean = stored + channels;
    double* rolling_variance = stored + 2 * channels;
    Doubles mean(rolling_mean, rolling_mean + channels);
    Doubles variance(rolling_variance, rolling_variance + channels);
    if (layer.step) {
        const auto count = static_cast<double>(z.batch * z.shape.pixels());
        mean = variance = Doubles(channels);
        z.for_each(
            [&](Index n, Index c, Index y, Index x) { mean[c] += z.at(n, c, y, x) / count; });
        z.for_each([&](Index n, Index c, Index y, Index x) {
            variance[c] += std::pow(z.at(n, c, y, x) - mean[c], 2) / count;
        });
        for (Index c = 0; c < channels && count > 1; ++c) {
            rolling_mean[c] = 0.9 * rolling_mean[c] + 0.1 * mean[c];
            rolling_variance[c] =
                0.9 * rolling_variance[c] + 0.1 * variance[c] * count / (count - 1);
        }
    }
    z.for_each([&](Index n, Index c, Index y, Index x) {
        z.at(n, c, y, x) =
            stored[c] * (z.at(n, c, y, x) - mean[c]) / std::sqrt(variance[c] + epsilon);
    });
}

Tensor finish(const Context& layer, Tensor z, const double* biases, double* normalization) {
    if (layer.options.flag("batch_normalize")) {
        normalize(layer, z, normalization);
    }
    z.for_each([&](Index n, Index c, Index y, Index x) { z.at(n, c, y, x) += biases[c]; });
    return activated(z, layer.options.word("activation", "logistic"));
}

bool is_inside(const Shape& shape, Index y, Index x) {
    return y >= 0 && y < shape.height && x >= 0 && x < shape.width;
}

/// A window along one axis.
struct Side {
    Index size;
    Index stride;
    Index dilation;
    Index before;  // the padding
    Index outputs;

    Index input_at(Index output, Index cell) const {
        return output * stride - before + cell * dilation;
    }
};

Side read_side(const Context& layer, bool vertical) {
    Section& options = layer.options;
    const bool pools = options.type() != "convolutional";
    const Index length = vertical ? layer.x.shape.height : layer.x.shape.width;
    const Index both_strides = options.integer("stride", 1);
    const Index stride = options.integer(vertical ? "stride_y" : "stride_x", both_strides);
    const Index size = options.integer(vertical ? "size_y" : "size_x",
                                       options.integer("size", pools ? both_strides : 1));
    const Index dilation = options.integer("dilation", 1);
    const Index given = options.integer("padding", pools ? size - 1 : 0, not_negative);
    const Index total = pools ? given : 2 * (options.flag("pad") ? size / 2 : given);
    const Index usual = total / 2 * dilation;
    const Index before =
        options.integer(vertical ? "padding_top" : "padding_left", usual, not_negative);
    const Index after =
        options.integer(vertical ? "padding_bottom" : "padding_right", -1, not_negative);
    const Index spare = after < 0 ? length + total - size + before - usual
                                  : length + before + after - (size - 1) * dilation - 1;
    return {size, stride, dilation, before, spare / stride + 1};
}

Tensor convolutional(const Context& layer) {
    Section& options = layer.options;
    const Shape& in = layer.x.shape;
    const Index filters = options.integer("filters", 1);
    const Index groups = options.integer("groups", 1);
    const Side down = read_side(layer, true);
    const Side across = read_side(layer, false);
    const Index cells = down.size * across.size;
    const Index channels = in.channels / groups;
    const double* biases = layer.take(filters);
    double* normalization = layer.take(options.flag("batch_normalize") ? 3 * filters : 0);
    const double* weights = layer.take(filters * channels * cells);

    Tensor z(layer.x.batch, {filters, down.outputs, across.outputs});
    z.for_each([&](Index n, Index f, Index y, Index x) {
        const Index first = f / (filters / groups) * channels;
        for (Index cell = 0; cell < cells; ++cell) {
            const Index in_y = down.input_at(y, cell / across.size);
            const Index in_x = across.input_at(x, cell % across.size);
            for (Index c = 0; c < channels && is_inside(in, in_y, in_x); ++c) {
                z.at(n, f, y, x) += weights[(f * channels + c) * cells + cell] *
                                    layer.x.at(n, first + c, in_y, in_x);
            }
        }
    });
    return finish(layer, z, biases, normalization);
}

Tensor deconvolutional(const Context& layer) {
    Section& options = layer.options;
    const Shape& in = layer.x.shape;
    const Index filters = options.integer("filters", 1);
    const Index size = options.integer("size", 1);
    const Index stride = options.integer("stride", 1);
    const Index padding = options.flag("pad") ? size / 2 : options.integer("padding", 0);
    const Index more = size - stride - 2 * padding + options.integer("output_padding", 0);
    const double* biases = layer.take(filters);
    double* normalization = layer.take(options.flag("batch_normalize") ? 3 * filters : 0);
    const double* weights = layer.take(in.channels * filters * size * size);
    Tensor z(layer.x.batch, {filters, in.height * stride + more, in.width * stride + more});
    layer.x.for_each([&](Index n, Index c, Index y, Index x) {
        for (Index i = 0; i < filters * size * size; ++i) {
            const Index out_y = y * stride - padding + i / size % size;
            const Index out_x = x * stride - padding + i % size;
            if (is_inside(z.shape, out_y, out_x)) {
                z.at(n, i / (size * size), out_y, out_x) +=
                    weights[c * filters * size * size + i] * layer.x.at(n, c, y, x);
            }
        }
    });
    return finish(layer, z, biases, normalization);
}

Tensor connected(const Context& layer) {
    const Index steps = layer.has_time_steps ? layer.x.shape.width : 1;
    const Index in = layer.x.shape.size() / steps;
    const Index out = layer.options.integer("output", 1);
    const double* biases = layer.take(out);
    const double* weights = layer.take(out * in);
    Tensor z(layer.x.batch, {out, 1, steps});
    z.for_each([&](Index n, Index o, Index, Index t) {
        for (Index i = 0; i < in; ++i) {
            z.at(n, o, 0, t) += weights[o * in + i] * layer.x.values[(n * in + i) * steps + t];
        }
    });
    return finish(layer, z, biases,
                  layer.take(layer.options.flag("batch_normalize") ? 3 * out : 0));
}

/// One of the connected layers that a recurrent layer is made of. It takes a single time step.
struct Inner {
    const Context& layer;
    Index in;
    Index out;
    const double* biases = layer.take(out);
    const double* weights = layer.take(out * in);
    double* normalization = layer.take(layer.options.flag("batch_normalize") ? 3 * out : 0);

    Tensor operator()(const Tensor& x) const {
        Tensor z(x.batch, {out, 1, 1});
        z.for_each([&](Index n, Index o, Index, Index) {
            for (Index i = 0; i < in; ++i) {
                z.at(n, o, 0, 0) += weights[o * in + i] * x.at(n, i, 0, 0);
            }
        });
        if (layer.options.flag("batch_normalize")) {
            normalize(layer, z, normalization);
        }
        z.for_each([&](Index n, Index o, Index, Index) { z.at(n, o, 0, 0) += biases[o]; });
        return z;
    }
};

Tensor operator+(Tensor a, const Tensor& b) {
    std::ranges::transform(a.values, b.values, a.values.begin(), std::plus{});
    return a;
}

Tensor operator-(Tensor a, const Tensor& b) {
    std::ranges::transform(a.values, b.values, a.values.begin(), std::minus{});
    return a;
}

Tensor operator*(Tensor a, const Tensor& b) {
    std::ranges::transform(a.values, b.values, a.values.begin(), std::multiplies{});
    return a;
}

/// Calls `step` with each pixel of the input in turn, and joins what it gives.
Tensor each_step(const Context& layer, const std::function<Tensor(const Tensor&)>& step) {
    const Shape& in = layer.x.shape;
    Tensor out(layer.x.batch, {layer.options.integer("output", 1), in.height, in.width});
    for (Index t = 0; t < in.pixels(); ++t) {
        Tensor x(layer.x.batch, {in.channels, 1, 1});
        for (size_t i = 0; i < x.values.size(); ++i) {
            x.values[i] = layer.x.values[i * in.pixels() + t];
        }
        const Tensor y = step(x);
        for (size_t i = 0; i < y.values.size(); ++i) {
            out.values[i * in.pixels() + t] = y.values[i];
        }
    }
    return out;
}

Tensor rnn(const Context& layer) {
    Section& options = layer.options;
    const Index out = options.integer("output", 1);
    const Index hidden = options.integer("hidden", out);
    const std::string name = options.word("activation", "logistic");
    const Inner input{layer, layer.x.shape.channels, hidden};
    const Inner self{layer, hidden, hidden};
    const Inner output{layer, hidden, out};
    Tensor h(layer.x.batch, {hidden, 1, 1});
    return each_step(layer, [&](const Tensor& x) {
        const Tensor sum = activated(input(x), name) +
                           activated(self(h), options.has("logistic") ? "logistic" : name);
        h = options.flag("shortcut") ? h + sum : sum;
        return activated(output(h), name);
    });
}

/// By Darknet's names, in the order of the file. Those of the input start with u.
std::map<std::string, Inner> gate_layers(const Context& layer, const std::string& alexeyab,
                                         const std::string& pjreddie) {
    const Index out = layer.options.integer("output", 1);
    const std::string& names = layer.options.has("weights_order") ? pjreddie : alexeyab;
    std::map<std::string, Inner> layers;
    for (size_t i = 0; i < names.size(); i += 3) {
        layers.emplace(names.substr(i, 2),
                       Inner{layer, names[i] == 'u' ? layer.x.shape.channels : out, out});
    }
    return layers;
}

Tensor gru(const Context& layer) {
    const auto inner = gate_layers(layer, "uz ur uh wz wr wh", "wz wr wh uz ur uh");
    Tensor h(layer.x.batch, {inner.at("uz").out, 1, 1});
    return each_step(layer, [&](const Tensor& x) {
        const Tensor z = activated(inner.at("uz")(x) + inner.at("wz")(h), "logistic");
        const Tensor r = activated(inner.at("ur")(x) + inner.at("wr")(h), "logistic");
        const Tensor candidate = activated(inner.at("uh")(x) + inner.at("wh")(r * h),
                                           layer.options.flag("tanh") ? "tanh" : "logistic");
        return h = candidate + z * (h - candidate);
    });
}

Tensor lstm(const Context& layer) {
    const auto inner = gate_layers(layer, "wf wi wg wo uf ui ug uo", "wi wf wo wg ui uf uo ug");
    Tensor h(layer.x.batch, {inner.at("uf").out, 1, 1});
    Tensor c = h;
    return each_step(layer, [&](const Tensor& x) {
        const auto gate = [&](const std::string& letter, const std::string& name) {
            return activated(inner.at("u" + letter)(x) + inner.at("w" + letter)(h), name);
        };
        c = gate("f", "logistic") * c + gate("i", "logistic") * gate("g", "tanh");
        return h = gate("o", "logistic") * activated(c, "tanh");
    });
}

Tensor pool(const Context& layer) {
    const Shape& in = layer.x.shape;
    const Side down = read_side(layer, true);
    const Side across = read_side(layer, false);
    const bool counts_padding = layer.options.flag("count_padding");
    Tensor out(layer.x.batch, {in.channels, down.outputs, across.outputs});
    out.for_each([&](Index n, Index c, Index y, Index x) {
        double best = -HUGE_VAL;
        double sum = 0;
        double count = 0;
        for (Index cell = 0; cell < down.size * across.size; ++cell) {
            const Index in_y = down.input_at(y, cell / across.size);
            const Index in_x = across.input_at(x, cell % across.size);
            if (is_inside(in, in_y, in_x)) {
                best = std::max(best, layer.x.at(n, c, in_y, in_x));
                sum += layer.x.at(n, c, in_y, in_x);
            }
            count += is_inside(in, in_y, in_x) || counts_padding ? 1 : 0;
        }
        out.at(n, c, y, x) = layer.options.type() == "maxpool" ? best : sum / count;
    });
    return out;
}

Tensor global_maxpool(const Context& layer) {
    Tensor out(layer.x.batch, {layer.x.shape.channels, 1, 1});
    std::fill(out.values.begin(), out.values.end(), -HUGE_VAL);
    layer.x.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c, 0, 0) = std::max(out.at(n, c, 0, 0), layer.x.at(n, c, y, x));
    });
    return out;
}

Tensor channel_shuffle(const Context& layer) {
    const Index groups = layer.options.integer("groups", 2);
    const Index length = layer.x.shape.channels / groups;
    Tensor out = layer.x;
    layer.x.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c % length * groups + c / length, y, x) = layer.x.at(n, c, y, x);
    });
    return out;
}

Tensor avgpool(const Context& layer) {
    Tensor out(layer.x.batch, {layer.x.shape.channels, 1, 1});
    layer.x.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c, 0, 0) += layer.x.at(n, c, y, x) / static_cast<double>(layer.x.shape.pixels());
    });
    return out;
}

Tensor batchnorm(const Context& layer) {
    Tensor out = layer.x;
    const double* biases = layer.take(out.shape.channels);
    normalize(layer, out, layer.take(3 * out.shape.channels));
    out.for_each([&](Index n, Index c, Index y, Index x) { out.at(n, c, y, x) += biases[c]; });
    return with_activation(layer, out);
}

Tensor layernorm(const Context& layer) {
    const Index channels = layer.x.shape.channels;
    const double* biases = layer.take(channels);
    const double* scales = layer.take(channels);
    const double epsilon = layer.options.number("epsilon", 1e-5);
    Tensor out = layer.x;
    out.for_each([&](Index n, Index c, Index y, Index x) {
        double mean = 0;
        double mean_square = 0;
        for (Index k = 0; k < channels; ++k) {
            const double value = layer.x.at(n, k, y, x);
            mean += layer.options.flag("rms") ? 0 : value / static_cast<double>(channels);
            mean_square += value * value / static_cast<double>(channels);
        }
        const double deviation = std::sqrt(mean_square - mean * mean + epsilon);
        out.at(n, c, y, x) = (layer.x.at(n, c, y, x) - mean) / deviation * scales[c] + biases[c];
    });
    return out;
}

// These three count pixels row by row, as the x of row 0 does if it runs past the width.

Tensor position(const Context& layer) {
    const Shape& in = layer.x.shape;
    const Index added = layer.options.flag("class_token") ? 1 : 0;
    Tensor out(layer.x.batch, added > 0 ? Shape{in.channels, 1, in.pixels() + 1} : in);
    const double* table = layer.take(out.shape.size());
    out.for_each([&](Index n, Index c, Index y, Index x) {
        const Index token = y * out.shape.width + x;
        out.at(n, c, y, x) = table[token * in.channels + c] +
                             (token < added ? 0 : layer.x.at(n, c, 0, token - added));
    });
    return out;
}

Tensor token(const Context& layer) {
    const Index index = layer.options.integer("index", 0, any_integer);
    Tensor out(layer.x.batch, {layer.x.shape.channels, 1, 1});
    out.for_each([&](Index n, Index c, Index, Index) {
        out.at(n, c, 0, 0) =
            layer.x.at(n, c, 0, index < 0 ? layer.x.shape.pixels() + index : index);
    });
    return out;
}

Tensor attention(const Context& layer) {
    const bool is_packed = !layer.options.has("from");
    const std::vector<Tensor> parts = is_packed ? std::vector(3, layer.x) : layer.operands(3);
    const Tensor& in = parts[0];
    const Index channels = in.shape.channels / (is_packed ? 3 : 1);
    const Index apart = is_packed ? channels : 0;
    const Index heads = layer.options.integer("heads", 1);
    const Index size = channels / heads;
    const Index tokens = in.shape.pixels();
    const bool causal = layer.options.flag("causal");
    Tensor out(in.batch, {channels, in.shape.height, in.shape.width});
    Tensor(in.batch, {heads, 1, tokens}).for_each([&](Index n, Index head, Index, Index query) {
        Doubles weights(causal ? query + 1 : parts[1].shape.pixels());
        double sum = 0;
        for (Index key = 0; key < std::ssize(weights); ++key) {
            double dot = 0;
            for (Index c = head * size; c < (head + 1) * size; ++c) {
                dot += in.at(n, c, 0, query) * parts[1].at(n, apart + c, 0, key);
            }
            weights[key] = std::exp(dot / std::sqrt(size));
            sum += weights[key];
        }
        for (Index c = head * size; c < (head + 1) * size; ++c) {
            for (Index key = 0; key < std::ssize(weights); ++key) {
                out.at(n, c, 0, query) +=
                    weights[key] / sum * parts[2].at(n, 2 * apart + c, 0, key);
            }
        }
    });
    return out;
}

Tensor activation(const Context& layer) {
    return with_activation(layer, layer.x);
}

Tensor weighted_shortcut(const Context& layer) {
    std::vector<Index> numbers = layer.options.integers("from", any_integer);
    numbers.insert(numbers.begin(), -1);
    const Index columns =
        layer.options.word("weights_type", "") == "per_channel" ? layer.x.shape.channels : 1;
    Tensor weights(1, {std::ssize(numbers), 1, columns});
    std::copy_n(layer.take(weights.shape.size()), weights.shape.size(), weights.values.begin());
    if (const std::string rule = layer.options.word("weights_normalization", "none");
        rule != "none") {
        weights = shares(weights, rule == "relu" ? std::optional(0.001) : std::nullopt, true);
    }
    Tensor out(layer.x.batch, layer.x.shape);
    out.for_each([&](Index n, Index c, Index y, Index x) {
        for (Index i = 0; i < std::ssize(numbers); ++i) {
            const Tensor& term = layer.layer(numbers[i]);
            out.at(n, c, y, x) += c < term.shape.channels
                                      ? weights.at(0, i, 0, c % columns) * term.at(n, c, y, x)
                                      : 0;
        }
    });
    return with_activation(layer, out);
}

Tensor shortcut(const Context& layer) {
    if (layer.options.has("weights_type")) {
        return weighted_shortcut(layer);
    }
    const double alpha = layer.options.number("alpha", 1);
    const double beta = layer.options.number("beta", 1);
    Tensor out = layer.x;
    for (const Index number : layer.options.integers("from", any_integer)) {
        const Tensor& from = layer.layer(number);
        const Index skip = std::max<Index>(from.shape.width / out.shape.width, 1);
        const Index spread = std::max<Index>(out.shape.width / from.shape.width, 1);
        out.for_each([&](Index n, Index c, Index y, Index x) {
            if (c < from.shape.channels && y % spread == 0 && x % spread == 0 &&
                is_inside(from.shape, y / spread, x / spread)) {
                out.at(n, c, y, x) = alpha * out.at(n, c, y, x) +
                                     beta * from.at(n, c, y / spread * skip, x / spread * skip);
            }
        });
    }
    return with_activation(layer, out);
}

/// [scale_channels] and [sam]. An axis of length one serves for every position.
Tensor scale_channels(const Context& layer) {
    const Shape& factors = layer.x.shape;
    Tensor out = layer.layer(layer.options.integer("from", 0, any_integer));
    out.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c, y, x) *=
            layer.x.at(n, c % factors.channels, y % factors.height, x % factors.width);
    });
    return with_activation(layer, out);
}

Tensor upsample(const Context& layer) {
    const Shape& in = layer.x.shape;
    const Index stride = layer.options.integer("stride", 2, any_integer);
    const double scale = layer.options.number("scale", 1);
    if (stride < 0) {
        Tensor out(layer.x.batch, {in.channels, in.height / -stride, in.width / -stride});
        layer.x.for_each([&](Index n, Index c, Index y, Index x) {
            out.at(n, c, y / -stride, x / -stride) += scale * layer.x.at(n, c, y, x);
        });
        return out;
    }
    Tensor out(layer.x.batch, {in.channels, in.height * stride, in.width * stride});
    out.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c, y, x) = scale * layer.x.at(n, c, y / stride, x / stride);
    });
    return out;
}

Tensor reorg(const Context& layer) {
    const Shape& in = layer.x.shape;
    const Index s = layer.options.integer("stride", 1);
    Tensor out(layer.x.batch, {in.channels * s * s, in.height / s, in.width / s});
    if (layer.options.type() == "reorg3d") {
        out.for_each([&](Index n, Index k, Index y, Index x) {
            const Index offset = k / in.channels;
            out.at(n, k, y, x) =
                layer.x.at(n, k % in.channels, y * s + offset / s, x * s + offset % s);
        });
        return out;
    }
    const Index depth = in.channels / (s * s);
    layer.x.for_each([&](Index n, Index k, Index y, Index x) {
        const Index offset = k / depth;
        const Index row = k % depth * in.height * s + y * s + offset / s;
        out.values[n * in.size() + (k * in.height + y) * in.width + x] =
            layer.x.values[n * in.size() + row * in.width * s + x * s + offset % s];
    });
    return out;
}

Tensor crop(const Context& layer) {
    Section& options = layer.options;
    const Shape& in = layer.x.shape;
    Tensor out(layer.x.batch,
               {in.channels, options.integer("crop_height", 1), options.integer("crop_width", 1)});
    const Index spare_rows = in.height - out.shape.height;
    const Index spare_columns = in.width - out.shape.width;
    out.for_each([&](Index n, Index c, Index y, Index x) {
        double value = layer.x.at(n, c, spare_rows / 2 + y, spare_columns / 2 + x);
        if (layer.step) {
            const Random random = layer.step->stream(std::ssize(layer.earlier)).stream(n);
            const bool mirrored = options.flag("flip") && random.below(2, 2) == 1;
            value = layer.x.at(
                n, c, random.below(spare_rows + 1, 0) + y,
                random.below(spare_columns + 1, 1) + (mirrored ? out.shape.width - 1 - x : x));
        }
        out.at(n, c, y, x) = options.flag("noadjust") ? value : 2 * value - 1;
    });
    return out;
}

/// [yolo] and [region].
Tensor yolo(const Context& layer) {
    Section& options = layer.options;
    const Index fields = options.integer("classes", 20) + 5;
    const double spread = options.number("scale_x_y", 1);
    Tensor out = layer.x;
    out.for_each([&](Index n, Index c, Index y, Index x) {
        const Index field = c % fields;
        double& value = out.at(n, c, y, x);
        if (field >= 5 && options.flag("softmax")) {
            double sum = 0;
            for (Index k = 5; k < fields; ++k) {
                sum += std::exp(layer.x.at(n, c - field + k, y, x));
            }
            value = std::exp(value) / sum;
        } else if (field < 2 || field == 4 || (field >= 5 && options.type() == "yolo")) {
            value = options.flag("new_coords") ? value : logistic(value);
            value = field < 2 ? spread * value - (spread - 1) / 2 : value;
        }
    });
    return out;
}

Tensor route(const Context& layer) {
    const Index groups = layer.options.integer("groups", 1);
    const Index group = layer.options.integer("group_id", 0, not_negative);
    std::vector<std::pair<const Tensor*, Index>> channels;
    for (const Index number : layer.options.integers("layers", any_integer)) {
        const Index count = layer.layer(number).shape.channels / groups;
        for (Index c = 0; c < count; ++c) {
            channels.emplace_back(&layer.layer(number), group * count + c);
        }
    }
    const Shape& first = channels[0].first->shape;
    Tensor out(layer.x.batch, {std::ssize(channels), first.height, first.width});
    out.for_each([&](Index n, Index c, Index y, Index x) {
        out.at(n, c, y, x) = channels[c].first->at(n, channels[c].second, y, x);
    });
    return out;
}

Tensor dropout(const Context& layer) {
    const double probability = layer.options.number("probability", 0.5);
    Tensor out = layer.x;
    if (layer.step) {
        const Random random = layer.step->stream(std::ssize(layer.earlier));
        out.for_each([&](Index n, Index c, Index y, Index x) {
            const bool kept = random.uniform(offset_of(out.shape, {n, y, x}) + c) >= probability;
            out.at(n, c, y, x) *= kept ? 1 / (1 - probability) : 0;
        });
    }
    return out;
}

Tensor softmax(const Context& layer) {
    const Index length = layer.x.shape.size() / layer.options.integer("groups", 1);
    const double temperature = layer.options.number("temperature", 1);
    Tensor out = layer.x;
    if (layer.options.flag("spatial")) {
        out.for_each([&](Index n, Index c, Index y, Index x) {
            double sum = 0;
            for (Index k = 0; k < out.shape.channels; ++k) {
                sum += std::exp(layer.x.at(n, k, y, x) / temperature);
            }
            out.at(n, c, y, x) = std::exp(layer.x.at(n, c, y, x) / temperature) / sum;
        });
        return out;
    }
    Doubles sums(out.values.size() / length);
    for (Index i = 0; i < std::ssize(out.values); ++i) {
        out.values[i] = std::exp(out.values[i] / temperature);
        sums[i / length] += out.values[i];
    }
    for (Index i = 0; i < std::ssize(out.values); ++i) {
        out.values[i] /= sums[i / length];
    }
    return out;
}

Tensor cost(const Context& layer) {
    return layer.x;
}

double cost_of(const std::string& type, double output, double target) {
    const double distance = type == "masked" && target == -1234 ? 0 : std::abs(output - target);
    if (type == "l1") {
        return distance;
    }
    return type == "smooth" && distance > 1 ? 2 * distance - 1 : distance * distance;
}

/// Adds the loss that layer number `index` names.
void add_loss(std::vector<Section>& layers, size_t index, const Tensor& targets, Result& result) {
    Section& own = layers[index];
    Section& maybe_softmax = own.type() == "cost" ? layers[index - 1] : own;
    const bool entropy = maybe_softmax.type() == "softmax";
    const std::string type = own.word("type", "sse");
    double loss = 0;
    for (size_t i = 0; i < targets.values.size(); ++i) {
        const double output = result.outputs[index].values[i];
        loss += entropy ? -targets.values[i] * std::log(output)
                        : cost_of(type, output, targets.values[i]);
    }
    loss /= maybe_softmax.flag("spatial") ? static_cast<double>(targets.shape.pixels()) : 1;
    const double cost_factor = type == "l1" ? 1 : 0.5;
    const double factor = entropy ? maybe_softmax.number("temperature", 1) : cost_factor;
    result.loss += loss;
    result.objective += own.number("scale", 1) * factor * loss / static_cast<double>(targets.batch);
}

}  // namespace

void Tensor::interleave_into(float* floats) const {
    for_each([&](Index n, Index c, Index y, Index x) {
        floats[offset_of(shape, {n, y, x}) + c] = static_cast<float>(at(n, c, y, x));
    });
}

Result run(Cfg cfg, const Doubles& parameters, const Tensor& input, const Tensor* targets,
           std::optional<Random> step) {
    const std::map<std::string, Tensor (*)(const Context&)> kinds{
        {"convolutional", convolutional},
        {"deconvolutional", deconvolutional},
        {"connected", connected},
        {"rnn", rnn},
        {"gru", gru},
        {"lstm", lstm},
        {"maxpool", pool},
        {"local_avgpool", pool},
        {"global_maxpool", global_maxpool},
        {"channel_shuffle", channel_shuffle},
        {"batchnorm", batchnorm},
        {"layernorm", layernorm},
        {"position", position},
        {"token", token},
        {"attention", attention},
        {"activation", activation},
        {"scale_channels", scale_channels},
        {"sam", scale_channels},
        {"upsample", upsample},
        {"reorg", reorg},
        {"reorg3d", reorg},
        {"crop", crop},
        {"yolo", yolo},
        {"region", yolo},
        {"avgpool", avgpool},
        {"shortcut", shortcut},
        {"route", route},
        {"dropout", dropout},
        {"softmax", softmax},
        {"cost", cost}};
    Result result{{}, parameters};
    double* unread = result.parameters.data();
    for (Section& section : cfg.layers) {
        const Tensor& x = result.outputs.empty() ? input : result.outputs.back();
        const Context layer{section, x, result.outputs, unread, step, cfg.net.has("time_steps")};
        std::optional<Tensor> output = run_general(layer);
        if (!output) {
            output = kinds.at(section.type())(layer);
            const Shape& shape = output->shape;
            const bool keeps_pixels =
                shape.height == x.shape.height && shape.width == x.shape.width;
            output->dims = keeps_pixels && !x.dims.empty() ? x.dims : dims_from(shape);
            output->dims.back() = shape.channels;
        }
        result.outputs.push_back(*output);
    }
    for (size_t i = 0; targets != nullptr && i < cfg.layers.size(); ++i) {
        if (i + 1 == cfg.layers.size() || cfg.layers[i].flag("auxiliary")) {
            add_loss(cfg.layers, i, *targets, result);
        }
    }
    return result;
}

}  // namespace dusknet::plain

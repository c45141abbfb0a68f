// The plain twins of the general layers. Each finds one value at a time, by its place.

#include <map>
#include <numeric>

#include "support/plain_context.h"

namespace dusknet::plain {
namespace {

/// A sample's number, and then a step along each axis.
using Place = std::vector<Index>;

/// A tensor by its axes. Those that it lacks come first, and those of length 1 are repeated.
struct ByAxes {
    Tensor tensor;
    Dims dims;

    explicit ByAxes(const Tensor& tensor, Index rank = 1)
        : tensor(tensor),
          dims(with_rank(tensor.dims.empty() ? dims_from(tensor.shape) : tensor.dims, rank)) {}

    double operator()(const Place& place) const {
        Index flat = 0;
        for (size_t i = 0; i < dims.size(); ++i) {
            flat = flat * dims[i] + place[place.size() - dims.size() + i] % dims[i];
        }
        return at(place[0], flat);
    }

    double at(Index sample, Index flat) const {
        return tensor.at(sample, flat % dims.back(), 0, flat / dims.back());
    }

    /// All values along an axis, through a place.
    Doubles line(Place place, Index axis) const {
        Doubles values;
        for (place[axis + 1] = 0; place[axis + 1] < dims[axis]; ++place[axis + 1]) {
            values.push_back((*this)(place));
        }
        return values;
    }
};

/// `value` is given each place, and its number within the sample.
Tensor tabulate(const Context& layer, const Dims& dims,
                const std::function<double(Place, Index)>& value) {
    Tensor out(layer.x.batch, shape_from(dims));
    out.dims = dims;
    out.for_each([&](Index n, Index c, Index y, Index x) {
        const Index flat = offset_of(out.shape, {0, y, x}) + c;
        Place place(dims.size() + 1, n);
        for (Index i = std::ssize(dims), rest = flat; i > 0; rest /= dims[--i]) {
            place[i] = rest % dims[i - 1];
        }
        out.at(n, c, y, x) = value(place, flat);
    });
    return out;
}

/// Operands of one rank, and the axis that the layer names.
struct Aligned {
    std::vector<ByAxes> all;
    Index axis;

    Aligned(const Context& layer, Index count, Index rank = 1)
        : axis(layer.options.integer("axis", -1, any_integer)) {
        for (const Tensor& operand : layer.operands(count)) {
            rank = std::max<Index>({rank, -axis, std::ssize(ByAxes(operand).dims)});
        }
        for (const Tensor& operand : layer.operands(count)) {
            all.emplace_back(operand, rank);
        }
        axis += axis < 0 ? rank : 0;
    }

    Dims with_length(Index length) const {
        Dims dims = all[0].dims;
        dims[axis] = length;
        return dims;
    }

    Dims greatest_lengths() const {
        Dims dims = all[0].dims;
        for (const ByAxes& operand : all) {
            std::ranges::transform(dims, operand.dims, dims.begin(), std::ranges::max);
        }
        return dims;
    }
};

Tensor reshape(const Context& layer) {
    const ByAxes x(layer.operands(1)[0]);
    Dims dims =
        layer.options.type() == "output" ? Dims{-1} : layer.options.integers("shape", any_integer);
    if (layer.options.has("like")) {
        dims = ByAxes(layer.layer(layer.options.integer("like", 0, any_integer))).dims;
        dims.back() = -1;
    }
    for (size_t i = 0; i < dims.size(); ++i) {
        dims[i] = dims[i] == 0 ? x.dims[i] : dims[i];
    }
    std::ranges::replace(dims, -1, -x.tensor.shape.size() / shape_from(dims).size());
    return tabulate(layer, dims,
                    [&](const Place& place, Index flat) { return x.at(place[0], flat); });
}

Tensor transpose(const Context& layer) {
    const Dims order = layer.options.integers("order", not_negative);
    const ByAxes x(layer.operands(1)[0], std::ssize(order));
    const size_t first = x.dims.size() - order.size();
    Dims dims = x.dims;
    for (size_t i = 0; i < order.size(); ++i) {
        dims[first + i] = x.dims[first + order[i]];
    }
    return tabulate(layer, dims, [&](const Place& place, Index) {
        Place source = place;
        for (size_t i = 0; i < order.size(); ++i) {
            source[1 + first + order[i]] = place[1 + first + i];
        }
        return x(source);
    });
}

Tensor slice(const Context& layer) {
    const Aligned in(layer, 1);
    const Index length = in.all[0].dims[in.axis];
    const Index step = layer.options.integer("step", 1, any_integer);
    const auto bound = [&](std::string_view key, Index usual) {
        const Index given = layer.options.integer(key, usual, any_integer);
        return given < 0 ? given + length : given;
    };
    Dims taken;
    const Index end = bound("end", step > 0 ? length : -length - 1);
    for (Index i = bound("start", step > 0 ? 0 : -1); (end - i) * step > 0 && i < length;
         i += step) {
        taken.push_back(i);
    }
    return tabulate(layer, in.with_length(std::ssize(taken)), [&](const Place& place, Index) {
        return in.all[0].line(place, in.axis)[taken[place[in.axis + 1]]];
    });
}

Tensor concat(const Context& layer) {
    const Aligned in(layer, 1);
    Index total = 0;
    for (const ByAxes& part : in.all) {
        total += part.dims[in.axis];
    }
    return tabulate(layer, in.with_length(total), [&](Place place, Index) {
        const ByAxes* part = in.all.data();
        for (; place[in.axis + 1] >= part->dims[in.axis]; ++part) {
            place[in.axis + 1] -= part->dims[in.axis];
        }
        return (*part)(place);
    });
}

Tensor constant(const Context& layer) {
    Doubles values = layer.options.numbers("values", any_number);
    const Dims dims = layer.options.has("shape") ? layer.options.integers("shape", positive)
                                                 : Dims{std::ssize(values)};
    if (values.empty()) {
        const double* learned = layer.take(shape_from(dims).size());
        values.assign(learned, learned + shape_from(dims).size());
    }
    return tabulate(layer, dims,
                    [&](const Place&, Index flat) { return values[flat % values.size()]; });
}

Tensor coordinates(const Context& layer) {
    const Dims dims{layer.x.shape.height, layer.x.shape.width, 2};
    const bool normalizes = layer.options.integer("normalize", 1, not_negative) == 1;
    return tabulate(layer, dims, [&](const Place& place, Index) {
        const Index axis = 1 - place[3];
        return (static_cast<double>(place[axis + 1]) + layer.options.number("offset", 0.5)) /
               static_cast<double>(normalizes ? dims[axis] : 1);
    });
}

double arithmetic(const std::string& op, double a, double b, double c) {
    const std::map<std::string, double> results{
        {"copy", a},
        {"abs", std::abs(a)},
        {"sign", a == 0 ? 0 : a / std::abs(a)},
        {"floor", std::floor(a)},
        {"ceil", std::ceil(a)},
        {"round", std::rint(a)},
        {"sqrt", std::sqrt(a)},
        {"reciprocal", 1 / a},
        {"exp", std::exp(a)},
        {"log", std::log(a)},
        {"sin", std::sin(a)},
        {"cos", std::cos(a)},
        {"erf", std::erf(a)},
        {"softplus", std::log(1 + std::exp(a))},
        {"add", a + b},
        {"subtract", a - b},
        {"multiply", a * b},
        {"divide", a / b},
        {"power", std::pow(a, b)},
        {"minimum", std::min(a, b)},
        {"maximum", std::max(a, b)},
        {"modulo", std::fmod(std::fmod(a, b) + b, b)},
        {"equal", a == b},
        {"less", a < b},
        {"greater", a > b},
        {"logit", std::log(std::max(std::min(a, 1.0), b) / std::max(1 - std::max(a, 0.0), b))},
        {"where", a != 0 ? b : c},
        {"clamp", std::min(std::max(a, b), c)}};
    return results.at(op);
}

Tensor elementwise(const Context& layer) {
    Section& options = layer.options;
    const std::string op = options.word("op", "copy");
    const bool takes_two =
        std::string_view(
            "add subtract multiply divide power minimum maximum modulo equal less greater logit")
            .find(op == "log" ? "none" : op) != std::string_view::npos;
    const Aligned in(layer, (op == "where" ? 3
                             : takes_two   ? 2
                                           : 1) -
                                (options.has("value") ? 1 : 0));
    const Dims dims =
        options.has("shape") ? options.integers("shape", positive) : in.greatest_lengths();
    const double value = options.number("value", 0);
    Doubles x{0, op == "clamp" ? options.number("min", -1e30) : value,
              op == "clamp" ? options.number("max", 1e30) : value};
    const double scale = options.number("scale", 1);
    const double shift = options.number("shift", 0);
    return tabulate(layer, dims, [&](const Place& place, Index) {
        std::ranges::transform(in.all, x.begin(),
                               [&](const ByAxes& operand) { return operand(place); });
        return scale * arithmetic(op, x[0], x[1], x[2]) + shift;
    });
}

Tensor reduce(const Context& layer) {
    const Aligned in(layer, 1);
    const std::string op = layer.options.word("op", "sum");
    const Tensor kept = tabulate(layer, in.with_length(1), [&](const Place& place, Index) {
        const Doubles line = in.all[0].line(place, in.axis);
        const double sum = std::accumulate(line.begin(), line.end(), 0.0);
        return op == "max"   ? std::ranges::max(line)
               : op == "min" ? std::ranges::min(line)
                             : sum / static_cast<double>(op == "mean" ? line.size() : 1);
    });
    Dims dims = kept.dims;
    if (layer.options.integer("keep", 1, not_negative) == 0) {
        dims.erase(dims.begin() + in.axis);
    }
    const ByAxes values(kept);
    return tabulate(layer, dims,
                    [&](const Place& place, Index flat) { return values.at(place[0], flat); });
}

Tensor softmax_along_axis(const Context& layer) {
    const Aligned in(layer, 1);
    return tabulate(layer, in.all[0].dims, [&](const Place& place, Index) {
        double sum = 0;
        for (const double value : in.all[0].line(place, in.axis)) {
            sum += std::exp(value);
        }
        return std::exp(in.all[0](place)) / sum;
    });
}

Tensor matmul(const Context& layer) {
    const Aligned in(layer, 2, 2);
    const Index last = in.axis;
    const Index along_a = layer.options.flag("transpose_a") ? last - 1 : last;
    const Index along_b = layer.options.flag("transpose_b") ? last : last - 1;
    Dims dims = in.greatest_lengths();
    dims[last - 1] = in.all[0].dims[2 * last - 1 - along_a];
    dims[last] = in.all[1].dims[2 * last - 1 - along_b];
    return tabulate(layer, dims, [&](const Place& place, Index) {
        Place in_a = place;
        Place in_b = place;
        in_a[last + 1] = place[last];
        in_b[last] = place[last + 1];
        const Doubles row = in.all[0].line(in_a, along_a);
        const Doubles column = in.all[1].line(in_b, along_b);
        return layer.options.number("scale", 1) *
               std::inner_product(row.begin(), row.end(), column.begin(), 0.0);
    });
}

Tensor topk(const Context& layer) {
    const Aligned in(layer, 1);
    const double sign = layer.options.flag("smallest") ? 1 : -1;
    const bool gives_values = layer.options.word("output", "") == "values";
    return tabulate(
        layer, in.with_length(layer.options.integer("k", 1)), [&](const Place& place, Index) {
            const Doubles line = in.all[0].line(place, in.axis);
            Dims order(line.size());
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, {}, [&](Index i) { return sign * line[i]; });
            const Index chosen = order[place[in.axis + 1]];
            return gives_values ? line[chosen] : static_cast<double>(chosen);
        });
}

Tensor gather(const Context& layer) {
    const Aligned in(layer, 2);
    return tabulate(layer, in.with_length(in.all[1].dims[in.axis]), [&](const Place& place, Index) {
        const Doubles line = in.all[0].line(place, in.axis);
        const auto index = static_cast<Index>(in.all[1](place));
        return line[std::clamp<Index>(index < 0 ? index + std::ssize(line) : index, 0,
                                      std::ssize(line) - 1)];
    });
}

/// Each pixel counts by how near it is. `at` is a row and a column.
double between_pixels(const ByAxes& image, Place place, std::array<double, 2> at, bool is_nearest,
                      bool repeats_border) {
    const size_t first = image.dims.size() - 3;
    for (size_t i = 0; i < at.size(); ++i) {
        const auto last = static_cast<double>(image.dims[first + i] - 1);
        at[i] = repeats_border ? std::clamp(at[i], 0.0, last) : at[i];
        at[i] = is_nearest ? std::ceil(at[i] - 0.5 - 1e-9) : at[i];
    }
    const auto weight = [&](size_t i) {
        return std::max(1 - std::abs(at[i] - static_cast<double>(place[first + i + 1])), 0.0);
    };
    double sum = 0;
    for (Index& y = place[first + 1] = 0; y < image.dims[first]; ++y) {
        for (Index& x = place[first + 2] = 0; x < image.dims[first + 1]; ++x) {
            sum += weight(0) * weight(1) * image(place);
        }
    }
    return sum;
}

Tensor grid_sample(const Context& layer) {
    const Aligned in(layer, 2, 3);
    Section& options = layer.options;
    Dims dims = in.all[1].dims;
    dims.back() = in.all[0].dims.back();
    return tabulate(layer, dims, [&](const Place& place, Index) {
        const Doubles point = in.all[1].line(place, in.axis);
        const auto in_pixels = [&](Index i) {
            const auto length = static_cast<double>(in.all[0].dims[in.axis - 1 - i]);
            const double share = (point[i] + 1) / 2;
            return options.flag("align_corners") ? share * (length - 1) : share * length - 0.5;
        };
        return between_pixels(in.all[0], place, {in_pixels(1), in_pixels(0)},
                              options.word("mode", "") == "nearest",
                              options.word("padding", "") == "border");
    });
}

Tensor resize(const Context& layer) {
    Section& options = layer.options;
    const ByAxes image(layer.x);
    const Shape like = layer.layer(options.integer("like", -1, any_integer)).shape;
    const Index scale = options.integer("scale", 1);
    const Dims dims{options.integer("height", scale * like.height),
                    options.integer("width", scale * like.width), layer.x.shape.channels};
    const std::string rule = options.word("coordinates", "half_pixel");
    const bool is_nearest = options.word("mode", "") == "nearest";
    return tabulate(layer, dims, [&](const Place& place, Index) {
        const auto source = [&](Index axis) {
            const auto at = static_cast<double>(place[axis + 1]);
            const auto before = static_cast<double>(image.dims[axis]);
            const auto after = static_cast<double>(dims[axis]);
            if (rule == "asymmetric") {
                return is_nearest ? std::floor(at * before / after) : at * before / after;
            }
            return rule == "half_pixel" ? (at + 0.5) * before / after - 0.5
                                        : at * (before - 1) / (after - 1);
        };
        return between_pixels(image, place, {source(0), source(1)}, is_nearest, true);
    });
}

}  // namespace

std::optional<Tensor> run_general(const Context& layer) {
    static const std::map<std::string, Tensor (*)(const Context&)> kinds{
        {"reshape", reshape},
        {"output", reshape},
        {"transpose", transpose},
        {"slice", slice},
        {"concat", concat},
        {"constant", constant},
        {"coordinates", coordinates},
        {"elementwise", elementwise},
        {"reduce", reduce},
        {"matmul", matmul},
        {"topk", topk},
        {"gather", gather},
        {"grid_sample", grid_sample},
        {"resize", resize}};
    const std::string& type = layer.options.type();
    if (type == "softmax" && layer.options.has("axis")) {
        return softmax_along_axis(layer);
    }
    return kinds.contains(type) ? std::optional(kinds.at(type)(layer)) : std::nullopt;
}

}  // namespace dusknet::plain

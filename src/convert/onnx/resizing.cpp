// Resize and Upsample, which become [upsample], [resize], or a product for each axis.

#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/constant_operators.h"

namespace dusknet {
namespace {

using onnx::Integers;

struct ResizedAxis {
    Index before;
    Index after;
    double scale = 1;  // which is not their ratio if `after` was rounded down

    bool changes() const {
        return scale != 1;
    }

    double stretched() const {
        return scale * static_cast<double>(before);
    }
};

class Resizing {
public:
    explicit Resizing(const Operands& operands)
        : node_(operands.node),
          is_old_(operands.operator_set < 11),
          mode_(word("mode", "nearest")),
          places_(word("coordinate_transformation_mode", is_old_ ? "asymmetric" : "half_pixel")),
          rounding_(word("nearest_mode", is_old_ ? "floor" : "round_prefer_floor")) {
        if (node_.integer("antialias", 0) != 0 ||
            word("keep_aspect_ratio_policy", "stretch") != "stretch") {
            fail("antialias and keep_aspect_ratio_policy are not supported");
        }
        read_axes(operands);
    }

    const std::vector<ResizedAxis>& axes() const {
        return axes_;
    }

    bool changes_only_pixels() const {
        return axes_.size() == 4 && !axes_[0].changes() && !axes_[1].changes();
    }

    /// If each pixel becomes a square block: its side.
    std::optional<Index> repeats() const {
        constexpr Index most = 64;
        const Index factor = axes_[3].after / axes_[3].before;
        for (const ResizedAxis& axis : {axes_[2], axes_[3]}) {
            if (mode_ != "nearest" || factor > most || axis.after != factor * axis.before) {
                return std::nullopt;
            }
            const Integers places = nearest_places(axis);
            for (Index i = 0; i < axis.after; ++i) {
                if (places[i] != i / factor) {
                    return std::nullopt;
                }
            }
        }
        return factor;
    }

    /// The key of a bilinear [resize] that does the same, if one does.
    std::optional<std::string> coordinates_key() const {
        const auto is_exact = [](const ResizedAxis& axis) {
            return axis.after > 1 &&
                   std::abs(axis.stretched() / static_cast<double>(axis.after) - 1) < 1e-7;
        };
        const std::string own =
            places_.find("half_pixel") != std::string::npos && !places_.starts_with("tf")
                ? "half_pixel"
                : places_;
        const bool suits = mode_ == "linear" &&
                           std::ranges::all_of(axes_.begin() + 2, axes_.end(), is_exact) &&
                           (own == "half_pixel" || own == "asymmetric" || own == "align_corners");
        return suits ? std::optional("coordinates=" + own) : std::nullopt;
    }

    bool interpolates() const {
        return mode_ != "nearest";
    }

    Integers nearest_places(const ResizedAxis& axis) const {
        check_growth({axis.after});
        Integers places;
        for (Index i = 0; i < axis.after; ++i) {
            const double x = source_of(axis, i);
            double whole =
                rounding_ == "round_prefer_ceil" ? std::floor(x + 0.5) : std::ceil(x - 0.5);
            if (rounding_ == "floor" || rounding_ == "ceil") {
                whole = rounding_ == "floor" ? std::floor(x) : std::ceil(x);
            }
            places.push_back(std::clamp<Index>(std::llround(whole), 0, axis.before - 1));
        }
        return places;
    }

    /// The share of each value of the axis in each new one, as 1 x before x after.
    HostTensor shares(const ResizedAxis& axis) const {
        HostTensor matrix{{1, axis.before, axis.after}, {}};
        check_growth(matrix.lengths);
        matrix.values.resize(count_elements(matrix.lengths));
        const bool stays_inside = node_.integer("exclude_outside", 0) != 0;
        for (Index i = 0; i < axis.after; ++i) {
            const double x = source_of(axis, i);
            const Index below = std::llround(std::floor(x));
            const Range taps = stays_inside ? Range{std::max<Index>(below - 1, 0),
                                                    std::min(below + 3, axis.before)}
                                            : Range{below - 1, below + 3};
            double sum = 0;
            for (Index tap = taps.begin; tap < taps.end; ++tap) {
                sum += weight_at(static_cast<double>(tap) - x);
            }
            for (Index tap = taps.begin; tap < taps.end; ++tap) {
                matrix.values[std::clamp<Index>(tap, 0, axis.before - 1) * axis.after + i] +=
                    static_cast<float>(weight_at(static_cast<double>(tap) - x) / sum);
            }
        }
        return matrix;
    }

private:
    std::string word(std::string_view attribute, const char* fallback) const {
        return node_.attribute(attribute).text.empty() ? fallback : node_.attribute(attribute).text;
    }

    void read_axes(const Operands& operands) {
        const Integers lengths = operands.lengths_with_batch(0);
        for (const Index length : lengths) {
            axes_.push_back({length, length});
        }
        const bool has_sizes = operands.has(3) && !operands.constant(3).values.empty();
        const size_t input = has_sizes ? 3 : (is_old_ ? 1 : 2);
        const std::vector<float>& given = operands.has(input) ? operands.constant(input).values
                                                              : node_.attribute("scales").numbers;
        const Integers& listed = node_.attribute("axes").integers;
        if (given.size() != (listed.empty() ? lengths : listed).size()) {
            fail("it has {} scales or sizes, which does not suit its axes", given.size());
        }
        for (Index i = 0; i < std::ssize(given); ++i) {
            ResizedAxis& axis =
                axes_[listed.empty() ? i : checked_axis(listed[i], std::ssize(lengths))];
            const auto before = static_cast<float>(axis.before);
            const float after = has_sizes ? given[i] : given[i] * before;
            if (!(after >= 1 && after <= largest_count) || axis.before == 0) {
                fail("it would give an axis a length of {}", after);
            }
            axis.after = static_cast<Index>(after);
            axis.scale = has_sizes ? double{after} / before : given[i];
        }
    }

    /// Where a new value lies among the old ones.
    double source_of(const ResizedAxis& axis, Index place) const {
        const auto x = static_cast<double>(place);
        const auto before = static_cast<double>(axis.before);
        const auto after = static_cast<double>(axis.after);
        const double centred = (x + 0.5) / axis.scale - 0.5;
        if (places_ == "half_pixel" || places_ == "pytorch_half_pixel") {
            return axis.after == 1 && places_ != "half_pixel" ? 0 : centred;
        }
        if (places_ == "half_pixel_symmetric") {
            return centred + before / 2 * (1 - after / axis.stretched());
        }
        if (places_ == "align_corners") {
            return axis.after == 1 ? 0 : x * (before - 1) / (after - 1);
        }
        if (places_ != "asymmetric" && places_ != "tf_half_pixel_for_nn") {
            fail("its coordinates, {}, are not supported", excerpt(places_));
        }
        return places_ == "asymmetric" ? x / axis.scale : centred + 0.5;
    }

    /// The cubic one is Keys's.
    double weight_at(double offset) const {
        const double d = std::abs(offset);
        if (mode_ != "cubic") {
            return std::max(1 - d, 0.0);
        }
        const double a = node_.number("cubic_coeff_a", -0.75F);
        return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
    }

    const onnx::Node& node_;
    bool is_old_;
    std::string mode_;
    std::string places_;
    std::string rounding_;
    std::vector<ResizedAxis> axes_;
};

GraphValue resize_axis(const Operands& operands, const Resizing& resizing, const GraphValue& x,
                       Index axis) {
    const ResizedAxis& resized = resizing.axes()[axis];
    if (!resizing.interpolates()) {
        return operands.apply("Gather", {x, GraphValue::list(resizing.nearest_places(resized))},
                              {{"axis", {axis}}});
    }
    Integers swapped = plain_order(x.rank());
    std::swap(swapped[axis], swapped.back());
    const GraphValue rows = transposed(operands.draft, x, swapped);
    Integers lengths = rows.lengths();
    lengths.back() = resized.after;
    const GraphValue product =
        operands.apply("MatMul", {rows, GraphValue::of(resizing.shares(resized))});
    return transposed(operands.draft, reshaped(product, lengths), swapped);
}

}  // namespace

GraphValues import_resize(const Operands& operands) {
    Draft& draft = operands.draft;
    const Resizing resizing(operands);
    GraphValue x = operands.any(0);
    if (resizing.changes_only_pixels() && x.lengths()[0] == 1) {
        if (const std::optional<Index> factor = resizing.repeats()) {
            return {as_image(draft, draft.upsampling(image_layer(operands, 0), *factor))};
        }
        if (const std::optional<std::string> key = resizing.coordinates_key()) {
            const Index height = resizing.axes()[2].after;
            const Index width = resizing.axes()[3].after;
            const Index layer =
                add_general(draft, "resize", {layer_with_axes(draft, x, {0, 2, 3, 1})},
                            {height, width, x.lengths()[1]},
                            {fmt::format("height={}", height), fmt::format("width={}", width),
                             "mode=bilinear", *key});
            return {as_image(draft, layer)};
        }
    }
    for (Index axis = 0; axis < x.rank(); ++axis) {
        x = resizing.axes()[axis].changes() ? resize_axis(operands, resizing, x, axis) : x;
    }
    return {x};
}

}  // namespace dusknet

// Both filters are separable. The bilinear one first takes a weighted sum of whole source lines for
// each line of the target, which is most of the work and runs along memory. That sum is then
// resized. Lines are rows, or columns if the image is stored on its side.

#include <array>
#include <cmath>
#include <span>

#include "compute/cpu/simd/levels.h"
#include "image/decoded.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// One side of the image, and the side of the target that it becomes.
struct FilterAxis {
    PixelInterval extent;
    Index full;  // the side's length before any reduction
    Index source_stride;
    Index resized;
    Index margin;
    Index target;
    Index target_stride;
};

FilterAxis vertical_axis(const Image& image, const Placement& place, const Shape& target) {
    return {
        image.rows, image.full_shape.height, image.view.row_stride,         place.resized.height,
        place.top,  target.height,           target.width * target.channels};
}

FilterAxis horizontal_axis(const Image& image, const Placement& place, const Shape& target) {
    return {image.columns, image.full_shape.width, image.view.pixel_stride, place.resized.width,
            place.left,    target.width,           target.channels};
}

enum class FilterCurve { triangle, cubic };

/// The weight of a pixel at a distance from 0 to 1, in radii. The cubic is Keys's, with a = -1/2.
double filter_weight(FilterCurve curve, double distance) {
    if (curve == FilterCurve::triangle) {
        return 1 - distance;
    }
    const double x = 2 * distance;
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}

/// In source pixels, of which `scale` make a target pixel. A reduced image has already been blurred
/// by averaging blocks, so its triangle is narrowed until the two variances add up to the usual
/// one. A triangle's is radius^2 / 6, and a block's is (1 - 1 / reduction^2) / 12.
double triangle_radius(const FilterAxis& axis, double scale) {
    const double kept = (axis.extent.end - axis.extent.begin) / static_cast<double>(axis.full);
    return std::sqrt(std::max(scale * scale - (1 - kept * kept) / 2, 1.0));
}

/// The weights of the source pixels that make each target pixel along an axis.
class FilterTaps {
public:
    struct Tap {
        Index target_offset;
        Range pixels;
        Index first_weight;
    };

    void compute(const FilterAxis& axis, FilterCurve curve) {
        curve_ = curve;
        taps_.clear();
        weights_.clear();
        const double scale =
            (axis.extent.end - axis.extent.begin) / static_cast<double>(axis.resized);
        const double radius = curve == FilterCurve::triangle ? triangle_radius(axis, scale)
                                                             : 2 * std::max(scale, 1.0);
        const Index margin = axis.margin;
        const Index end = std::min(axis.target, margin + axis.resized);
        for (Index at = std::max<Index>(margin, 0); at < end; ++at) {
            const double centre =
                axis.extent.begin + (static_cast<double>(at - margin) + 0.5) * scale;
            add(at * axis.target_stride, centre, radius, axis.extent);
        }
    }

    const std::vector<Tap>& taps() const {
        return taps_;
    }

    float weight(const Tap& tap, Index pixel) const {
        return weights_[tap.first_weight + pixel - tap.pixels.begin];
    }

    /// The source pixels that any tap reads.
    Range pixels() const {
        return {taps_.front().pixels.begin, taps_.back().pixels.end};
    }

private:
    /// A curve that reaches `radius` to each side of `centre`, and sums to one.
    void add(Index target_offset, double centre, double radius, const PixelInterval& extent) {
        const Range pixels{
            static_cast<Index>(std::max(centre - radius + 0.5, extent.begin)),
            static_cast<Index>(std::min(centre + radius + 0.5, std::ceil(extent.end)))};
        const Index first_weight = std::ssize(weights_);
        double total = 0;
        for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel) {
            const auto left = static_cast<double>(pixel);
            const double inside = std::min(left + 1, extent.end) - std::max(left, extent.begin);
            const double weight =
                inside * filter_weight(curve_, std::abs(left + 0.5 - centre) / radius);
            weights_.push_back(static_cast<float>(weight));
            total += weight;
        }
        for (float& weight : std::span(weights_).subspan(first_weight)) {
            weight = static_cast<float>(weight / total);
        }
        taps_.push_back({target_offset, pixels, first_weight});
    }

    FilterCurve curve_ = FilterCurve::triangle;
    std::vector<Tap> taps_;
    std::vector<float> weights_;
};

/// `step` counts bytes.
template <class Level>
void add_weighted(const std::uint8_t* __restrict from, Index step, Index count, float weight,
                  float* __restrict sums) {
    if (step == sizeof(Level)) {  // apart, so that the compiler vectorizes it
        const Index done =
            sizeof(Level) == 1 ? cpu::add_weighted_bytes(from, count, weight, sums) : 0;
        for (Index i = done; i < count; ++i) {
            sums[i] += weight * level_at<Level>(from + i * sizeof(Level));
        }
        return;
    }
    for (Index i = 0; i < count; ++i) {
        sums[i] += weight * level_at<Level>(from + i * step);
    }
}

/// A weighted sum of source lines. It keeps the order that their bytes have in memory.
template <class Level>
class LineSum {
public:
    /// For the given pixels of each line, which are `pixel_stride` apart in `image`.
    void prepare(const ImageView& image, Index pixel_stride, Range pixels) {
        constexpr Index level_bytes = sizeof(Level);
        const Index channels = image.shape.channels;
        const bool backwards = pixel_stride < 0;
        const bool is_dense =
            image.channel_stride == level_bytes && std::abs(pixel_stride) == channels * level_bytes;
        lowest_pixel_ = backwards ? pixels.end - 1 : pixels.begin;
        start_ = image.origin + lowest_pixel_ * pixel_stride;
        runs_ = is_dense ? 1 : channels;
        run_length_ = pixels.size() * channels / runs_;
        run_stride_ = image.channel_stride;
        byte_step_ = is_dense ? level_bytes : std::abs(pixel_stride);
        pixel_step_ = (is_dense ? channels : 1) * (backwards ? -1 : 1);
        channel_step_ = is_dense ? 1 : run_length_;
    }

    void clear() {
        sums_.assign(runs_ * run_length_ + 1, 0);
    }

    void add(Index line_offset, float weight) {
        for (Index run = 0; run < runs_; ++run) {
            add_weighted<Level>(start_ + line_offset + run * run_stride_, byte_step_, run_length_,
                                weight, &sums_[run * run_length_]);
        }
    }

    float at(Index pixel, Index channel) const {
        return sums_[(pixel - lowest_pixel_) * pixel_step_ + channel * channel_step_];
    }

    /// Null unless its channels lie side by side. One more value than it has may be read there.
    const float* packed(Index pixel) const {
        return channel_step_ == 1 ? &sums_[(pixel - lowest_pixel_) * pixel_step_] : nullptr;
    }

private:
    // A line is one run of bytes if its pixels are packed, and otherwise a run for each channel.
    const std::uint8_t* start_ = nullptr;
    Index runs_ = 0;
    Index run_length_ = 0;
    Index run_stride_ = 0;
    Index byte_step_ = 0;

    std::vector<float> sums_;
    Index lowest_pixel_ = 0;
    Index pixel_step_ = 0;
    Index channel_step_ = 0;
};

/// Writes a pixel of `target_channels`, from level(channel) of one with `channels`.
template <class Level>
void convert_pixel(const Level& level, Index channels, Index target_channels, float* pixel) {
    if (channels == 1) {
        std::fill_n(pixel, target_channels, level(0));
    } else if (target_channels == 1) {
        *pixel = grey_of(level(0), level(1), level(2));
    } else {
        for (Index c = 0; c < target_channels; ++c) {
            pixel[c] = level(c);
        }
    }
}

template <class Level>
float level_of_sum(float sum) {
    if constexpr (std::is_same_v<Level, float>) {
        return sum;
    }
    return std::min(std::max(sum / 255, 0.0F), 1.0F);  // rounding may pass either end
}

template <class Level>
float weighted_sum(const LineSum<Level>& line, const FilterTaps& filter, const FilterTaps::Tap& tap,
                   Index channel) {
    float sum = 0;
    for (Index pixel = tap.pixels.begin; pixel < tap.pixels.end; ++pixel) {
        sum += filter.weight(tap, pixel) * line.at(pixel, channel);
    }
    return sum;
}

/// A pixel's three channels, in one short vector.
using RgbLevels [[gnu::vector_size(4 * sizeof(float))]] = float;

template <class Level>
RgbLevels weighted_sum(const LineSum<Level>& line, const FilterTaps& filter,
                       const FilterTaps::Tap& tap) {
    RgbLevels sums{};
    for (Index pixel = tap.pixels.begin; pixel < tap.pixels.end; ++pixel) {
        RgbLevels levels;
        std::memcpy(&levels, line.packed(pixel), sizeof levels);
        sums += filter.weight(tap, pixel) * levels;
    }
    return sums;
}

RgbLevels clamped(RgbLevels levels, float most) {
    const RgbLevels positive = levels > 0 ? levels : RgbLevels{};
    return positive < most ? positive : RgbLevels{} + most;
}

/// The usual case of resize_line().
template <class Level>
void resize_rgb_line(const LineSum<Level>& line, const FilterTaps& filter,
                     float* __restrict target) {
    for (const FilterTaps::Tap& tap : filter.taps()) {
        const RgbLevels sums = weighted_sum(line, filter, tap);
        const RgbLevels levels = std::is_same_v<Level, float> ? sums : clamped(sums / 255, 1);
        std::memcpy(target + tap.target_offset, &levels, 3 * sizeof(float));
    }
}

/// Resizes a line from `channels` to `target_channels`, and to levels from 0 to 1.
template <class Level>
void resize_line(const LineSum<Level>& line, const FilterTaps& filter, Index channels,
                 Index target_channels, float* target) {
    if (channels == 3 && target_channels == 3 && line.packed(filter.pixels().begin) != nullptr) {
        resize_rgb_line(line, filter, target);
        return;
    }
    for (const FilterTaps::Tap& tap : filter.taps()) {
        const auto level = [&](Index channel) {
            return level_of_sum<Level>(weighted_sum(line, filter, tap, channel));
        };
        convert_pixel(level, channels, target_channels, target + tap.target_offset);
    }
}

std::uint8_t nearest_byte(float level) {
    return static_cast<std::uint8_t>(std::clamp(level + 0.5F, 0.0F, 255.0F));
}

/// Resizes some rows of an image, each by itself, to [row][tap][channel].
void resize_rows(const ImageView& image, Range rows, const FilterTaps& filter, std::uint8_t* to) {
    const Index channels = image.shape.channels;
    thread_local LineSum<std::uint8_t> line;
    line.prepare(image, image.pixel_stride, filter.pixels());
    for (Index y = rows.begin; y < rows.end; ++y) {
        line.clear();
        line.add(y * image.row_stride, 1);
        if (channels == 3 && line.packed(filter.pixels().begin) != nullptr) {
            for (const FilterTaps::Tap& tap : filter.taps()) {
                using Whole [[gnu::vector_size(4 * sizeof(int))]] = int;
                const Whole levels = __builtin_convertvector(
                    clamped(weighted_sum(line, filter, tap) + 0.5F, 255), Whole);
                for (int c = 0; c < 3; ++c) {
                    *to++ = static_cast<std::uint8_t>(levels[c]);
                }
            }
            continue;
        }
        for (const FilterTaps::Tap& tap : filter.taps()) {
            for (Index c = 0; c < channels; ++c) {
                *to++ = nearest_byte(weighted_sum(line, filter, tap, c));
            }
        }
    }
}

template <class Level>
void resize_by_lines(const Image& image, const Placement& place, const Shape& target,
                     FilterCurve curve, float* input) {
    const ImageView& view = image.view;
    FilterAxis between = vertical_axis(image, place, target);
    FilterAxis along = horizontal_axis(image, place, target);
    if (std::abs(between.source_stride) < std::abs(along.source_stride)) {
        std::swap(between, along);
    }

    // Kept between calls, since a training step allocates nothing.
    thread_local FilterTaps between_lines;
    thread_local FilterTaps along_lines;
    thread_local LineSum<Level> sum;
    between_lines.compute(between, curve);
    along_lines.compute(along, curve);
    sum.prepare(view, along.source_stride, along_lines.pixels());

    for (const FilterTaps::Tap& tap : between_lines.taps()) {
        sum.clear();
        for (Index line = tap.pixels.begin; line < tap.pixels.end; ++line) {
            sum.add(line * between.source_stride, between_lines.weight(tap, line));
        }
        resize_line(sum, along_lines, view.shape.channels, target.channels,
                    input + tap.target_offset);
    }
}

}  // namespace

void resize_antialiased(const Image& image, const Placement& place, const Shape& target,
                        float* input) {
    const auto resize = image.view.is_deep ? resize_by_lines<float> : resize_by_lines<std::uint8_t>;
    resize(image, place, target, FilterCurve::triangle, input);
}

void resize_bicubic(const Image& image, const Placement& place, const Shape& target, float* input) {
    if (image.view.is_deep) {
        resize_by_lines<float>(image, place, target, FilterCurve::cubic, input);
        return;
    }
    thread_local FilterTaps down;
    thread_local FilterTaps across;
    thread_local std::vector<std::uint8_t> narrow;  // the image after the first pass
    thread_local std::vector<float> sums;
    down.compute(vertical_axis(image, place, target), FilterCurve::cubic);
    across.compute(horizontal_axis(image, place, target), FilterCurve::cubic);

    const Index channels = image.view.shape.channels;
    const Index row_size = std::ssize(across.taps()) * channels;
    const Range rows = down.pixels();
    narrow.resize(rows.size() * row_size);
    resize_rows(image.view, rows, across, narrow.data());

    for (const FilterTaps::Tap& row : down.taps()) {
        sums.assign(row_size, 0);
        for (Index y = row.pixels.begin; y < row.pixels.end; ++y) {
            add_weighted<std::uint8_t>(&narrow[(y - rows.begin) * row_size], 1, row_size,
                                       down.weight(row, y), sums.data());
        }
        const float* pixel = sums.data();
        const auto level = [&](Index channel) {
            return static_cast<float>(nearest_byte(pixel[channel])) / 255;
        };
        for (const FilterTaps::Tap& column : across.taps()) {
            convert_pixel(level, channels, target.channels,
                          input + row.target_offset + column.target_offset);
            pixel += channels;
        }
    }
}

}  // namespace dusknet

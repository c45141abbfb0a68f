#include "compute/ops/interpolation.h"

#include <cmath>

#include "compute/launch/blocks.h"

namespace dusknet {
namespace {

/// The two pixels around a point along one axis. One that is beyond the image has no weight, and
/// the place of one within it.
struct PixelPair {
    std::array<int, 2> places;
    std::array<float, 2> weights;
    std::array<float, 2> slopes;  // of the weights, by the point's coordinate

    DUSKNET_PORTABLE static PixelPair around(float coordinate, Interpolation::Axis axis,
                                             Index length, const Interpolation& how) {
        const auto last = static_cast<float>(length - 1);
        const float least = how.repeats_border ? 0 : -2;
        const float most = last - least;
        const float given = axis.scale * coordinate + axis.shift;
        const float kept = given >= most ? most : given > least ? given : least;
        const float before = how.is_nearest ? std::rint(kept) : std::floor(kept);
        const float part = how.is_nearest ? 0 : kept - before;
        const float slope = how.is_nearest || given <= least || given >= most ? 0 : axis.scale;
        const bool has_first = before >= 0 && before <= last;
        const bool has_second = before >= -1 && before < last;
        const auto first = static_cast<int>(before);
        return {{has_first ? first : 0, has_second ? first + 1 : 0},
                {has_first ? 1 - part : 0, has_second ? part : 0},
                {has_first ? -slope : 0, has_second ? slope : 0}};
    }
};

/// The four pixels around a point, row by row.
struct PixelSquare {
    PixelPair x;
    PixelPair y;
    std::array<Index, 4> offsets;

    DUSKNET_PORTABLE float weight(int corner) const {
        return y.weights[corner / 2] * x.weights[corner % 2];
    }
};

struct PointFinder {
    Interpolation how;
    const float* points;
    PixelGrid grid{how.result};

    /// `point` is counted through all images.
    DUSKNET_PORTABLE PixelSquare around(Index point) const {
        const auto [image, row, column] = grid.place_of(point);
        const bool is_given = points != nullptr;
        const PixelPair x = PixelPair::around(
            is_given ? points[2 * point] : static_cast<float>(column), how.x, how.image.width, how);
        const PixelPair y =
            PixelPair::around(is_given ? points[2 * point + 1] : static_cast<float>(row), how.y,
                              how.image.height, how);
        const auto at = [&, sample = image](int down, int across) {
            return offset_of(how.image, {sample, y.places[down], x.places[across]});
        };
        return {x, y, {at(0, 0), at(0, 1), at(1, 0), at(1, 1)}};
    }
};

struct InterpolatePoint {
    PointFinder finder;
    const float* x;
    float* y;

    DUSKNET_PORTABLE void operator()(Index point, Range channels) const {
        const PixelSquare square = finder.around(point);
        const auto term = [&](int corner, Index channel) {
            return square.weight(corner) * x[square.offsets[corner] + channel];
        };
        float* out = y + point * finder.how.image.channels;
        for (Index c = channels.begin; c < channels.end; ++c) {
            out[c] = term(0, c) + term(1, c) + term(2, c) + term(3, c);
        }
    }
};

struct SpreadOverImage {
    PointFinder finder;
    const float* dy;
    float* dx;

    DUSKNET_PORTABLE void operator()(Index image, Range channels) const {
        const Shape& result = finder.how.result;
        for (Index point = image * result.pixels(); point < (image + 1) * result.pixels();
             ++point) {
            const PixelSquare square = finder.around(point);
            DUSKNET_UNROLL_ON_GPU
            for (int corner = 0; corner < 4; ++corner) {
                const float weight = square.weight(corner);
                for (Index c = channels.begin; c < channels.end; ++c) {
                    dx[square.offsets[corner] + c] += weight * dy[point * result.channels + c];
                }
            }
        }
    }
};

struct MovePoint {
    PointFinder finder;
    const float* x;
    const float* dy;
    float* of_points;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index point, Range /*column*/) const {
        const PixelSquare square = finder.around(point);
        const Index channels = finder.how.image.channels;
        std::array<float, 4> dots{};
        for (Index c = 0; c < channels; ++c) {
            DUSKNET_UNROLL_ON_GPU
            for (int corner = 0; corner < 4; ++corner) {
                dots[corner] += x[square.offsets[corner] + c] * dy[point * channels + c];
            }
        }
        float across = 0;
        float down = 0;
        DUSKNET_UNROLL_ON_GPU
        for (int corner = 0; corner < 4; ++corner) {
            across += dots[corner] * square.y.weights[corner / 2] * square.x.slopes[corner % 2];
            down += dots[corner] * square.y.slopes[corner / 2] * square.x.weights[corner % 2];
        }
        add_or_set(of_points[2 * point], across, accumulate);
        add_or_set(of_points[2 * point + 1], down, accumulate);
    }
};

constexpr Index corners_of_square = 4;

}  // namespace

void interpolate(const Interpolation& how, Index images, Span x, Span points, Span y) {
    for_each_row_part(x.device(), images * how.result.pixels(), how.image.channels,
                      corners_of_square,
                      InterpolatePoint{{how, points.read()}, x.read(), y.overwrite()});
}

void add_image_gradient(const Interpolation& how, Index images, Span dy, Span points, Span dx) {
    for_each_row_part(dy.device(), images, how.image.channels,
                      corners_of_square * how.result.pixels(),
                      SpreadOverImage{{how, points.read()}, dy.read(), dx.modify()});
}

void find_point_gradient(const Interpolation& how, Index images, Span x, Span points, Span dy,
                         const GradientTarget& of_points) {
    for_each_row_part(
        x.device(), images * how.result.pixels(), 1, corners_of_square * how.image.channels,
        MovePoint{
            {how, points.read()}, x.read(), dy.read(), of_points.open(), of_points.accumulate});
}

}  // namespace dusknet

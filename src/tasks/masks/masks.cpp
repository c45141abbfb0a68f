// An object's mask is where the sum of the prototypes, times its cell's coefficients, is positive.

#include <cmath>

#include "image/warp.h"
#include "tasks/detect/detect.h"
#include "tasks/masks/object_mask.h"

namespace dusknet {
namespace {

/// How an object's pixels along one side of the image lie over the prototypes' cells.
struct MaskAxis {
    Range pixels;  // whose middles lie within the box
    Range cells;   // that those are interpolated from
    float origin;  // the place of pixel 0, counted from the middle of the first of `cells`
    float step;

    MaskAxis(float low, float high, Index side, Index grid, float grid_origin, float grid_step)
        : origin(grid_origin), step(grid_step) {
        const auto pixel_from = [&](float fraction) {
            return static_cast<Index>(
                std::ceil(std::clamp(fraction, 0.0F, 1.0F) * static_cast<float>(side) - 0.5F));
        };
        const auto tap = [&](Index pixel) {
            return BilinearTap::at(place_of(pixel), static_cast<int>(grid), 1, ImageEdge::sharp);
        };
        pixels = {pixel_from(low), std::max(pixel_from(low), pixel_from(high))};
        cells = {tap(pixels.begin).first, tap(std::max(pixels.end - 1, pixels.begin)).second + 1};
        origin -= static_cast<float>(cells.begin);
    }

    float place_of(Index pixel) const {
        return origin + step * static_cast<float>(pixel);
    }

    Index first_pixel_past(float place) const {
        return std::clamp(static_cast<Index>(std::floor((place - origin) / step)) + 1, pixels.begin,
                          pixels.end);
    }
};

std::vector<float> weigh_prototypes(const float* prototypes, const Shape& grid,
                                    const float* coefficients, Range rows, Range columns) {
    std::vector<float> logits;
    logits.reserve(rows.size() * columns.size());
    for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = columns.begin; x < columns.end; ++x) {
            const float* own = prototypes + offset_of(grid, {0, y, x});
            float sum = 0;
#pragma omp simd reduction(+ : sum)
            for (Index i = 0; i < grid.channels; ++i) {
                sum += own[i] * coefficients[i];
            }
            logits.push_back(sum);
        }
    }
    return logits;
}

/// The logits are linear between two cells, so a row's runs end where they cross zero. The time
/// then goes by the cells across the box, and not by its pixels.
Silhouette where_positive(const std::vector<float>& logits, const MaskAxis& down,
                          const MaskAxis& across) {
    const Index width = across.cells.size();
    Silhouette pixels;
    for (Index y = down.pixels.begin; y < down.pixels.end; ++y) {
        const BilinearTap row = BilinearTap::at(
            down.place_of(y), static_cast<int>(down.cells.size()), width, ImageEdge::sharp);
        const auto logit = [&](Index x) {
            return blend(logits[row.first + x], logits[row.second + x], row.fraction);
        };
        Index begin = across.pixels.begin;
        float left = logit(0);
        for (Index x = 1; x < width; ++x) {
            const float right = logit(x);
            if ((left > 0) != (right > 0)) {
                const float share = std::fmin(std::fmax(left / (left - right), 0.0F), 1.0F);
                const Index edge = across.first_pixel_past(static_cast<float>(x - 1) + share);
                if (left > 0) {
                    pixels.add(y, {begin, edge});
                }
                begin = edge;
            }
            left = right;
        }
        if (left > 0) {
            pixels.add(y, {begin, across.pixels.end});
        }
    }
    return pixels;
}

/// Finds objects, and gives each a mask.
class OutlineObjects final : public DetectObjects {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "masks";
    }

    void add_figure(const DecodedCell& cell, Detection& found) const override {
        const Architecture& network = cell.network;
        const Shape& grid = network.with_companions(network.objectives).back()->shape;
        const Transform cells = cell.to_image.pixel_sources(grid, cell.image);
        const Box& box = found.box;
        const MaskAxis down(box.top(), box.bottom(), cell.image.height, grid.height, cells.origin.y,
                            cells.down.y);
        const MaskAxis across(box.left(), box.right(), cell.image.width, grid.width, cells.origin.x,
                              cells.across.x);
        const std::vector<float> logits =
            weigh_prototypes(cell.outputs.back(), grid, cell.figure, down.cells, across.cells);
        found.figure = std::make_shared<ObjectMask>(where_positive(logits, down, across));
    }
};

}  // namespace

const Task& masks_task() {
    static const OutlineObjects task;
    return task;
}

}  // namespace dusknet

// The loss of a [detect]'s masks, after Bolya et al., "YOLACT" (2019). A cell's mask is the sum of
// the prototypes times its coefficients. Its loss is the mean binary cross-entropy over the
// prototypes' pixels in and just around the true box.

#include "compute/formulas/activation.h"
#include "image/warp.h"
#include "layers/losses/detector_losses.h"
#include "layers/losses/figure_losses.h"

namespace dusknet {
namespace {

/// An object's mask, as the prototypes' pixels see it.
class TrueMask {
public:
    DUSKNET_PORTABLE TrueMask(const CellsAndObjects& scene, Index sample, Index object,
                              const PixelGrid& grid)
        : box_(scene.objects(sample)[object].box),
          cells_(scene.figure_of(sample, object)),
          width_(static_cast<float>(grid.width())),
          height_(static_cast<float>(grid.height())),
          left(pixel_from(box_.left() * width_ - 1, width_)),
          top(pixel_from(box_.top() * height_ - 1, height_)),
          right(pixel_from(box_.right() * width_ + 1, width_)),
          bottom(pixel_from(box_.bottom() * height_ + 1, height_)) {}

    DUSKNET_PORTABLE float share_of_pixel() const {
        return 1 / static_cast<float>(std::max((right - left) * (bottom - top), 1));
    }

    DUSKNET_PORTABLE float at(int y, int x) const {
        const auto tap = [](int pixel, float pixels, float begin, float length, int stride) {
            const float share = ((static_cast<float>(pixel) + 0.5F) / pixels - begin) / length;
            return BilinearTap::at(share * MaskTarget::side - 0.5F, MaskTarget::side, stride,
                                   ImageEdge::sharp);
        };
        return sample_level(cells_, tap(y, height_, box_.top(), box_.height, MaskTarget::side),
                            tap(x, width_, box_.left(), box_.width, 1), 0);
    }

private:
    /// The first whose middle is at or past the place.
    DUSKNET_PORTABLE static int pixel_from(float place, float pixels) {
        return static_cast<int>(std::min(std::max(std::ceil(place - 0.5F), 0.0F), pixels));
    }

    Box box_;
    const float* cells_;
    float width_;
    float height_;

public:
    int left;
    int top;
    int right;
    int bottom;
};

struct Prototypes {
    LossTensor tensor;
    PixelGrid grid;
    int count;

    DUSKNET_PORTABLE Index offset(Index sample, int y, int x) const {
        return ((sample * grid.height() + y) * grid.width() + x) * count;
    }

    DUSKNET_PORTABLE float logit(Index offset, const float* coefficients) const {
        float sum = 0;
        for (int i = 0; i < count; ++i) {
            sum += tensor.values[offset + i] * coefficients[i];
        }
        return sum;
    }
};

struct MeasureCoefficients {
    Prototypes prototypes;
    float* sums;  // [sample][cell][prototype]

    DUSKNET_PORTABLE float operator()(const FigurePass& pass, const AssignedCell& cell,
                                      const LossTensor& numbers) const {
        const TrueMask truth(pass.scene, cell.sample, cell.object, prototypes.grid);
        const int count = prototypes.count;
        const float* coefficients = numbers.values + cell.row * count;
        float* slopes = sums + (cell.sample * pass.scene.head.cells + cell.cell) * count;
        for (int i = 0; i < count; ++i) {
            slopes[i] = 0;
        }
        float loss = 0;
        for (int y = truth.top; y < truth.bottom; ++y) {
            for (int x = truth.left; x < truth.right; ++x) {
                const Index offset = prototypes.offset(cell.sample, y, x);
                const float logit = prototypes.logit(offset, coefficients);
                const float wanted = truth.at(y, x);
                const float error = logistic_of(logit) - wanted;
                loss += softplus_of(logit) - logit * wanted;
                for (int i = 0; i < count; ++i) {
                    slopes[i] += error * prototypes.tensor.values[offset + i];
                }
            }
        }
        for (int i = 0; i < count; ++i) {
            numbers.set_slope(cell.row * count + i,
                              cell.factor * truth.share_of_pixel() * slopes[i]);
        }
        return loss * truth.share_of_pixel();
    }
};

/// Each pixel gathers its gradient from the cells of the objects around it, so the sums repeat.
struct FindPrototypeSlopes {
    FigurePass pass;
    Prototypes prototypes;
    const float* cells;  // [sample][object][rank]
    Index cells_for_object;
    Index most_objects;

    DUSKNET_PORTABLE void operator()(Index row, Index /*column*/) const {
        const auto [sample, y, x] = prototypes.grid.place_of(row);
        const Index offset = row * prototypes.count;
        for (int i = 0; i < prototypes.count; ++i) {
            prototypes.tensor.set_slope(offset + i, 0);
        }
        const Index objects = std::min(pass.scene.objects(sample).size(), Index{most_objects});
        for (Index object = 0; object < objects; ++object) {
            if (is_near(pass.scene.objects(sample)[object].box, y, x)) {
                add_slopes(sample, object, y, x);
            }
        }
    }

    /// It spares making most of the TrueMasks.
    DUSKNET_PORTABLE bool is_near(const Box& box, int y, int x) const {
        const auto is_within = [](int pixel, int pixels, float middle, float length) {
            const auto side = static_cast<float>(pixels);
            return std::abs(static_cast<float>(pixel) - middle * side) < length * side / 2 + 2;
        };
        return is_within(y, prototypes.grid.height(), box.y, box.height) &&
               is_within(x, prototypes.grid.width(), box.x, box.width);
    }

    DUSKNET_PORTABLE void add_slopes(Index sample, Index object, int y, int x) const {
        const TrueMask truth(pass.scene, sample, object, prototypes.grid);
        if (y < truth.top || y >= truth.bottom || x < truth.left || x >= truth.right) {
            return;
        }
        const Index offset = prototypes.offset(sample, y, x);
        const float wanted = truth.at(y, x);
        for (Index rank = 0; rank < cells_for_object; ++rank) {
            const auto cell = static_cast<Index>(
                cells[(sample * most_objects + object) * cells_for_object + rank]);
            if (cell < 0) {
                continue;
            }
            const float* coefficients = pass.scene.figure_in(sample, cell);
            const float slope = pass.gradient_weight * truth.share_of_pixel() *
                                pass.scale_at(sample * pass.scene.head.cells + cell) *
                                (logistic_of(prototypes.logit(offset, coefficients)) - wanted);
            for (int i = 0; i < prototypes.count; ++i) {
                prototypes.tensor.gradient[offset + i] += slope * coefficients[i];
            }
        }
    }
};

class PrototypeLoss final : public FigureLoss {
public:
    explicit PrototypeLoss(const Shape& prototypes) : shape_(prototypes) {}

    void measure(const FigureOperands& operands) const override {
        const Prototypes prototypes{LossTensor::of(operands.sources.back()), PixelGrid(shape_),
                                    static_cast<int>(shape_.channels)};
        operands.measure_each_level(MeasureCoefficients{prototypes, operands.workspace.modify()});
        if (prototypes.tensor.gradient != nullptr) {
            for_each_cell(
                operands.workspace.device(), operands.pass.batch * shape_.pixels(), 1,
                FindPrototypeSlopes{operands.pass, prototypes, operands.assignment.cells.read(),
                                    operands.cells_for_object, operands.most_objects});
        }
    }

private:
    Shape shape_;
};

}  // namespace

std::shared_ptr<FigureLoss> make_prototype_loss(Section& options, const Shape& prototypes) {
    auto loss = std::make_shared<PrototypeLoss>(prototypes);
    loss->name = "mask";
    loss->weight = options.real("mask_weight", 12, at_least_zero);
    return loss;
}

}  // namespace dusknet

// The loss of a [detect]'s angles: the Gaussian distance of the turned boxes, in which the upright
// box counts as a constant. A square's Gaussian has no angle, so a term for the angle is added.

#include "layers/losses/detector_losses.h"
#include "layers/losses/dual.h"
#include "layers/losses/figure_losses.h"

namespace dusknet {
namespace {

struct MeasureAngles {
    static constexpr float direct_weight = 0.25F;

    DUSKNET_PORTABLE float operator()(const FigurePass& pass, const AssignedCell& cell,
                                      const LossTensor& numbers) const {
        const AnchorFreeHead& head = pass.scene.head;
        const Turned<float> truth = pass.scene.turned_object(cell.sample, cell.object);
        const float* own = numbers.values + cell.row * head.figure_channels;
        Dual loss{0};
        for (int varied = 0; varied < head.figure_channels; ++varied) {
            const auto number = [&](int i) {
                return Dual{own[i], i == varied ? 1.0F : 0};
            };
            const Turned<Dual> box =
                turn_box(head, pass.scene.cell(cell.sample, cell.cell), cell.x, cell.y, number);
            const Dual direct = head.turns_about_cells()
                                    ? cosine((box.angle + -truth.angle) * 4.0F) * -1.0F + 1.0F
                                    : squared_error(number, truth);
            loss = gaussian_distance(box, truth) + direct * direct_weight;
            numbers.set_slope(cell.row * head.figure_channels + varied, cell.factor * loss.slope);
        }
        return loss.value;
    }

    /// From the numbers that turn_within() would take to the true box.
    template <class Numbers>
    DUSKNET_PORTABLE static Dual squared_error(const Numbers& number, const Turned<float>& truth) {
        const float length = std::log(truth.width / truth.height);
        const auto error = [&](int i, float wanted) {
            return (number(i) + -wanted) * (number(i) + -wanted);
        };
        return error(0, length * cosine(2 * truth.angle)) +
               error(1, length * sine(2 * truth.angle)) + error(2, cosine(4 * truth.angle)) +
               error(3, sine(4 * truth.angle));
    }
};

class AngleLoss final : public FigureLoss {
public:
    void measure(const FigureOperands& operands) const override {
        operands.measure_each_level(MeasureAngles{});
    }
};

}  // namespace

std::shared_ptr<FigureLoss> make_angle_loss(Section& options) {
    auto loss = std::make_shared<AngleLoss>();
    loss->name = "angle";
    loss->weight = options.real("angle_weight", 8, at_least_zero);
    return loss;
}

}  // namespace dusknet

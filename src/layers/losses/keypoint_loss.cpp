// The loss of a [detect]'s keypoints, after Maji et al., "YOLO-Pose" (2022). A labelled point adds
// 1 - OKS. That is flat far from the truth, so a share of the distance itself is added too. Each
// point's score learns by binary cross-entropy whether it is labelled.

#include "compute/formulas/activation.h"
#include "layers/losses/detector_losses.h"
#include "layers/losses/figure_losses.h"

namespace dusknet {
namespace {

struct MeasureKeypoints {
    static constexpr float distance_weight = 0.25F;
    static constexpr float score_weight = 0.1F;

    /// A kernel takes them by value, since a step may not copy anything to the device.
    std::array<float, AnchorFreeHead::most_keypoints> sigmas;

    DUSKNET_PORTABLE float operator()(const FigurePass& pass, const AssignedCell& cell,
                                      const LossTensor& numbers) const {
        const CellsAndObjects& scene = pass.scene;
        const KeypointTarget truth{scene.figure_of(cell.sample, cell.object)};
        const Index points = scene.head.figure_channels / 3;
        float labelled = 0;
        for (Index i = 0; i < points; ++i) {
            labelled += truth.is_labelled(i) ? 1 : 0;
        }
        // An object that nobody has given points says nothing of which can be seen.
        const float of_score = labelled > 0 ? score_weight / static_cast<float>(points) : 0;
        const float area = std::max(truth.area() * scene.width * scene.height, 1.0F);
        const float* found = scene.figure_in(cell.sample, cell.cell);
        float loss = 0;
        for (Index i = 0; i < points; ++i) {
            const Index at = 3 * (cell.row * points + i);
            const float wanted = truth.is_labelled(i) ? 1 : 0;
            const float of_place = wanted / std::max(labelled, 1.0F);
            const float x = found[3 * i] - truth.place(i).x * scene.width;
            const float y = found[3 * i + 1] - truth.place(i).y * scene.height;
            const float spread = 8 * area * sigmas[i] * sigmas[i];
            const float error = (x * x + y * y) / spread;
            const float oks = std::exp(-error);
            const float distance = std::sqrt(error + 1e-4F);
            const float logit = numbers.values[at + 2];
            loss += of_place * (1 - oks + distance_weight * distance) +
                    of_score * (softplus_of(logit) - logit * wanted);
            const float slope = cell.factor * of_place * AnchorFreeHead::keypoint_reach *
                                (2 * oks + distance_weight / distance) / spread;
            numbers.set_slope(at, slope * x * cell.width);
            numbers.set_slope(at + 1, slope * y * cell.height);
            numbers.set_slope(at + 2, cell.factor * of_score * (logistic_of(logit) - wanted));
        }
        return loss;
    }
};

class KeypointLoss final : public FigureLoss {
public:
    explicit KeypointLoss(const std::vector<double>& sigmas) {
        std::copy(sigmas.begin(), sigmas.end(), measure_.sigmas.begin());
    }

    void measure(const FigureOperands& operands) const override {
        operands.measure_each_level(measure_);
    }

private:
    MeasureKeypoints measure_{};
};

}  // namespace

std::shared_ptr<FigureLoss> make_keypoint_loss(Section& options,
                                               const std::vector<double>& sigmas) {
    auto loss = std::make_shared<KeypointLoss>(sigmas);
    loss->name = "keypoint";
    loss->weight = options.real("keypoint_weight", 12, at_least_zero);
    return loss;
}

}  // namespace dusknet

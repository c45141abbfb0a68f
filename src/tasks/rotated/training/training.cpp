#include "spec/figure_targets.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/figure_training.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/rotated/turned_figure.h"

namespace dusknet {
namespace {

class TurnedCoder final : public FigureCoder {
public:
    /// An outline gives the smallest turned box around it. A box that was not turned is itself.
    SharedFigure figure_of(const Annotation& object, const Shape& /*image*/) const override {
        std::vector<Vertex> points;
        for (const auto& polygons : {object.polygons, object.pixels.outlines()}) {
            for (const Polygon& polygon : polygons) {
                points.insert(points.end(), polygon.begin(), polygon.end());
            }
        }
        return std::make_shared<TurnedFigure>(
            TurnedBox::around(points.empty() ? corners_of(object) : points));
    }

    /// A turned box cannot be cut, so it stays whole as long as its centre is shown.
    bool store(const Figure& figure, const ImageOnInput& placed, Box& box,
               float* target) const override {
        const Transform to_pixels = Transform::to_pixels_of(placed.input);
        const TurnedFigure moved = dynamic_cast<const TurnedFigure&>(figure).moved_by(
            placed.from_pixels().then(to_pixels));
        const std::vector<double> corners = label_row_of(moved.corners(), placed.input);
        for (const size_t corner : {0, 1, 3}) {
            for (const size_t axis : {0, 1}) {
                *target++ = static_cast<float>(corners[2 * corner + axis] -
                                               (corner > 0 ? corners[axis] : 0));
            }
        }
        box = moved.hull_in(placed.input);
        return moved.box().height >= 0.5 && placed.shows({box.x, box.y});
    }

    SharedFigure stored(const float* target, const Box& /*box*/,
                        const Shape& picture) const override {
        return std::make_shared<TurnedFigure>(
            TurnedFigure({{0.5, 0.5}, 1, 1, 0})
                .moved_by(TurnedTarget{target}.transform().then(Transform::to_pixels_of(picture))));
    }
};

class RotatedTraining final : public FigureTraining {
public:
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override {
        std::vector<Adaptation> chosen = FigureTraining::adapt(setup);
        std::vector<double> directions;  // the same for each side of a box
        for (Index i = 0; i < setup.samples.size(); ++i) {
            for (const SharedFigure& figure : labels_of(setup.samples).figures_of(i)) {
                directions.push_back(4 * dynamic_cast<const TurnedFigure&>(*figure).box().angle);
            }
        }
        if (setup.model.options().adapts && agreement_of_directions(directions) < 0.6) {
            chosen.push_back({"since the objects lie at all angles", {{"angle", "180"}}});
        }
        return chosen;
    }

protected:
    ObjectParts parts() const override {
        return ObjectParts::outlines;
    }

    std::shared_ptr<const FigureCoder> make_coder(const KeypointSet& /*points*/,
                                                  const TargetSpec& /*targets*/,
                                                  const std::string& /*path*/) const override {
        return std::make_shared<TurnedCoder>();
    }

    FigureScoring scoring() const override {
        return {"turned boxes",
                {"rotated_map50", "rotated mAP50"},
                {"rotated_map", "rotated mAP50-95"}};
    }

    /// Stretching would make parallelograms of the boxes.
    void grow(NewBranch& branch) const override {
        branch.add_to_levels("angles", 4);
        branch.set_in_net("resize", "letterbox");
    }
};

}  // namespace

const TaskTraining& rotated_training() {
    static const RotatedTraining training;
    return training;
}

}  // namespace dusknet

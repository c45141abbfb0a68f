#include "spec/figure_targets.h"
#include "tasks/detect/training/figure_training.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/masks/object_mask.h"

namespace dusknet {
namespace {

class MaskCoder final : public FigureCoder {
public:
    SharedFigure figure_of(const Annotation& object, const Shape& image) const override {
        return std::make_shared<ObjectMask>(silhouette_of(object, image));
    }

    /// A turn, or a cut through the object, leaves its box too large. The first sampling shows by
    /// how much.
    bool store(const Figure& figure, const ImageOnInput& placed, Box& box,
               float* target) const override {
        const Box covered = sample(*figure.mask(), placed, box, target);
        if (covered.width > 0 && std::min(covered.width, covered.height) < 0.95F) {
            box = Transform::onto(box)(covered);
            return sample(*figure.mask(), placed, box, target).width > 0;
        }
        return covered.width > 0;
    }

    SharedFigure stored(const float* target, const Box& box, const Shape& picture) const override {
        Silhouette cells;
        for (Index i = 0; i < MaskTarget::floats; ++i) {
            const Index x = i % MaskTarget::side;
            cells.add(i / MaskTarget::side, {x, target[i] > 0 ? x + 1 : x});
        }
        const auto [left, top, width, height] = in_pixels(box, picture);
        return std::make_shared<ObjectMask>(
            cells.scaled({width / MaskTarget::side, height / MaskTarget::side}, {left, top}));
    }

private:
    /// Returns the part of the box that the object covers.
    static Box sample(const Silhouette& pixels, const ImageOnInput& placed, const Box& box,
                      float* target) {
        constexpr Shape grid{1, MaskTarget::side, MaskTarget::side};
        const Transform sources = Transform{{0.5F, 0.5F}}
                                      .then(Transform::to_pixels_of(grid).inverse())
                                      .then(Transform::onto(box))
                                      .then(placed.from_pixels().inverse());
        PixelArea covered{{grid.height, 0}, {grid.width, 0}};
        for (Index y = 0; y < grid.height; ++y) {
            for (Index x = 0; x < grid.width; ++x) {
                const Point place = sources(Point{static_cast<float>(x), static_cast<float>(y)});
                const bool is_covered =
                    std::min(place.x, place.y) >= 0 &&
                    pixels.contains(static_cast<Index>(place.y), static_cast<Index>(place.x));
                *target++ = is_covered ? 1 : 0;
                if (is_covered) {
                    covered = {
                        {std::min(covered.rows.begin, y), y + 1},
                        {std::min(covered.columns.begin, x), std::max(covered.columns.end, x + 1)}};
                }
            }
        }
        return covered.box_in(grid);
    }
};

class MasksTraining final : public FigureTraining {
public:
    void export_outputs(onnx::Graph& graph, const Architecture& network,
                        const onnx::Values& outputs) const override {
        FigureTraining::export_outputs(graph, network, outputs);
        const Layer& prototypes = *network.with_companions(network.objectives).back();
        graph.add_output("prototypes", outputs[prototypes.index],
                         onnx::lengths_of(prototypes.shape));
    }

protected:
    ObjectParts parts() const override {
        return ObjectParts::outlines;
    }

    std::shared_ptr<const FigureCoder> make_coder(const KeypointSet& /*points*/,
                                                  const TargetSpec& /*targets*/,
                                                  const std::string& /*path*/) const override {
        return std::make_shared<MaskCoder>();
    }

    FigureScoring scoring() const override {
        return {"masks", {"mask_map50", "mask mAP50"}, {"mask_map", "mask mAP50-95"}};
    }

    /// The prototypes are twice as fine as the finest level, and take their detail from the
    /// backbone.
    void grow(NewBranch& branch) const override {
        constexpr Index prototypes = 16;
        constexpr Index width = 32;
        branch.add_to_levels("masks", prototypes);
        branch.route_to_finest_level();
        branch.add_hidden(2 * width, 1);
        branch.add_hidden(width, 3);
        const Index coarse = branch.add("upsample", {{"stride", "2"}});
        if (const std::optional<Index> detail = branch.finer_layer()) {
            branch.add("route", {{"layers", std::to_string(*detail)}});
            branch.add_hidden(width, 1);
            branch.add("shortcut", {{"from", std::to_string(coarse)}});
        }
        branch.add_hidden(width, 3);
        branch.list_in_head("prototypes", {branch.add_last("prototypes", prototypes, 1, 1)});
    }
};

}  // namespace

const TaskTraining& masks_training() {
    static const MasksTraining training;
    return training;
}

}  // namespace dusknet

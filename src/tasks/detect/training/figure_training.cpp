#include "tasks/detect/training/figure_training.h"

#include <cmath>

#include "spec/figure_targets.h"
#include "tasks/detect/training/adapting.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {

DataSet FigureTraining::load(const DataRequest& request) const {
    DataRequest with_parts = request;
    with_parts.parts = parts();
    DataSet data = DetectTraining::load(with_parts);
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr) {
            const BoxLabels& labels = labels_of(*samples);
            samples->targets = labels.with_figures(
                make_coder(labels.keypoints, request.spec.targets, request.path));
        }
    }
    return data;
}

std::optional<Cfg> FigureTraining::take_over(const Model& model) const {
    const Architecture& network = model.architecture();
    if (network.layers.back()->type != "detect" || network.data.targets.figure_floats > 0) {
        return std::nullopt;
    }
    NewBranch branch(model);
    grow(branch);
    return branch.finish();
}

/// A new branch has more to learn than a pretrained head, and a figure has finer detail than a box.
std::vector<Adaptation> FigureTraining::adapt(const AdaptingSetup& setup) const {
    std::vector<Adaptation> chosen = adapt_detector(setup, {.least_side = 416, .most_epochs = 70});
    const bool keeps_layers = !chosen.empty() && chosen[0].keys[0].first == "learn_classes";
    if (keeps_layers && setup.model.data_spec().targets.figure_floats !=
                            setup.trained.data_spec().targets.figure_floats) {
        fail(
            "the old classes cannot be kept while a branch is added or resized, since the data has "
            "nothing to teach it for them");
    }
    return chosen;
}

/// Each object is a diamond in its box, with its keypoints along the diagonal.
std::shared_ptr<const Targets> FigureTraining::random_targets(const TargetSpec& spec, Random random,
                                                              Index sample) const {
    constexpr Shape image{3, 64, 64};
    const Index points =
        parts() == ObjectParts::keypoints ? KeypointTarget::points_in(spec.figure_floats) : 0;
    BoxLabels labels = *DetectTraining::random_targets(spec, random, sample)->as<BoxLabels>();
    AnnotatedImage& annotated = labels.annotated.emplace_back();
    annotated.stated_size = image;
    for (const LabelledBox& one : labels.of(0)) {
        const Box box = Transform::to_pixels_of(image)(one.box);
        Annotation object{one.number, box.left(), box.top(), box.right(), box.bottom()};
        object.polygons = {
            {{box.x, box.top()}, {box.right(), box.y}, {box.x, box.bottom()}, {box.left(), box.y}}};
        for (Index i = 0; i < points; ++i) {
            const double share = static_cast<double>(i) / static_cast<double>(points);
            object.keypoints.push_back(
                {{box.left() + share * box.width, box.top() + share * box.height}, true});
        }
        annotated.objects.push_back(std::move(object));
    }
    return labels.with_figures(make_coder({.count = points}, spec, ""));
}

double agreement_of_directions(const std::vector<double>& directions) {
    const double x = sum_of(directions, [](double angle) { return std::cos(angle); });
    const double y = sum_of(directions, [](double angle) { return std::sin(angle); });
    return directions.empty() ? 1 : std::hypot(x, y) / static_cast<double>(directions.size());
}

}  // namespace dusknet

#include <fmt/format.h>

#include <cmath>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "compute/formulas/anchor_free_head.h"
#include "spec/figure_targets.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/figure_training.h"
#include "tasks/keypoints/pose.h"

namespace dusknet {
namespace {

class PoseCoder final : public FigureCoder {
public:
    explicit PoseCoder(KeypointSet set) : set_(std::move(set)) {
        Skeleton skeleton = Skeleton::usual(set_.count);
        skeleton.bones = set_.skeleton.bones.empty() ? skeleton.bones : set_.skeleton.bones;
        skeleton_ = std::make_shared<Skeleton>(std::move(skeleton));
    }

    SharedFigure figure_of(const Annotation& object, const Shape& /*image*/) const override {
        constexpr double usual_share_of_box = 0.53;  // that one of COCO's people covers
        std::vector<Keypoint> points(set_.count);
        for (size_t i = 0; const LabelledPoint& point : object.keypoints) {
            if (point.is_given &&
                !(std::abs(point.place.x) + std::abs(point.place.y) < largest_count)) {
                fail("keypoint {} needs an x and a y, in the units of its box", i + 1);
            }
            if (point.is_given) {
                points[i] = {static_cast<float>(point.place.x), static_cast<float>(point.place.y),
                             1};
            }
            ++i;
        }
        const auto pose = std::make_shared<Pose>(std::move(points), skeleton_);
        pose->box =
            box_between(static_cast<float>(object.left), static_cast<float>(object.top),
                        static_cast<float>(object.right), static_cast<float>(object.bottom));
        pose->area =
            object.area > 0 ? object.area : usual_share_of_box * pose->box.width * pose->box.height;
        return pose;
    }

    bool store(const Figure& figure, const ImageOnInput& placed, Box& /*box*/,
               float* target) const override {
        const auto& pose = dynamic_cast<const Pose&>(figure);
        const Transform transform = placed.from_pixels();
        const bool swaps = transform.determinant() < 0;
        *target++ = static_cast<float>(pose.area * std::abs(transform.determinant()));
        for (Index i = 0; i < set_.count; ++i) {
            const Keypoint& point = pose.points[swaps ? set_.mirrored[i] : i];
            const Point place = transform(Point{point.x, point.y});
            const bool counts = is_seen(point) && placed.shows(place);
            *target++ = counts ? place.x : 0;
            *target++ = counts ? place.y : 0;
            *target++ = counts ? 1 : 0;
        }
        return true;
    }

    SharedFigure stored(const float* target, const Box& /*box*/,
                        const Shape& picture) const override {
        const auto point_at = [&, all = KeypointTarget{target}](Index i) {
            const Point place = Transform::to_pixels_of(picture)(all.place(i));
            return Keypoint{place.x, place.y, all.is_labelled(i) ? 1.0F : 0};
        };
        return std::make_shared<Pose>(transformed(indices_below(set_.count), point_at), skeleton_);
    }

    bool can_mirror() const override {
        return !set_.mirrored.empty();
    }

    bool is_blank(const Figure& figure) const override {
        return std::ranges::none_of(figure.keypoints(), is_seen);
    }

private:
    KeypointSet set_;
    std::shared_ptr<const Skeleton> skeleton_;
};

/// From each object's first point to its last.
std::vector<double> directions_of_poses(const Samples& samples) {
    std::vector<double> directions;
    for (Index i = 0; i < samples.size(); ++i) {
        for (const SharedFigure& figure : labels_of(samples).figures_of(i)) {
            const Keypoint first = figure->keypoints().front();
            const Keypoint last = figure->keypoints().back();
            if (is_seen(first) && is_seen(last)) {
                directions.push_back(std::atan2(last.y - first.y, last.x - first.x));
            }
        }
    }
    return directions;
}

class KeypointsTraining final : public FigureTraining {
public:
    bool fit_layers(const DataSet& data, const Architecture& network, Cfg& cfg) const override {
        const KeypointSet& points = labels_of(*data.train).keypoints;
        const Layer& head = *network.objectives.back();
        Section& section = cfg.layers[head.index];
        const bool is_resized = std::ssize(head.box_coder->skeleton->sigmas) != points.count;
        for (const Index layer :
             is_resized ? head.box_coder->figure_layers : std::vector<Index>{}) {
            const Layer* sized = network.layer_that_sizes(layer);
            if (sized == nullptr) {
                fail("{} cannot be fitted to {}", cfg.path, count_of(points.count, "keypoint"));
            }
            cfg.layers[sized->index].set(std::string(sized->size_key),
                                         std::to_string(3 * points.count), cfg.path);
        }
        const auto set_list = [&](const std::string& key, const auto& values) {
            if (!values.empty()) {
                section.set(key,
                            join(transformed(values,
                                             [](auto one) {
                                                 return fmt::format("{:g}",
                                                                    static_cast<double>(one));
                                             }),
                                 ","),
                            cfg.path);
            } else if (is_resized) {
                section.remove(key);
            }
        };
        set_list("skeleton", points.skeleton.bones);
        set_list("sigmas", points.skeleton.sigmas);
        if (!points.names.empty()) {
            section.set("keypoint_names", join(points.names, ","), cfg.path);
        } else if (is_resized) {
            section.remove("keypoint_names");
        }
        return is_resized;
    }

    std::vector<std::string> remarks(const Model& model, const DataSet& data) const override {
        const KeypointSet& points = labels_of(*data.train).keypoints;
        std::vector<std::string> said{
            fmt::format("Each object has {}{}{}", count_of(points.count, "keypoint"),
                        points.names.empty() ? "" : ": ", join(points.names, ", "))};
        if (model.data_spec().augmentation.flip && points.mirrored.empty()) {
            said.emplace_back(
                "No photo is mirrored, since neither flip_idx nor their names tell which keypoints "
                "would swap");
        }
        return said;
    }

    /// Mirroring alone turns a level line round, so it is the lines that are compared.
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override {
        std::vector<Adaptation> chosen = FigureTraining::adapt(setup);
        const std::vector<double> directions = directions_of_poses(setup.samples);
        const auto doubled = [](double angle) {
            return 2 * angle;
        };
        if (setup.model.options().adapts && agreement_of_directions(directions) < 0.3 &&
            agreement_of_directions(transformed(directions, doubled)) < 0.5) {
            chosen.push_back({"since the objects point all ways", {{"angle", "180"}}});
        }
        return chosen;
    }

protected:
    ObjectParts parts() const override {
        return ObjectParts::keypoints;
    }

    std::shared_ptr<const FigureCoder> make_coder(const KeypointSet& points,
                                                  const TargetSpec& targets,
                                                  const std::string& path) const override {
        const Index own = KeypointTarget::points_in(targets.figure_floats);
        if (points.count > AnchorFreeHead::most_keypoints) {
            fail("{} has {} keypoints on an object, but the limit is {}", path, points.count,
                 AnchorFreeHead::most_keypoints);
        }
        if (!targets.fits_data && points.count != own) {
            fail("{} has {} on each object, but the network has {}; to train it on those, add {}",
                 path, count_of(points.count, "keypoint"), own, spell_flag("fit"));
        }
        return std::make_shared<PoseCoder>(points);
    }

    FigureScoring scoring() const override {
        return {"keypoints",
                {"keypoint_map50", "keypoint mAP50"},
                {"keypoint_map", "keypoint mAP50-95"},
                20};
    }

    /// Fitting then sizes it for the data's points.
    void grow(NewBranch& branch) const override {
        branch.add_to_levels("keypoints", 3);
    }
};

}  // namespace

const TaskTraining& keypoints_training() {
    static const KeypointsTraining training;
    return training;
}

}  // namespace dusknet

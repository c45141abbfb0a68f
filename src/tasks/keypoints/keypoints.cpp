#include "tasks/detect/detect.h"
#include "tasks/keypoints/pose.h"

namespace dusknet {
namespace {

/// Finds objects, and the same list of points on each.
class FindPoses final : public DetectObjects {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "keypoints";
    }

    void add_figure(const DecodedCell& cell, Detection& found) const override {
        const auto& skeleton = cell.network.objectives.back()->box_coder->skeleton;
        const Transform to_pixels = cell.between_pixels();
        std::vector<Keypoint> points;
        for (const float* own = cell.figure; points.size() < skeleton->sigmas.size(); own += 3) {
            const Point place = to_pixels(Point{own[0], own[1]});
            points.push_back({place.x, place.y, own[2]});
        }
        found.figure = std::make_shared<Pose>(std::move(points), skeleton);
    }
};

}  // namespace

const Task& keypoints_task() {
    static const FindPoses task;
    return task;
}

}  // namespace dusknet

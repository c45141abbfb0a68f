#include "api/figures.h"

#include "base/lists.h"

namespace dusknet {

GivenFigures::GivenFigures(const ImageResult& outcome) {
    const auto keep = [&](std::vector<dusknet_point> points) {
        return points.empty() ? nullptr : points_.emplace_back(std::move(points)).data();
    };
    for (const Detection& found : outcome.result->detections()) {
        if (!found.figure) {
            return;
        }
        dusknet_figure& given = figures_.emplace_back();
        given.width = static_cast<int>(outcome.image.width);
        given.height = static_cast<int>(outcome.image.height);
        if (const Silhouette* mask = found.figure->mask()) {
            std::vector<dusknet_stripe>& stripes =
                stripes_.emplace_back(transformed(mask->runs(), [](auto run) {
                    return dusknet_stripe{run.y, run.begin, run.end};
                }));
            given.stripe_count = stripes.size();
            stripes.reserve(1);  // so that an empty mask is not null
            given.stripes = stripes.data();
        }
        given.keypoint_count = found.figure->keypoints().size();
        given.keypoints = keep(transformed(found.figure->keypoints(), [](const Keypoint& point) {
            return dusknet_point{point.x, point.y, point.score};
        }));
        given.corners = keep(transformed(found.figure->corners(), [](Vertex corner) {
            return dusknet_point{static_cast<float>(corner.x), static_cast<float>(corner.y), 1};
        }));
    }
}

}  // namespace dusknet

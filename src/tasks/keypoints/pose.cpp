#include "tasks/keypoints/pose.h"

#include <cmath>

#include "base/lists.h"
#include "base/text.h"

namespace dusknet {

/// If the label gives no points, each distance is from a box three times as wide and high as its.
double Pose::overlap(const Figure& truth, bool /*is_crowd*/) const {
    const auto& label = dynamic_cast<const Pose&>(truth);
    const bool is_blank = std::ranges::none_of(label.points, is_seen);
    const auto beyond = [](float place, float middle, float side) {
        return std::max(std::abs(place - middle) - 1.5 * side, 0.0);
    };
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < points.size(); ++i) {
        const Keypoint& wanted = label.points[i];
        if (is_blank || is_seen(wanted)) {
            const double x = is_blank ? beyond(points[i].x, label.box.x, label.box.width)
                                      : points[i].x - wanted.x;
            const double y = is_blank ? beyond(points[i].y, label.box.y, label.box.height)
                                      : points[i].y - wanted.y;
            sum += std::exp(-(x * x + y * y) / (8 * std::pow(skeleton->sigmas[i], 2) * label.area));
            ++count;
        }
    }
    return sum / count;
}

SharedFigure Pose::scaled(Vertex scale, Vertex shift) const {
    const auto move = [&](const Keypoint& point) {
        return Keypoint{static_cast<float>(point.x * scale.x + shift.x),
                        static_cast<float>(point.y * scale.y + shift.y), point.score};
    };
    return std::make_shared<Pose>(transformed(points, move), skeleton);
}

SharedFigure Pose::joined_with(const Figure& other) const {
    const auto surer = [&](Index i) {
        return std::ranges::max(points[i], other.keypoints()[i], {}, &Keypoint::score);
    };
    return std::make_shared<Pose>(transformed(indices_below(std::ssize(points)), surer), skeleton);
}

std::string Pose::summary() const {
    return count_of(std::ranges::count_if(points, is_seen), "keypoint");
}

void Pose::add_to(Json& detection) const {
    detection.set("keypoints", transformed(points, [](const Keypoint& point) {
                      return Json::array({point.x, point.y, point.score});
                  }));
}

/// Each point has a colour of its own.
void Pose::draw(Canvas& canvas, Colour colour, double thickness) const {
    const auto join = [&](const Keypoint& from, const Keypoint& to, double width, Colour paint) {
        if (is_seen(from) && is_seen(to)) {
            canvas.line({from.x, from.y}, {to.x, to.y}, width, paint);
        }
    };
    const std::vector<Index>& bones = skeleton->bones;
    for (size_t i = 0; i < bones.size(); i += 2) {
        join(points[bones[i]], points[bones[i + 1]], thickness, colour);
    }
    for (Index i = 0; const Keypoint& point : points) {
        join(point, point, 4 * thickness, {0, 0, 0});
        join(point, point, 3 * thickness, colour_of(++i));
    }
}

std::vector<double> Pose::label_row(const Box& around, const Shape& image) const {
    std::vector<double> row{around.x, around.y, around.width, around.height};
    for (const Keypoint& point : points) {
        const std::vector<double> place = label_row_of({{point.x, point.y}}, image);
        const bool is_given =
            is_seen(point) && std::ranges::min(place) >= 0 && std::ranges::max(place) <= 1;
        row.insert(row.end(),
                   {is_given ? place[0] : 0, is_given ? place[1] : 0, is_given ? 2.0 : 0});
    }
    return row;
}

}  // namespace dusknet

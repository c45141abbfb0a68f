#include "tasks/detect/training/formats/keypoint_rows.h"

#include <cmath>

#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

constexpr size_t box_numbers = 4;

/// Every third number after the box, if the row is as long as such points would make it.
std::vector<double> visibilities_in(std::span<const double> numbers) {
    std::vector<double> thirds;
    for (size_t i = box_numbers + 2; i < numbers.size() && numbers.size() % 3 == 1; i += 3) {
        thirds.push_back(numbers[i]);
    }
    return thirds;
}

/// Whether each is 0 for absent, 1 for hidden or 2 for visible.
bool are_visibility_flags(const std::vector<double>& values) {
    return !values.empty() &&
           std::ranges::all_of(values, [](double one) { return one == 0 || one == 1 || one == 2; });
}

double distance_between(Vertex a, Vertex b) {
    return std::hypot(a.x - b.x, a.y - b.y);
}

/// Its sign tells on which side of a line a point lies.
double side(Vertex from, Vertex to, Vertex point) {
    return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

/// For each corner of the numbers as a polygon: positive if it points outwards, and negative if
/// inwards. An odd last number is left out.
std::vector<double> corner_bends(std::span<const double> numbers) {
    const size_t count = numbers.size() / 2;
    const auto corner = [&](size_t i) {
        return Vertex{numbers[2 * (i % count)], numbers[2 * (i % count) + 1]};
    };
    double area = 0;
    for (size_t i = 0; i < count; ++i) {
        area += side({0, 0}, corner(i), corner(i + 1));
    }
    std::vector<double> bends(count);
    for (size_t i = 0; i < count; ++i) {
        bends[i] = area * side(corner(i + count - 1), corner(i), corner(i + 1));
    }
    return bends;
}

bool lines_cross(Vertex a, Vertex b, Vertex c, Vertex d) {
    return side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
}

/// A row read as a box and keypoints. As a polygon, its first corners are `centre` and `size`.
struct PoseRow {
    Vertex centre;
    Vertex size;
    bool has_flags;
    std::vector<Vertex> points;  // without absent ones, which are written as 0 or -1

    explicit PoseRow(std::span<const double> numbers)
        : centre{numbers[0], numbers[1]},
          size{numbers[2], numbers[3]},
          has_flags(are_visibility_flags(visibilities_in(numbers))) {
        for (size_t i = box_numbers; i + 1 < numbers.size(); i += has_flags ? 3 : 2) {
            if (numbers[i] > 0 || numbers[i + 1] > 0) {
                points.push_back({numbers[i], numbers[i + 1]});
            }
        }
    }

    /// Whether the box is about within the image, and most points about within the box.
    bool is_possible() const {
        const auto fits = [](double middle, double side) {
            return side > 0 && middle - side / 2 > -0.05 && middle + side / 2 < 1.05;
        };
        const Index inside = std::ranges::count_if(points, [&](Vertex point) {
            return std::abs(point.x - centre.x) < 0.65 * size.x &&
                   std::abs(point.y - centre.y) < 0.65 * size.y;
        });
        return fits(centre.x, size.x) && fits(centre.y, size.y) &&
               4 * inside >= 3 * std::ssize(points) && !is_turned_box();
    }

    bool is_likely() const {
        return has_flags || size_is_far_from_points() || points_fill_box() ||
               size_tangles_outline();
    }

private:
    /// Four corners whose diagonals halve each other.
    bool is_turned_box() const {
        return points.size() == 2 &&
               distance_between({centre.x + points[0].x, centre.y + points[0].y},
                                {size.x + points[1].x, size.y + points[1].y}) < 0.003;
    }

    bool size_is_far_from_points() const {
        return std::ranges::all_of(points, [&](Vertex point) {
            return distance_between(centre, size) > 2 * distance_between(centre, point);
        });
    }

    bool points_fill_box() const {
        const Annotation bounds = box_around(points);
        return bounds.right - bounds.left > 0.7 * size.x &&
               bounds.bottom - bounds.top > 0.7 * size.y;
    }

    bool size_tangles_outline() const {
        for (size_t i = 0; i < points.size(); ++i) {
            const Vertex next = i + 1 < points.size() ? points[i + 1] : centre;
            if (lines_cross(centre, size, points[i], next) ||
                lines_cross(size, points[0], points[i], next)) {
                return true;
            }
        }
        return false;
    }
};

}  // namespace

bool has_visibilities(std::span<const double> numbers) {
    const std::vector<double> thirds = visibilities_in(numbers);
    if (numbers.size() % 2 == 0) {
        return are_visibility_flags(thirds) && std::ranges::count(thirds, 2.0) > 0;
    }
    // A model's own labels have confidences for visibilities, but also one after a polygon.
    const auto is_outward = [](double bend) {
        return bend > -1e-9;
    };
    const bool is_outline = thirds.size() > 1 && !are_visibility_flags(thirds) &&
                            std::ranges::all_of(corner_bends(numbers), is_outward);
    return !thirds.empty() && !is_outline &&
           std::ranges::all_of(thirds, [](double one) { return one >= 0 && one <= 2; });
}

void KeypointSurvey::add(std::span<const double> numbers) {
    const PoseRow row(numbers);
    const bool is_sure = has_visibilities(numbers);
    const bool is_possible = is_sure || row.is_possible();
    const bool is_likely = is_sure || (is_possible && row.is_likely());
    const bool is_dented = corner_bends(numbers)[0] < -1e-9;
    for (Votes* votes : {&overall_, &by_length_[std::ssize(numbers)]}) {
        ++votes->rows;
        votes->possible += is_possible ? 1 : 0;
        votes->likely += is_likely ? 1 : 0;
        votes->dented += is_dented ? 1 : 0;
    }
}

bool KeypointSurvey::Votes::are_for_keypoints() const {
    return 5 * possible >= 4 * rows && (4 * likely >= rows || 5 * dented >= 4 * rows);
}

RowLengths KeypointSurvey::keypoint_lengths() const {
    // Traced outlines have all sorts of lengths, and a rare length has too few rows to vote.
    const bool vote_together = by_length_.size() > 3;
    RowLengths lengths;
    for (const auto& [length, votes] : by_length_) {
        if ((vote_together ? overall_ : votes).are_for_keypoints()) {
            lengths.insert(length);
        }
    }
    return lengths;
}

}  // namespace dusknet

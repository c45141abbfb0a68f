#include "tasks/detect/training/formats/keypoint_set.h"

#include <set>

#include "base/fail.h"
#include "base/lists.h"
#include "base/text.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {
namespace {

/// The same name on the other side, as of left_eye, LeftEye, l_eye or eye_l.
std::string mirrored_name(std::string name) {
    for (const auto& [side, other] :
         {std::pair<std::string, std::string>{"left", "right"}, {"right", "left"}}) {
        if (const size_t place = name.find(side); place != std::string::npos) {
            return name.replace(place, side.size(), other);
        }
    }
    constexpr std::string_view marks = "_-. ";
    for (const size_t place : {size_t{0}, name.size() - 1}) {
        const size_t beside = place == 0 ? 1 : place - 1;
        if (name.size() > 2 && contains(marks, name[beside]) &&
            (name[place] == 'l' || name[place] == 'r')) {
            name[place] = name[place] == 'l' ? 'r' : 'l';
            break;
        }
    }
    return name;
}

/// Empty if no name has one on the other side.
std::vector<Index> mirror_by_names(const std::vector<std::string>& written) {
    const std::vector<std::string> names = transformed(written, lower_case);
    std::vector<Index> mirrored = indices_below(std::ssize(names));
    for (Index& point : mirrored) {
        const auto other = std::ranges::find(names, mirrored_name(names[point]));
        point = other != names.end() ? other - names.begin() : point;
    }
    return std::ranges::is_sorted(mirrored) ? std::vector<Index>{} : mirrored;
}

template <class Visit>
void for_each_object(BoxSet& set, const Visit& visit) {
    for (BoxSplit* split : {&set.train, &set.valid}) {
        for (AnnotatedImage& image : split->images) {
            for (Annotation& object : image.objects) {
                visit(object);
            }
        }
    }
}

/// For the formats in which each point has its name. Those are sorted, with numbers first.
void order_by_names(BoxSet& set) {
    std::set<std::pair<Index, std::string>> used;
    for_each_object(set, [&](const Annotation& object) {
        for (const LabelledPoint& point : object.keypoints) {
            if (!point.name.empty()) {
                used.emplace(parse_integer(point.name).value_or(no_size_limit), point.name);
            }
        }
    });
    if (used.empty()) {
        return;
    }
    const auto& names = set.keypoints.names =
        transformed(used, [](auto& one) { return one.second; });
    for_each_object(set, [&](Annotation& object) {
        std::vector<LabelledPoint> ordered(names.size());
        for (const LabelledPoint& point : object.keypoints) {
            ordered[std::ranges::find(names, point.name) - names.begin()] = {point.place,
                                                                             point.is_given};
        }
        object.keypoints = std::move(ordered);
    });
}

}  // namespace

void settle_keypoints(BoxSet& set, const std::string& path) {
    KeypointSet& points = set.keypoints;
    order_by_names(set);
    points.count = std::max(points.count, std::ssize(points.names));
    for_each_object(set, [&](const Annotation& object) {
        if (std::ranges::any_of(object.keypoints, &LabelledPoint::is_given)) {
            points.count = std::max(points.count, std::ssize(object.keypoints));
        }
    });
    if (points.mirrored.empty() && std::ssize(points.names) == points.count) {
        points.mirrored = mirror_by_names(points.names);
    }
    if (!points.mirrored.empty() &&
        !std::ranges::is_permutation(points.mirrored, indices_below(points.count))) {
        fail("{}: flip_idx must have each number from 0 to {} once", path, points.count - 1);
    }
    const auto is_sigma = [](double sigma) {
        return sigma >= 0.001 && sigma <= 10;
    };
    const std::vector<double>& sigmas = points.skeleton.sigmas;
    if (!sigmas.empty() &&
        (std::ssize(sigmas) != points.count || !std::ranges::all_of(sigmas, is_sigma))) {
        fail("{}: the sigmas must be a number from 0.001 to 10 for each of the {}", path,
             count_of(points.count, "keypoint"));
    }
    // Lines matter only to drawings, so a faulty list is left out.
    std::vector<Index>& bones = points.skeleton.bones;
    if (bones.size() % 2 != 0 ||
        std::ranges::any_of(bones, [&](Index end) { return end < 0 || end >= points.count; })) {
        bones.clear();
    }
}

}  // namespace dusknet

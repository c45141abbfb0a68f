#include "tasks/detect/training/formats/keypoint_set.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/lists.h"
#include "base/text.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {
namespace {

using PointNames = std::vector<std::string>;

const PointNames coco_points{
    "nose",           "left_eye",   "right_eye",   "left_ear",   "right_ear",   "left_shoulder",
    "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist", "left_hip",
    "right_hip",      "left_knee",  "right_knee",  "left_ankle", "right_ankle"};

/// As a cfg can list them: in lower case, without marks, and with a number for each repeat.
PointNames plain_names(const PointNames& written) {
    std::map<std::string, Index> uses;
    return transformed(written, [&](const std::string& one) {
        std::string name = one.empty() ? "point" : lower_case(one);
        std::ranges::replace_if(
            name, [](unsigned char byte) { return byte < 128 && std::isalnum(byte) == 0; }, '_');
        return ++uses[name] > 1 ? fmt::format("{}_{}", name, uses[name]) : name;
    });
}

/// The same name on the other side, as of left_eye, lefteye, l_eye or eye_l.
std::string mirrored_name(std::string name) {
    for (const auto& [side, other] :
         {std::pair<std::string, std::string>{"left", "right"}, {"right", "left"}}) {
        if (const size_t place = name.find(side); place != std::string::npos) {
            return name.replace(place, side.size(), other);
        }
    }
    for (const size_t place : {size_t{0}, name.size() - 1}) {
        const size_t beside = place == 0 ? 1 : place - 1;
        if (name.size() > 2 && name[beside] == '_' && (name[place] == 'l' || name[place] == 'r')) {
            name[place] = name[place] == 'l' ? 'r' : 'l';
            break;
        }
    }
    return name;
}

/// Empty if no name has one on the other side.
std::vector<Index> mirror_by_names(const PointNames& names) {
    std::vector<Index> mirrored = indices_below(std::ssize(names));
    for (Index& point : mirrored) {
        const auto other = std::ranges::find(names, mirrored_name(names[point]));
        point = other != names.end() ? other - names.begin() : point;
    }
    return std::ranges::is_sorted(mirrored) ? std::vector<Index>{} : mirrored;
}

/// Calls visit(split, image, object).
template <class Visit>
void for_each_object(BoxSet& set, const Visit& visit) {
    for (BoxSplit* split : {&set.train, &set.valid}) {
        for (AnnotatedImage& image : split->images) {
            for (Annotation& object : image.objects) {
                visit(*split, image, object);
            }
        }
    }
}

PointNames names_on(const Annotation& object) {
    const bool are_named = !object.keypoints.empty() && !object.keypoints[0].name.empty();
    return are_named ? plain_names(transformed(object.keypoints, &LabelledPoint::name))
                     : PointNames{};
}

/// For the formats in which each point has its name. They are sorted, with numbers first.
PointNames gather_point_names(BoxSet& set) {
    std::set<std::pair<Index, std::string>> used;
    for_each_object(set, [&](const BoxSplit&, const AnnotatedImage&, const Annotation& object) {
        for (const std::string& name : names_on(object)) {
            used.emplace(parse_integer(name).value_or(no_size_limit), name);
        }
    });
    return transformed(used, [](auto& one) { return one.second; });
}

/// The place of each of `names` in `order`.
std::vector<Index> places_of_points(const PointNames& names, const PointNames& order) {
    return transformed(names, [&](const std::string& name) {
        return Index{std::ranges::find(order, name) - order.begin()};
    });
}

template <class Item>
std::vector<Item> moved_to(const std::vector<Index>& places, const std::vector<Item>& items,
                           size_t count) {
    std::vector<Item> moved(count);
    for (size_t i = 0; i < std::min(items.size(), places.size()); ++i) {
        moved[places[i]] = items[i];
    }
    return moved;
}

/// Each object's points go by its own names, or else by those of its file or its set.
void put_points_in_order(BoxSet& set, const PointNames& order) {
    KeypointSet& points = set.keypoints;
    const std::vector<Index> usual = places_of_points(points.names, order);
    std::map<const BoxSplit*, std::vector<Index>> by_split;
    for (const BoxSplit* split : {&set.train, &set.valid}) {
        const PointNames own = plain_names(split->keypoint_names);
        by_split[split] =
            std::ranges::is_permutation(own, order) ? places_of_points(own, order) : usual;
    }
    for_each_object(set, [&](const BoxSplit& split, const AnnotatedImage&, Annotation& object) {
        const PointNames own = names_on(object);
        object.keypoints = moved_to(own.empty() ? by_split[&split] : places_of_points(own, order),
                                    object.keypoints, order.size());
    });
    const auto move = [&](Index point) {
        return usual[point];
    };
    const auto reorder = [&](const auto& list) {
        return list.empty() ? list : moved_to(usual, list, order.size());
    };
    points = {points.count,
              order,
              reorder(transformed(points.mirrored, move)),
              {reorder(points.skeleton.sigmas), transformed(points.skeleton.bones, move)}};
}

void count_keypoints(BoxSet& set) {
    KeypointSet& points = set.keypoints;
    const Index stated = points.count;
    points.count = stated > 0 ? stated : std::ssize(points.names);
    for_each_object(set,
                    [&](const BoxSplit&, const AnnotatedImage& image, const Annotation& object) {
                        const Index count = std::ssize(object.keypoints);
                        if (std::ranges::any_of(object.keypoints, &LabelledPoint::is_given)) {
                            if (stated > 0 && count != stated) {
                                fail("{}:{}: the row has {}, but kpt_shape says {}", image.labels,
                                     object.line, count_of(count, "keypoint"), stated);
                            }
                            points.count = std::max(points.count, count);
                        }
                    });
    points.names.resize(std::ssize(points.names) == points.count ? points.count : 0);
}

void check_keypoint_set(KeypointSet& points, const std::string& path) {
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

}  // namespace

void settle_keypoints(BoxSet& set, const DataRequest& request) {
    KeypointSet& points = set.keypoints;
    const PointNames gathered = gather_point_names(set);
    points.names = gathered.empty() ? plain_names(points.names) : gathered;
    count_keypoints(set);
    check_keypoint_set(points, request.path);
    if (points.names.empty()) {
        return;
    }
    const PointNames& own =
        request.spec.keypoint_names.empty() ? coco_points : request.spec.keypoint_names;
    const bool are_known = std::ranges::is_permutation(points.names, own);
    put_points_in_order(set, are_known ? own : PointNames(points.names));
    if (!are_known && !request.spec.targets.fits_data &&
        (&own != &coco_points || !gathered.empty())) {
        request.options.warn(
            fmt::format("the model does not have these names for its keypoints, so they are taken "
                        "in this order: {}",
                        join(points.names, ", ")));
    }
    if (points.mirrored.empty()) {
        points.mirrored = mirror_by_names(points.names);
    }
}

}  // namespace dusknet

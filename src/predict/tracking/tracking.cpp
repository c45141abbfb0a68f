#include "predict/tracking/tracking.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "predict/tracking/tracked_objects.h"

namespace dusknet {
namespace {

std::vector<Polygon> parse_outlines(std::string_view option,
                                    const std::vector<std::string>& lists) {
    const bool is_line = option == "line";
    std::vector<Polygon> outlines;
    for (const std::string& list : lists) {
        const std::vector<std::optional<double>> numbers =
            transformed(split(list, ','), parse_finite);
        const auto is_place = [](std::optional<double> number) {
            return number && std::abs(*number) < 1e9;
        };
        bool is_sound = std::ranges::all_of(numbers, is_place) && numbers.size() % 2 == 0;
        Polygon corners;
        for (size_t i = 0; is_sound && i < numbers.size(); i += 2) {
            corners.push_back({numbers[i].value_or(0), numbers[i + 1].value_or(0)});
        }
        is_sound = is_line ? corners.size() == 2 &&
                                 (corners[0].x != corners[1].x || corners[0].y != corners[1].y)
                           : convex_hull(corners).size() >= 3;
        if (!is_sound) {
            throw UsageError(
                fmt::format("{}: expected the x and y of {}, with commas between",
                            spell_option(option, excerpt(list)),
                            is_line ? "two different points" : "three or more corners"));
        }
        if (std::ranges::any_of(numbers,
                                [](auto number) { return number > 0.0 && number < 1.0; }) &&
            std::ranges::any_of(numbers, [](auto number) { return number > 1; })) {
            throw UsageError(spell_option(option, excerpt(list)) +
                             ": give all in pixels, or all as fractions");
        }
        outlines.push_back(std::move(corners));
    }
    return outlines;
}

/// An outline with no number above 1 is in fractions of the frame.
Polygon in_frame(Polygon corners, const Shape& frame, std::string_view option) {
    const auto width = static_cast<double>(frame.width);
    const auto height = static_cast<double>(frame.height);
    const auto all_are = [&](const auto& test) {
        return std::ranges::all_of(corners, test);
    };
    if (all_are([](Vertex one) { return one.x <= 1 && one.y <= 1; })) {
        corners = transformed(corners, [&](Vertex one) {
            return Vertex{one.x * width, one.y * height};
        });
    }
    if (all_are([&](Vertex one) { return one.x >= width; }) ||
        all_are([](Vertex one) { return one.x <= 0; }) ||
        all_are([&](Vertex one) { return one.y >= height; }) ||
        all_are([](Vertex one) { return one.y <= 0; })) {
        fail("a {} lies outside the frames, which are {}x{} pixels", option, frame.width,
             frame.height);
    }
    return corners;
}

}  // namespace

Tracking::Tracking(const TrackingRequest& request, const Selection& selection, ClassNames names)
    : names_(std::move(names)),
      given_lines_(parse_outlines("line", request.lines)),
      given_zones_(parse_outlines("zone", request.zones)),
      tracker_(selection.threshold.value_or(usual_box_threshold)) {}

Selection Tracking::for_detecting(Selection selection) {
    selection.threshold = std::min(selection.threshold.value_or(1), Tracker::faintest);
    return selection;
}

void Tracking::place_counters(const Shape& frame) {
    lines_ = transformed(given_lines_, [&](const Polygon& given) {
        const Polygon ends = in_frame(given, frame, "line");
        return LineCounter(ends[0], ends[1]);
    });
    zones_ = transformed(given_zones_, [&](const Polygon& given) {
        return ZoneCounter(in_frame(given, frame, "zone"));
    });
    shape_ = frame;
}

SharedResult Tracking::follow(const ImageResult& frame, double seconds) {
    constexpr size_t longest_trail = 30;
    if (!shape_) {
        place_counters(frame.image);
    }
    std::vector<Detection> objects = tracker_.update(frame.result->detections(), seconds);
    TrackedFrame tracked{{}, shape_.value_or(frame.image)};
    for (const Track& track : tracker_.tracks()) {
        if (track.last.track > 0) {
            tracked.tracks[track.last.track] = &track;
            if (trails_.try_emplace(track.last.track).second) {
                objects_.add(track, 1);
            }
        }
    }
    objects_.settle(tracked.tracks);
    std::erase_if(trails_,
                  [&](const auto& entry) { return !tracked.tracks.contains(entry.first); });

    std::vector<TrackedObjects::Marking> markings;
    for (const Detection& object : objects) {
        std::deque<Vertex>& trail = trails_[object.track];
        trail.push_back(centre_of(object.box, tracked.shape));
        if (trail.size() > longest_trail) {
            trail.pop_front();
        }
        markings.push_back({{trail.begin(), trail.end()}, colour_of_object(object)});
    }
    const auto count_with = [&](auto& counters, std::string_view noun, Colour colour) {
        for (Index number = 1; auto& counter : counters) {
            counter.update(tracked);
            Polygon path = counter.outline();
            path.push_back(path.front());
            markings.push_back({std::move(path), colour,
                                fmt::format("{} {}: {}", noun, number++, counter.text(names_))});
        }
    };
    count_with(lines_, "Line", {255, 214, 0});
    count_with(zones_, "Zone", {0, 214, 255});
    return std::make_shared<TrackedObjects>(frame.image, std::move(objects), std::move(markings),
                                            counts());
}

Json Tracking::counts() const {
    const auto as_json = [&](const auto& counter) {
        return counter.as_json(names_);
    };
    return Json::object({{"objects", objects_.as_json(names_)},
                         {"lines", transformed(lines_, as_json)},
                         {"zones", transformed(zones_, as_json)}});
}

std::vector<std::string> Tracking::summary() const {
    std::vector<std::string> all{"Tracked " + objects_.text(names_)};
    for (Index number = 1; const LineCounter& line : lines_) {
        all.push_back(fmt::format("Line {}: {}", number++, line.text(names_)));
    }
    for (Index number = 1; const ZoneCounter& zone : zones_) {
        all.push_back(fmt::format("Zone {}: {}", number++, zone.text(names_)));
    }
    return all;
}

}  // namespace dusknet

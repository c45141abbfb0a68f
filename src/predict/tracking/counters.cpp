#include "predict/tracking/counters.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// By the even-odd rule.
bool is_within(Vertex place, const Polygon& corners) {
    bool is_inside = false;
    for (Vertex from = corners.back(); const Vertex& to : corners) {
        if ((from.y > place.y) != (to.y > place.y)) {
            is_inside ^= (turn_at(from, to, place) > 0) == (to.y > from.y);
        }
        from = to;
    }
    return is_inside;
}

template <class State>
void forget_the_gone(std::map<Index, State>& states, const TrackedFrame& frame) {
    std::erase_if(states, [&](const auto& entry) { return !frame.tracks.contains(entry.first); });
}

}  // namespace

void Tally::add(const Track& track, double amount) {
    open_.try_emplace(track.last.track, Part{track.last.number, 0}).first->second.amount += amount;
}

void Tally::settle(const std::map<Index, const Track*>& tracks) {
    for (auto part = open_.begin(); part != open_.end();) {
        if (const auto track = tracks.find(part->first); track != tracks.end()) {
            (part++)->second.number = track->second->last.number;
        } else {
            final_[part->second.number] += part->second.amount;
            part = open_.erase(part);
        }
    }
}

std::map<Index, double> Tally::by_class() const {
    std::map<Index, double> sums = final_;
    for (const auto& [track, part] : open_) {
        sums[part.number] += part.amount;
    }
    return sums;
}

Json Tally::as_json(const ClassNames& names) const {
    std::map<std::string, double> by_name;  // which two classes may share
    for (const auto& [number, amount] : by_class()) {
        by_name[valid_utf8(names.of(number))] += amount;
    }
    Json object = Json::object({});
    for (const auto& [name, amount] : by_name) {
        object.set(name, Json::exact(std::round(1000 * amount) / 1000));
    }
    return object;
}

std::string Tally::text(const ClassNames& names) const {
    const std::vector<std::string> parts = transformed(by_class(), [&](const auto& sum) {
        return fmt::format("{:.0f} {}", sum.second, names.of(sum.first));
    });
    return parts.empty() ? "0" : join(parts, ", ");
}

double Tally::total() const {
    return sum_of(by_class(), [](const auto& sum) { return sum.second; });
}

LineCounter::LineCounter(Vertex from, Vertex to) : from_(from), to_(to) {
    const Vertex across{to.y - from.y, from.x - to.x};
    const bool is_upright = std::abs(across.x) > std::abs(across.y);
    const double length =
        std::copysign(std::hypot(across.x, across.y), is_upright ? across.x : across.y);
    normal_ = {across.x / length, across.y / length};
    directions_ = is_upright ? std::array{"left", "right"} : std::array{"up", "down"};
}

double LineCounter::distance_to(Vertex place) const {
    return (place.x - from_.x) * normal_.x + (place.y - from_.y) * normal_.y;
}

/// Its centre must be a quarter of its own size from the line, so an object that dithers there
/// counts once at most. One that is cut off by the frame's edge on that side is further out than it
/// seems.
std::optional<bool> LineCounter::side_of(const Box& box, const Shape& frame) const {
    constexpr float edge = 0.01F;
    const double distance = distance_to(centre_of(box, frame));
    const auto [left, top, width, height] = in_pixels(box, frame);
    const double size = std::abs(width * normal_.x) + std::abs(height * normal_.y);
    const auto [start, end] = std::abs(normal_.x) > std::abs(normal_.y)
                                  ? std::pair(box.left(), box.right())
                                  : std::pair(box.top(), box.bottom());
    const bool is_cut_off =
        distance > 0 ? end > 1 - edge && start > edge : start < edge && end < 1 - edge;
    return std::abs(distance) >= size / 4 || is_cut_off ? std::optional(distance > 0)
                                                        : std::nullopt;
}

void LineCounter::update(const TrackedFrame& frame) {
    forget_the_gone(passages_, frame);
    for (const auto& [number, track] : frame.tracks) {
        const Passage start{centre_of(track->first, frame.shape),
                            side_of(track->first, frame.shape), false};
        Passage& passage = passages_.try_emplace(number, start).first->second;
        const Vertex place = centre_of(track->last.box, frame.shape);
        if ((distance_to(place) > 0) != (distance_to(passage.place) > 0)) {
            passage.crossed_within =
                turn_at(passage.place, place, from_) * turn_at(passage.place, place, to_) <= 0;
        }
        passage.place = place;
        if (const std::optional<bool> is_beyond = side_of(track->last.box, frame.shape)) {
            if (std::exchange(passage.is_beyond, is_beyond) == !*is_beyond &&
                passage.crossed_within) {
                crossings_[*is_beyond ? 1 : 0].add(*track, 1);
            }
        }
    }
    for (Tally& tally : crossings_) {
        tally.settle(frame.tracks);
    }
}

Json LineCounter::as_json(const ClassNames& names) const {
    return Json::object({{directions_[0], crossings_[0].as_json(names)},
                         {directions_[1], crossings_[1].as_json(names)}});
}

std::string LineCounter::text(const ClassNames& names) const {
    return fmt::format("{} {}; {} {}", directions_[0], crossings_[0].text(names), directions_[1],
                       crossings_[1].text(names));
}

/// Between two sightings, an object is taken to have gone straight.
void ZoneCounter::update(const TrackedFrame& frame) {
    constexpr int steps = 20;
    forget_the_gone(stays_, frame);
    inside_ = {};
    for (const auto& [number, track] : frame.tracks) {
        const Vertex place = centre_of(track->last.box, frame.shape);
        Stay& stay = stays_.try_emplace(number, Stay{place, track->seen_at}).first->second;
        double share = 0;
        for (int step = 0; step < steps; ++step) {
            const double along = (step + 0.5) / steps;
            share += is_within({std::lerp(stay.place.x, place.x, along),
                                std::lerp(stay.place.y, place.y, along)},
                               corners_)
                         ? 1.0 / steps
                         : 0;
        }
        const double passed = share * (track->seen_at - stay.seen_at);
        const bool is_seen_inside = track->frames_unseen == 0 && is_within(place, corners_);
        const bool visits = share > 0 || is_seen_inside;
        if (visits) {
            visitors_.add(*track, stay.has_visited ? 0 : 1);
            seconds_.add(*track, passed);
        }
        if (is_seen_inside) {
            inside_.add(*track, 1);
        }
        stay = {place, track->seen_at, stay.seconds + passed, stay.has_visited || visits,
                is_seen_inside};
    }
    visitors_.settle(frame.tracks);
    seconds_.settle(frame.tracks);
}

Json ZoneCounter::as_json(const ClassNames& names) const {
    Json stays = Json::array();
    for (const auto& [number, stay] : stays_) {
        if (stay.is_seen_inside) {
            stays.push_back(Json::object({{"track", number}, {"seconds", stay.seconds}}));
        }
    }
    return Json::object({{"inside", inside_.as_json(names)},
                         {"visitors", visitors_.as_json(names)},
                         {"seconds", seconds_.as_json(names)},
                         {"stays", stays}});
}

std::string ZoneCounter::text(const ClassNames& names) const {
    return fmt::format("inside {}; visitors {}; mean stay {:.1f} s", inside_.text(names),
                       visitors_.text(names), seconds_.total() / std::max(visitors_.total(), 1.0));
}

}  // namespace dusknet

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
    Json object = Json::object({});
    for (const auto& [number, amount] : by_class()) {
        object.set(valid_utf8(names.of(number)), Json::exact(std::round(1000 * amount) / 1000));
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

/// An object has crossed only once it is a quarter of its own size past the line, so one that
/// dithers there counts once at most.
void LineCounter::update(const TrackedFrame& frame) {
    forget_the_gone(passages_, frame);
    for (const auto& [number, track] : frame.tracks) {
        const Vertex start = centre_of(track->first, frame.shape);
        Passage& passage =
            passages_.try_emplace(number, Passage{start, distance_to(start) > 0, false})
                .first->second;
        const Vertex place = centre_of(track->last.box, frame.shape);
        const double distance = distance_to(place);
        const bool is_beyond = distance > 0;
        if (is_beyond != (distance_to(passage.place) > 0)) {
            passage.crossed_within =
                turn_at(passage.place, place, from_) * turn_at(passage.place, place, to_) <= 0;
        }
        passage.place = place;
        const auto [left, top, width, height] = in_pixels(track->last.box, frame.shape);
        const double size = std::abs(width * normal_.x) + std::abs(height * normal_.y);
        if (is_beyond != passage.is_beyond && std::abs(distance) >= size / 4) {
            passage.is_beyond = is_beyond;
            if (passage.crossed_within) {
                crossings_[is_beyond ? 1 : 0].add(*track, 1);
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

/// The time between two sightings counts if both are inside.
void ZoneCounter::update(const TrackedFrame& frame) {
    forget_the_gone(stays_, frame);
    inside_ = {};
    for (const auto& [number, track] : frame.tracks) {
        const bool is_inside = is_within(centre_of(track->last.box, frame.shape), corners_);
        if (!stays_.contains(number)) {
            if (!is_inside) {
                continue;
            }
            visitors_.add(*track, 1);
        }
        Stay& stay = stays_[number];
        const double passed = is_inside && stay.is_inside ? track->seen_at - stay.seen_at : 0;
        stay = {stay.seconds + passed, track->seen_at, is_inside, track->frames_unseen == 0};
        seconds_.add(*track, passed);
        if (stay.is_inside && stay.is_in_sight) {
            inside_.add(*track, 1);
        }
    }
    visitors_.settle(frame.tracks);
    seconds_.settle(frame.tracks);
}

Json ZoneCounter::as_json(const ClassNames& names) const {
    Json stays = Json::array();
    for (const auto& [number, stay] : stays_) {
        if (stay.is_inside && stay.is_in_sight) {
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

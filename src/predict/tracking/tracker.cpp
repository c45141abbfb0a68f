#include "predict/tracking/tracker.h"

#include "base/lists.h"
#include "layers/losses/hungarian.h"
#include "tasks/detect/box_grid.h"

namespace dusknet {
namespace {

// A track is forgotten once both of these have passed without it.
constexpr double seconds_of_memory = 2;
constexpr Index frames_of_memory = 3;

/// Suppression goes class by class, so a vehicle may have come as both a car and a truck.
std::vector<Detection> one_for_each_object(const std::vector<Detection>& found) {
    constexpr double same_object = 0.7;
    BoxGrid grid(same_object);
    std::vector<Detection> kept;
    for (const Detection& one : found) {
        const auto is_its_twin = [&](Index i) {
            return kept[i].number != one.number &&
                   intersection_over_union(kept[i].box, one.box) > same_object;
        };
        if (one.box.width > 0 && one.box.height > 0 &&
            std::ranges::none_of(grid.near(one.box), is_its_twin)) {
            grid.add(std::ssize(kept), one.box);
            kept.push_back(one);
        }
    }
    return kept;
}

/// An object may change its class, but only if it is about where it should be.
float overlap_cost(const Track& track, const Detection& found, float least_iou) {
    const float iou = intersection_over_union(track.motion.box(), found.box);
    const float penalty = iou > 0 && !track.votes.contains(found.number) ? 0.25F : 0;
    return iou - penalty > least_iou ? 1 - iou + penalty : 1;
}

/// For an object that has gone further than its own size, as it does when frames are dropped.
/// One that has been missing for long could be anywhere, and would take a newcomer's place.
float motion_cost(const Track& track, const Detection& found, double now) {
    constexpr double longest_absence = 0.5;
    constexpr double most_surprise = 6;  // 80% of chi-squared, with four degrees of freedom
    const bool is_due = (track.frames_unseen == 1 || now - track.seen_at < longest_absence) &&
                        track.votes.contains(found.number);
    return is_due
               ? static_cast<float>(std::min(track.motion.surprise(found.box) / most_surprise, 1.0))
               : 1;
}

}  // namespace

std::vector<Detection> Tracker::update(std::vector<Detection> found, double seconds) {
    const bool is_first_frame = !now_;
    advance(seconds);
    found = one_for_each_object(found);
    const auto first_faint = std::ranges::find_if(
        found, [&](const Detection& one) { return one.probability <= threshold_; });
    std::vector<Detection> faint(first_faint, found.end());
    found.erase(first_faint, found.end());

    associate(found, [](const Track& track, const Detection& one) {
        return track.last.track > 0 ? overlap_cost(track, one, 0.2F) : 1;
    });
    associate(faint, [](const Track& track, const Detection& one) {
        return track.last.track > 0 && track.frames_unseen == 1 ? overlap_cost(track, one, 0.5F)
                                                                : 1;
    });
    associate(found, [](const Track& track, const Detection& one) {
        return overlap_cost(track, one, 0.3F);
    });
    associate(
        found,
        [&](const Track& track, const Detection& one) { return motion_cost(track, one, seconds); },
        3);  // any two places fit some motion

    std::erase_if(tracks_, [](const Track& track) {
        return track.last.track == 0 && track.frames_unseen > 1;
    });
    for (const Detection& one : found) {
        Track& track = tracks_.emplace_back(Track{.last = one,
                                                  .first = one.box,
                                                  .seen_at = *now_,
                                                  .votes = {{one.number, one.probability}}});
        track.last.track = is_first_frame ? ++numbers_given_ : 0;
    }
    std::vector<Detection> tracked;
    for (const Track& track : tracks_) {
        if (track.last.track > 0 && track.frames_unseen == 0) {
            tracked.push_back(track.last);
        }
    }
    std::ranges::stable_sort(tracked, std::greater(), &Detection::probability);
    return tracked;
}

void Tracker::advance(double seconds) {
    const double passed = std::max(seconds - now_.value_or(seconds), 0.0);
    now_ = now_.value_or(seconds) + passed;
    std::erase_if(tracks_, [&](const Track& track) {
        return *now_ - track.seen_at > seconds_of_memory && track.frames_unseen >= frames_of_memory;
    });
    for (Track& track : tracks_) {
        if (track.frames_unseen++ > 0) {
            track.motion.hold_size();
        }
        track.motion.advance(passed);
    }
}

/// Only tracks that could take a detection get a row. The columns after the detections' stand for
/// taking none.
void Tracker::associate(std::vector<Detection>& found, const Cost& cost, Index least_sightings) {
    const auto count = static_cast<int>(found.size());
    std::vector<Track*> rows;
    std::vector<std::vector<float>> costs;
    for (Track& track : tracks_) {
        if (track.frames_unseen > 0) {
            std::vector<float> row =
                transformed(found, [&](const Detection& one) { return cost(track, one); });
            if (std::ranges::any_of(row, [](float one) { return one < 1; })) {
                rows.push_back(&track);
                costs.push_back(std::move(row));
            }
        }
    }
    const int columns = count + static_cast<int>(rows.size());
    std::vector<float> memory(Hungarian::floats(columns));
    const Hungarian matching(columns, memory.data());
    for (int row = 0; row < std::ssize(rows); ++row) {
        matching.add_row(
            row, [&](int any, int column) { return column < count ? costs[any][column] : 1.0F; });
    }
    std::vector<Detection> left;
    for (int column = 0; column < count; ++column) {
        const int row = matching.owner_of(column);
        if (row != Hungarian::none && costs[row][column] < 1) {
            continue_track(*rows[row], found[column], least_sightings);
        } else {
            left.push_back(found[column]);
        }
    }
    found = std::move(left);
}

void Tracker::continue_track(Track& track, const Detection& found, Index least_sightings) {
    const bool is_confirmed_now = ++track.sightings >= least_sightings && track.last.track == 0;
    const Index number = is_confirmed_now ? ++numbers_given_ : track.last.track;
    track.votes[found.number] += found.probability;
    track.last = found;
    track.last.track = number;
    track.last.number = std::ranges::max_element(track.votes, {}, [](const auto& vote) {
                            return vote.second;
                        })->first;
    if (number > 0) {
        track.motion.observe(found.box);
    } else {
        track.motion = BoxMotion(found.box);  // the jump may have been from another object
    }
    track.seen_at = now_.value_or(0);
    track.frames_unseen = 0;
}

}  // namespace dusknet

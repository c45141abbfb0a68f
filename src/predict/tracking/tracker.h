#pragma once

// The method of "ByteTrack: Multi-Object Tracking by Associating Every Detection Box" (Zhang et
// al., 2022): confident detections are matched with tracks first, and the faint ones with what is
// left.

#include <map>

#include "predict/tracking/box_motion.h"
#include "tasks/result.h"

namespace dusknet {

/// An object that is followed from frame to frame.
struct Track {
    Detection last;  // with the track's number, which is 0 until it is confirmed
    Box first;
    BoxMotion motion{first};
    double seen_at = 0;
    Index frames_unseen = 0;
    Index sightings = 1;
    std::map<Index, float> votes{};  // for its class: the sum of the probabilities so far
};

class Tracker {
public:
    /// Detections above this keep a track going.
    static constexpr double faintest = 0.1;

    /// Only detections above `threshold` start a track.
    explicit Tracker(double threshold) : threshold_(threshold) {}

    /// Takes the next frame's detections, likeliest first. Returns those that have a track, each
    /// with the class that its track has mostly had.
    std::vector<Detection> update(std::vector<Detection> found, double seconds);

    /// With those that are out of sight, but not yet forgotten.
    const std::vector<Track>& tracks() const {
        return tracks_;
    }

private:
    /// From 0 to 1. A pair that costs 1 is never matched.
    using Cost = std::function<float(const Track&, const Detection&)>;

    void advance(double seconds);

    /// Gives detections to tracks that have none yet, and takes them out of the list. A new track
    /// is confirmed if it then has so many sightings.
    void associate(std::vector<Detection>& found, const Cost& cost, Index least_sightings = 2);

    void continue_track(Track& track, const Detection& found, Index least_sightings);

    double threshold_;
    std::vector<Track> tracks_;
    std::optional<double> now_;
    Index numbers_given_ = 0;
};

}  // namespace dusknet

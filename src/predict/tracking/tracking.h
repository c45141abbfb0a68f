#pragma once

#include <deque>

#include "predict/recognizer.h"
#include "predict/tracking/counters.h"

namespace dusknet {

/// Each line and zone is a list of x and y, with commas between, in pixels or as fractions.
struct TrackingRequest {
    bool tracks = false;
    std::vector<std::string> lines{};
    std::vector<std::string> zones{};

    bool is_asked() const {
        return tracks || !lines.empty() || !zones.empty();
    }
};

/// Follows and counts the objects in one video.
class Tracking {
public:
    /// Throws UsageError if a line or a zone is malformed.
    Tracking(const TrackingRequest& request, const Selection& selection, ClassNames names);

    /// What to detect with, which lets the faint boxes through as well.
    static Selection for_detecting(Selection selection);

    /// Gives the next frame's objects their numbers, and adds the trails and the counts.
    SharedResult follow(const ImageResult& frame, double seconds);

    /// What has been counted so far.
    Json counts() const;

    /// A line for the objects so far, and one for each line and zone.
    std::vector<std::string> summary() const;

private:
    void place_counters(const Shape& frame);

    ClassNames names_;
    std::vector<Polygon> given_lines_;
    std::vector<Polygon> given_zones_;
    std::optional<Shape> shape_;  // of the frames
    Tracker tracker_;
    Tally objects_;
    std::vector<LineCounter> lines_;
    std::vector<ZoneCounter> zones_;
    std::map<Index, std::deque<Vertex>> trails_;  // by track
};

}  // namespace dusknet

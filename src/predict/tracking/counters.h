#pragma once

// Counting tracked objects, by the centres of their boxes. Places are in a frame's pixels.

#include "predict/tracking/tracker.h"

namespace dusknet {

/// An amount for each class. An object's part moves with it if its class is corrected.
class Tally {
public:
    void add(const Track& track, double amount);

    /// Follows the adding for each frame. The parts of objects that have gone are then final.
    void settle(const std::map<Index, const Track*>& tracks);

    Json as_json(const ClassNames& names) const;

    /// "3 car, 1 bus", or "0".
    std::string text(const ClassNames& names) const;

    double total() const;

private:
    struct Part {
        Index number;  // of the class
        double amount;
    };

    std::map<Index, double> by_class() const;

    std::map<Index, double> final_;  // by class
    std::map<Index, Part> open_;     // by track
};

/// A frame's numbered tracks.
struct TrackedFrame {
    std::map<Index, const Track*> tracks;
    Shape shape;
};

/// Counts the crossings of a line in each direction.
class LineCounter {
public:
    LineCounter(Vertex from, Vertex to);

    void update(const TrackedFrame& frame);
    Json as_json(const ClassNames& names) const;
    std::string text(const ClassNames& names) const;

    Polygon outline() const {
        return {from_, to_};
    }

private:
    struct Passage {
        Vertex place;
        std::optional<bool> is_beyond;  // the side that it was last clearly on
        bool crossed_within;            // whether it last changed sides between the line's ends
    };

    /// Positive to the right of an upright line, and below a level one.
    double distance_to(Vertex place) const;

    /// Nothing while the box is too near to the line to tell.
    std::optional<bool> side_of(const Box& box, const Shape& frame) const;

    Vertex from_;
    Vertex to_;
    Vertex normal_{};
    std::array<const char*, 2> directions_{};
    std::array<Tally, 2> crossings_;
    std::map<Index, Passage> passages_;  // by track
};

/// Counts who is within a polygon, and for how long.
class ZoneCounter {
public:
    explicit ZoneCounter(Polygon corners) : corners_(std::move(corners)) {}

    void update(const TrackedFrame& frame);
    Json as_json(const ClassNames& names) const;
    std::string text(const ClassNames& names) const;

    const Polygon& outline() const {
        return corners_;
    }

private:
    struct Stay {
        Vertex place;  // when it was last seen
        double seen_at;
        double seconds = 0;
        bool has_visited = false;
        bool is_seen_inside = false;
    };

    Polygon corners_;
    Tally inside_;
    Tally visitors_;
    Tally seconds_;
    std::map<Index, Stay> stays_;  // by track
};

inline Vertex centre_of(const Box& box, const Shape& frame) {
    return {box.x * static_cast<double>(frame.width), box.y * static_cast<double>(frame.height)};
}

}  // namespace dusknet

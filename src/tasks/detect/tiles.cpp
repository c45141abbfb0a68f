#include "tasks/detect/tiles.h"

#include "base/lists.h"
#include "image/transform.h"
#include "tasks/detect/box_grid.h"

namespace dusknet {
namespace {

/// A detection, as fractions of the whole image.
struct Sighting {
    Detection detection;
    size_t tile;
    Box seen;                  // the area of its tile
    bool is_cut;               // by an edge of its tile that is not the image's
    bool is_absorbed = false;  // into a later one, as another part of its object

    bool is_of_same_object(const Sighting& other, float limit) const {
        if (detection.number != other.detection.number || tile == other.tile) {
            return false;
        }
        if (detection.figure && detection.figure->replaces_box()) {
            const auto share = [&](const Sighting& part, const Sighting& whole) {
                return part.detection.figure->overlap(*whole.detection.figure, part.is_cut);
            };
            // Two parts of a long object share little, but neighbours share nothing.
            return std::max(share(*this, other), share(other, *this)) >
                   (is_cut && other.is_cut ? limit / 4 : limit);
        }
        const Box both = shared_area(seen, other.seen);
        return intersection_over_union(shared_area(detection.box, both),
                                       shared_area(other.detection.box, both)) > limit;
    }
};

Sighting sighting_in(const Shape& image, const Tile& tile, size_t number, Detection detection) {
    constexpr float margin = 0.02F;  // of a tile, within which a box counts as touching its edge
    const auto [rows, columns] = tile;
    const Box seen = PixelArea{rows, columns}.box_in(image);
    const Box box = detection.box;
    const bool is_cut = (columns.begin > 0 && box.left() < margin) ||
                        (rows.begin > 0 && box.top() < margin) ||
                        (columns.end < image.width && box.right() > 1 - margin) ||
                        (rows.end < image.height && box.bottom() > 1 - margin);
    detection.box = Transform::onto(seen)(box);
    if (detection.figure) {
        detection.figure = detection.figure->scaled(
            {1, 1}, {static_cast<double>(columns.begin), static_cast<double>(rows.begin)});
    }
    return {detection, number, seen, is_cut};
}

/// Keeps one sighting of each object. Whole sightings must come first. `grid` has those of its
/// class that are kept.
void add_sighting(Sighting sighting, float limit, std::vector<Sighting>& kept, BoxGrid& grid) {
    const auto first_of_same_object = [&] {
        std::optional<Index> first;
        for (const Index other : grid.near(sighting.detection.box)) {
            if ((!first || other < *first) && sighting.is_of_same_object(kept[other], limit)) {
                first = other;
            }
        }
        return first;
    };
    while (const std::optional<Index> same = first_of_same_object()) {
        Sighting& part = kept[*same];
        if (!part.is_cut) {
            return;
        }
        // Joined, the two parts may reach a third.
        Detection& joined = sighting.detection;
        joined.probability = std::max(joined.probability, part.detection.probability);
        joined.box = hull_of(joined.box, part.detection.box);
        if (joined.figure) {
            joined.figure = joined.figure->joined_with(*part.detection.figure);
        }
        sighting.seen = hull_of(sighting.seen, part.seen);
        grid.remove(*same, part.detection.box);
        part.is_absorbed = true;
    }
    grid.add(std::ssize(kept), sighting.detection.box);
    kept.push_back(sighting);
}

}  // namespace

std::vector<Detection> merge_tiles(const Shape& image, const std::vector<Tile>& tiles,
                                   const std::vector<std::vector<Detection>>& found, float limit) {
    std::vector<Sighting> sightings;
    for (size_t i = 0; i < tiles.size(); ++i) {
        for (const Detection& detection : found[i]) {
            sightings.push_back(sighting_in(image, tiles[i], i, detection));
        }
    }
    std::stable_sort(sightings.begin(), sightings.end(), [](const Sighting& a, const Sighting& b) {
        return a.is_cut != b.is_cut ? b.is_cut : a.detection.probability > b.detection.probability;
    });
    std::vector<Sighting> kept;
    BoxesByClass grids(0);  // boxes that barely touch may be alike where their tiles overlap
    for (const Sighting& sighting : sightings) {
        add_sighting(sighting, limit, kept, grids[sighting.detection.number]);
    }
    std::erase_if(kept, std::mem_fn(&Sighting::is_absorbed));
    std::vector<Detection> merged = transformed(kept, &Sighting::detection);
    std::ranges::stable_sort(merged, std::greater(), &Detection::probability);
    return merged;
}

}  // namespace dusknet

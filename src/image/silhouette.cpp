#include "image/silhouette.h"

#include <cmath>
#include <map>

#include "base/lists.h"

namespace dusknet {
namespace {

using Run = Silhouette::Run;

std::pair<Index, Index> start_of_run(const Run& run) {
    return {run.y, run.begin};
}

/// Steps along an edge on the finer grid, and notes where it passes the middle of a column.
void add_crossings(Vertex from, Vertex to, const Shape& image,
                   std::vector<Silhouette::Crossing>& crossings) {
    constexpr Index fineness = 5;
    const auto fine = [](double place, Index side) {
        const auto limit = static_cast<double>(10 * side);
        return std::trunc(fineness * std::clamp(place, -limit, limit) + 0.5);
    };
    from = {fine(from.x, image.width), fine(from.y, image.height)};
    to = {fine(to.x, image.width), fine(to.y, image.height)};
    const bool is_flat = std::abs(to.x - from.x) >= std::abs(to.y - from.y);
    if (is_flat ? from.x > to.x : from.y > to.y) {
        std::swap(from, to);
    }
    const double steps = is_flat ? to.x - from.x : to.y - from.y;
    const auto at = [&](Index step) {
        const auto along = [&](double first, double last) {
            return static_cast<Index>(
                std::trunc(first + (last - first) / steps * static_cast<double>(step) + 0.5));
        };
        return Silhouette::Crossing{along(from.y, to.y), along(from.x, to.x)};
    };
    for (Index step = 0; step < static_cast<Index>(steps); ++step) {
        const auto [here, next] = std::pair(at(step), at(step + 1));
        const Index x = std::min(here.x, next.x);
        if (here.x != next.x && x % fineness == fineness / 2 && x / fineness < image.width) {
            const Index y = (std::min(here.y, next.y) + fineness / 2) / fineness;
            crossings.push_back({std::clamp<Index>(y, 0, image.height), x / fineness});
        }
    }
}

}  // namespace

Silhouette Silhouette::of_crossings(std::vector<Crossing> crossings) {
    std::ranges::sort(crossings, {}, [](Crossing one) { return std::pair(one.y, one.x); });
    Silhouette whole;
    std::vector<Index> edges;  // of the runs in the row that has been reached
    std::vector<Index> flipped;
    std::vector<Index> merged;
    for (auto next = crossings.begin(); next != crossings.end();) {
        const Index y = next->y;
        flipped.clear();
        for (; next != crossings.end() && next->y == y; ++next) {
            flipped.insert(flipped.end(), {next->x, next->x + 1});
        }
        std::ranges::sort(flipped);
        merged.clear();
        std::ranges::merge(edges, flipped, std::back_inserter(merged));
        edges.clear();
        for (const Index edge : merged) {
            !edges.empty() && edges.back() == edge ? edges.pop_back() : edges.push_back(edge);
        }
        for (Index row = y; next != crossings.end() && row < next->y; ++row) {
            for (size_t i = 0; i < edges.size(); i += 2) {
                whole.add(row, {edges[i], edges[i + 1]});
            }
        }
    }
    return whole;
}

Silhouette Silhouette::of_polygon(const Polygon& corners, const Shape& image) {
    std::vector<Crossing> crossings;
    for (size_t i = 0; i < corners.size(); ++i) {
        add_crossings(corners[i], corners[(i + 1) % corners.size()], image, crossings);
    }
    return of_crossings(std::move(crossings));
}

void Silhouette::add(Index y, Range columns) {
    const Run run{static_cast<std::int32_t>(y), static_cast<std::int32_t>(columns.begin),
                  static_cast<std::int32_t>(columns.end)};
    if (!runs_.empty() && runs_.back().y == y && run.begin <= runs_.back().end) {
        runs_.back().end = std::max(runs_.back().end, run.end);
    } else if (run.begin < run.end) {
        runs_.push_back(run);
    }
}

bool Silhouette::contains(Index y, Index x) const {
    const auto after = std::ranges::upper_bound(runs_, std::pair(y, x), {}, start_of_run);
    return after != runs_.begin() && after[-1].y == y && x < after[-1].end;
}

Index Silhouette::area() const {
    return sum_of(runs_, [](const Run& run) { return Index{run.end} - run.begin; });
}

Index Silhouette::area_shared_with(const Silhouette& other) const {
    Index shared = 0;
    for (auto a = runs_.begin(), b = other.runs_.begin();
         a != runs_.end() && b != other.runs_.end();) {
        if (a->y == b->y) {
            shared += std::max(std::min(a->end, b->end) - std::max(a->begin, b->begin), 0);
        }
        ++(std::pair(a->y, a->end) < std::pair(b->y, b->end) ? a : b);
    }
    return shared;
}

PixelArea Silhouette::bounds() const {
    if (runs_.empty()) {
        return {{0, 0}, {0, 0}};
    }
    return {{runs_.front().y, runs_.back().y + 1},
            {std::ranges::min(runs_, {}, &Run::begin).begin,
             std::ranges::max(runs_, {}, &Run::end).end}};
}

Silhouette Silhouette::united_with(const Silhouette& other) const {
    std::vector<Run> all;
    std::ranges::merge(runs_, other.runs_, std::back_inserter(all), {}, start_of_run, start_of_run);
    Silhouette both;
    for (const auto [y, begin, end] : all) {
        both.add(y, {begin, end});
    }
    return both;
}

Silhouette Silhouette::clipped_to(const Shape& image) const {
    Silhouette within;
    for (const auto [y, begin, end] : runs_) {
        if (y >= 0 && y < image.height) {
            within.add(y, {std::max(begin, 0), std::min<Index>(end, image.width)});
        }
    }
    return within;
}

Silhouette Silhouette::scaled(Vertex scale, Vertex shift) const {
    Silhouette moved;
    for (auto row = runs_.begin(); row != runs_.end();) {
        const auto next = std::ranges::upper_bound(row, runs_.end(), row->y, {}, &Run::y);
        const Index end = std::llround((row->y + 1) * scale.y + shift.y);
        for (Index y = std::llround(row->y * scale.y + shift.y); y < end; ++y) {
            for (auto run = row; run != next; ++run) {
                moved.add(y, {std::llround(run->begin * scale.x + shift.x),
                              std::llround(run->end * scale.x + shift.x)});
            }
        }
        row = next;
    }
    return moved;
}

/// By union-find over the runs.
std::vector<Silhouette> Silhouette::parts() const {
    std::vector<Index> parents = indices_below(std::ssize(runs_));
    const auto root_of = [&](Index run) {
        while (parents[run] != run) {
            run = parents[run] = parents[parents[run]];
        }
        return run;
    };
    for (Index above = 0, below = 0; below < std::ssize(runs_);) {
        const Run& a = runs_[above];
        const Run& b = runs_[below];
        if (a.y + 1 == b.y && a.begin <= b.end && b.begin <= a.end) {
            parents[root_of(below)] = root_of(above);
        }
        ++(std::pair(a.y + 1, a.end) < std::pair(b.y, b.end) ? above : below);
    }
    std::map<Index, Silhouette> by_root;
    for (Index i = 0; i < std::ssize(runs_); ++i) {
        by_root[root_of(i)].runs_.push_back(runs_[i]);
    }
    return transformed(by_root, [](const auto& part) { return part.second; });
}

/// Each run has two upright sides, and each side two ends. Along a line between rows, the outline
/// joins the first end to the second, the third to the fourth, and so on.
std::vector<Polygon> Silhouette::outlines() const {
    const auto place_of = [&](Index end) {
        const Run& run = runs_[end / 4];
        const bool is_left = end % 4 < 2;
        return std::tuple(run.y + end % 2, is_left ? run.begin : run.end, is_left);
    };
    std::vector<Index> ends = indices_below(4 * std::ssize(runs_));
    std::ranges::stable_sort(ends, {}, place_of);
    std::vector<Index> joined(ends.size());
    for (size_t i = 0; i < ends.size(); ++i) {
        joined[ends[i]] = ends[i ^ 1];
    }
    std::vector<Polygon> all;
    std::vector<bool> is_traced(ends.size() / 2);
    for (Index first = 1; first < std::ssize(ends); first += 2) {
        Polygon corners;
        for (Index end = first; !is_traced[end / 2]; end = joined[end ^ 1]) {
            is_traced[end / 2] = true;
            for (const auto& [y, x, is_left] : {place_of(end), place_of(end ^ 1)}) {
                corners.push_back({static_cast<double>(x), static_cast<double>(y)});
            }
        }
        if (!corners.empty()) {
            all.push_back(std::move(corners));
        }
    }
    return all;
}

}  // namespace dusknet

#include "convert/onnx/view.h"

#include <algorithm>
#include <numeric>

namespace dusknet {
namespace {

using Run = TensorView::Run;

std::vector<Run> merged(const std::vector<Run>& walk) {
    std::vector<Run> runs;
    for (const Run& run : walk) {
        if (run.length == 1) {
            continue;
        }
        if (!runs.empty() && runs.back().stride == run.length * run.stride) {
            runs.back() = {runs.back().length * run.length, run.stride};
        } else {
            runs.push_back(run);
        }
    }
    return runs;
}

/// With the channels dealt out from `groups` groups, which for 1 leaves them in order.
std::vector<Run> walk_with_channels_at(const onnx::Integers& lengths, Index axis, Index groups) {
    const auto at = lengths.begin() + axis;
    const Index before = std::accumulate(lengths.begin(), at, Index{1}, std::multiplies());
    const Index after = std::accumulate(at + 1, lengths.end(), Index{1}, std::multiplies());
    const Index in_group = *at / groups;
    return merged({{before, after * *at}, {in_group, 1}, {groups, in_group}, {after, *at}});
}

/// Cuts a walk into the loops of each axis, if it can be cut there.
std::optional<std::vector<std::vector<Run>>> runs_by_axis(const TensorView& view) {
    std::vector<std::vector<Run>> by_axis(view.rank());
    std::vector<Run> rest = view.walk;
    auto next = rest.begin();
    for (Index axis = 0; axis < view.rank(); ++axis) {
        for (Index left = view.lengths[axis]; left > 1;) {
            const Index taken = std::min(left, next->length);
            if (left % taken != 0 || next->length % taken != 0) {
                return std::nullopt;
            }
            left /= taken;
            next->length /= taken;
            by_axis[axis].push_back({taken, next->stride * next->length});
            next += next->length == 1 ? 1 : 0;
        }
    }
    return by_axis;
}

}  // namespace

TensorView TensorView::in_order(onnx::Integers lengths, const onnx::Integers& order) {
    std::vector<Run> walk(lengths.size());
    Index stride = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
        walk[*axis] = {lengths[*axis], stride};
        stride *= lengths[*axis];
    }
    return {std::move(lengths), merged(walk)};
}

TensorView TensorView::with_channels_at(const onnx::Integers& lengths, Index axis) {
    return {lengths, walk_with_channels_at(lengths, axis, 1)};
}

bool TensorView::has_channels_at(Index axis, const Shape& shape) const {
    return axis >= 0 && axis < rank() && lengths[axis] == shape.channels &&
           walk == walk_with_channels_at(lengths, axis, 1);
}

TensorView TensorView::with_length(Index axis, Index length) const {
    onnx::Integers changed = lengths;
    changed[axis] = length;
    return with_channels_at(changed, axis);
}

std::optional<Index> TensorView::shuffled_groups(Index axis, const Shape& shape) const {
    if (axis >= rank() || lengths[axis] != shape.channels || has_channels_at(axis, shape)) {
        return std::nullopt;
    }
    for (const Run& run : walk) {
        if (shape.channels % run.length == 0 &&
            walk == walk_with_channels_at(lengths, axis, run.length)) {
            return run.length;
        }
    }
    return std::nullopt;
}

std::optional<TensorView> TensorView::transposed(const onnx::Integers& order) const {
    if (std::ranges::is_sorted(order)) {
        return *this;
    }
    const auto by_axis = runs_by_axis(*this);
    if (!by_axis) {
        return std::nullopt;
    }
    std::vector<Run> runs;
    for (const Index axis : order) {
        runs.insert(runs.end(), (*by_axis)[axis].begin(), (*by_axis)[axis].end());
    }
    return TensorView{permuted(lengths, order), merged(runs)};
}

onnx::Integers TensorView::memory_order() const {
    onnx::Integers order = plain_order(rank());
    const auto by_axis = runs_by_axis(*this);
    if (!by_axis) {
        return order;
    }
    onnx::Integers long_axes = order;
    std::erase_if(long_axes, [&](Index axis) { return lengths[axis] == 1; });
    std::ranges::sort(long_axes, std::greater(),
                      [&](Index axis) { return (*by_axis)[axis].back().stride; });
    for (auto next = long_axes.begin(); Index & axis : order) {
        axis = lengths[axis] == 1 ? axis : *next++;
    }
    return order;
}

onnx::Integers places_of(const std::vector<Run>& walk) {
    onnx::Integers places{0};
    for (const Run& run : walk) {
        onnx::Integers inner;
        inner.reserve(places.size() * run.length);
        for (const Index place : places) {
            for (Index i = 0; i < run.length; ++i) {
                inner.push_back(place + i * run.stride);
            }
        }
        places = std::move(inner);
    }
    return places;
}

onnx::Integers plain_order(Index rank) {
    onnx::Integers order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

onnx::Integers moved_last(onnx::Integers order, Index axis) {
    std::erase(order, axis);
    order.push_back(axis);
    return order;
}

onnx::Integers with_last_two_swapped(Index rank) {
    return moved_last(plain_order(rank), rank - 2);
}

onnx::Integers permuted(const onnx::Integers& list, const onnx::Integers& order) {
    onnx::Integers result;
    for (const Index place : order) {
        result.push_back(list[place]);
    }
    return result;
}

}  // namespace dusknet

#include "network/plan/memory_plan.h"

#include <limits>
#include <utility>

#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

/// The unused parts of a block of memory that has no end.
class FreeList {
public:
    /// The lowest place that fits, which is also the likeliest to be in the cache.
    Index take(Index floats) {
        const auto gap = std::ranges::find_if(
            gaps_, [&](const auto& range) { return range.second - range.first >= floats; });
        const auto [begin, end] = *gap;
        gaps_.erase(gap);
        if (begin + floats < end) {
            gaps_[begin + floats] = end;
        }
        return begin;
    }

    void give_back(Range range) {
        if (const auto after = gaps_.find(range.end); after != gaps_.end()) {
            range.end = after->second;
            gaps_.erase(after);
        }
        const auto after = gaps_.lower_bound(range.begin);
        if (after != gaps_.begin() && std::prev(after)->second == range.begin) {
            range.begin = std::prev(after)->first;
        }
        gaps_[range.begin] = range.end;
    }

private:
    std::map<Index, Index> gaps_{{0, std::numeric_limits<Index>::max()}};  // begin to end
};

/// Gives a place back only to a tensor of the same size. Threads share out every tensor in the same
/// proportions, so each then writes memory that is already in its own core's cache. Taking a line
/// from another core is slow, above all if the two share no cache.
class SameSizeSlots {
public:
    Index take(Index floats) {
        std::vector<Index>& unused = unused_[floats];
        if (unused.empty()) {
            return std::exchange(end_, end_ + floats);
        }
        const Index latest = unused.back();
        unused.pop_back();
        return latest;
    }

    void give_back(Range range) {
        unused_[range.size()].push_back(range.begin);
    }

private:
    std::map<Index, std::vector<Index>> unused_;  // by size
    Index end_ = 0;
};

}  // namespace

void MemoryPlan::reserve(Span& handle, Device& device, Index floats, Range lifetime) {
    handle = {};
    if (floats > 0) {
        tensors_.push_back({{&handle}, &device, floats, lifetime});
    }
}

void MemoryPlan::reserve_workspace(Span& handle, Device& device, Index floats) {
    constexpr Range always{0, std::numeric_limits<Index>::max()};
    if (!reuse_ || !workspaces_.contains(&device)) {
        workspaces_[&device] = tensors_.size();
        tensors_.push_back({{}, &device, 1, always});
    }
    Tensor& workspace = tensors_[workspaces_[&device]];
    workspace.handles.push_back(&handle);
    workspace.floats = std::max(workspace.floats, floats);
}

std::map<Device*, double> MemoryPlan::arrange(Mode mode) {
    for (const Tensor& tensor : tensors_) {
        sizes_[tensor.device] += static_cast<double>(aligned(tensor.floats));
    }
    constexpr double beyond_any_machine = 1e17;  // where offsets could overflow
    for (auto& [device, floats] : sizes_) {
        if (reuse_ && floats < beyond_any_machine) {
            floats = static_cast<double>(arrange_on(*device, mode));
        }
    }
    return sizes_;
}

Index MemoryPlan::arrange_on(Device& device, Mode mode) {
    std::stable_sort(tensors_.begin(), tensors_.end(), [](const Tensor& a, const Tensor& b) {
        return std::pair(a.lifetime.begin, b.lifetime.end) <
               std::pair(b.lifetime.begin, a.lifetime.end);
    });
    const Index least = place<FreeList>(device);
    if (mode == Mode::training || device.gpu() != nullptr || cpu::thread_count() == 1) {
        return least;
    }
    // Tensors that need more than this would not have stayed in the caches anyway.
    constexpr Index most_extra_floats = Index{8} << 20;
    const Index in_slots = place<SameSizeSlots>(device);
    return in_slots - least <= most_extra_floats ? in_slots : place<FreeList>(device);
}

template <class Allocator>
Index MemoryPlan::place(Device& device) {
    Allocator unused;
    std::multimap<Index, Range> in_use;  // by the end of their lifetimes
    Index size = 0;
    for (Tensor& tensor : tensors_) {
        if (tensor.device != &device) {
            continue;
        }
        while (!in_use.empty() && in_use.begin()->first <= tensor.lifetime.begin) {
            unused.give_back(in_use.begin()->second);
            in_use.erase(in_use.begin());
        }
        tensor.offset = unused.take(aligned(tensor.floats));
        const Range range{tensor.offset, tensor.offset + aligned(tensor.floats)};
        in_use.emplace(tensor.lifetime.end, range);
        size = std::max(size, range.end);
    }
    return size;
}

void MemoryPlan::allocate() {
    for (const Tensor& tensor : tensors_) {
        Device& device = *tensor.device;
        if (reuse_) {
            Memory& block = blocks_[&device];
            if (!block) {
                block = device.allocate(static_cast<Index>(sizes_[&device]));
            }
            buffers_.emplace_back(tensor.floats, device, block.get() + tensor.offset);
        } else {
            buffers_.emplace_back(tensor.floats).reserve(device);
        }
        for (Span* handle : tensor.handles) {
            *handle = Span(buffers_.back(), device);
        }
    }
}

}  // namespace dusknet

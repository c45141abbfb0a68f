#include "network/plan/memory_plan.h"

#include <limits>

namespace dusknet {
namespace {

/// The unused parts of a block of memory that has no end.
class FreeList {
public:
    /// The lowest place that fits, which is also the likeliest to be in the cache.
    Index take(Index floats) {
        const auto gap = std::find_if(gaps_.begin(), gaps_.end(), [&](const auto& range) {
            return range.second - range.first >= floats;
        });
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

std::map<Device*, double> MemoryPlan::arrange() {
    for (const Tensor& tensor : tensors_) {
        sizes_[tensor.device] += static_cast<double>(aligned(tensor.floats));
    }
    constexpr double beyond_any_machine = 1e17;  // where offsets could overflow
    for (auto& [device, floats] : sizes_) {
        if (reuse_ && floats < beyond_any_machine) {
            floats = static_cast<double>(arrange_on(*device));
        }
    }
    return sizes_;
}

Index MemoryPlan::arrange_on(Device& device) {
    std::stable_sort(tensors_.begin(), tensors_.end(), [](const Tensor& a, const Tensor& b) {
        return std::pair(a.lifetime.begin, b.lifetime.end) <
               std::pair(b.lifetime.begin, a.lifetime.end);
    });
    FreeList unused;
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
        const Range place{tensor.offset, tensor.offset + aligned(tensor.floats)};
        in_use.emplace(tensor.lifetime.end, place);
        size = std::max(size, place.end);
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

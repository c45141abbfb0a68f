#pragma once

#include <deque>
#include <map>

#include "compute/convolution.h"

namespace dusknet {

/// Places tensors in one block of memory for each device. Tensors whose lifetimes do not overlap
/// share memory. Nothing is allocated until allocate(), so a plan can be made just to be measured.
class MemoryPlan {
public:
    /// Without `reuse`, each tensor gets an allocation of its own and keeps its values.
    explicit MemoryPlan(bool reuse = true) : reuse_(reuse) {}

    /// Asks for a tensor that is in use during the moments in `lifetime`. allocate() sets `handle`.
    void reserve(Span& handle, Device& device, Index floats, Range lifetime);

    /// Asks for memory that nothing is kept in between calls. With reuse, a device has just one
    /// such area, as large as the largest request.
    void reserve_workspace(Span& handle, Device& device, Index floats);

    /// Places the tensors, and returns the floats that each device needs.
    std::map<Device*, double> arrange(Mode mode);

    void allocate();

private:
    struct Tensor {
        std::vector<Span*> handles;
        Device* device;
        Index floats;
        Range lifetime;
        Index offset = 0;
    };

    Index arrange_on(Device& device, Mode mode);

    /// Sets the offsets, and returns the size of the block.
    template <class Allocator>
    Index place(Device& device);

    bool reuse_;
    std::vector<Tensor> tensors_;
    std::map<Device*, size_t> workspaces_;  // their places in tensors_
    std::map<Device*, double> sizes_;
    std::map<Device*, Memory> blocks_;
    std::deque<Buffer> buffers_;
};

}  // namespace dusknet

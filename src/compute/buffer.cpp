#include "compute/buffer.h"

#include "base/fail.h"
#include "compute/gpu/buffer_uses.h"
#include "compute/gpu/gpu.h"

namespace dusknet {

Buffer::Buffer(Index size, Device& device, float* memory) : size_(size) {
    copies_.push_back({&device, nullptr, memory, true});
}

float* Buffer::access(Device& device, Access access) {
    if (device.gpu() != nullptr) {
        BufferUses::note(*this, access);
    }
    if (access != Access::overwrite && !copy_on(device).fresh) {
        refresh(device);
    }
    float* data = copy_on(device).data;
    for (Copy& copy : copies_) {
        const bool fresh = copy.device == &device || (copy.fresh && access == Access::read);
        // Written only if it changes, so that threads can share a buffer that stays on one device.
        if (copy.fresh != fresh) {
            copy.fresh = fresh;
        }
    }
    return data;
}

void Buffer::reserve(Device& device) {
    copy_on(device);
}

Buffer::Copy& Buffer::copy_on(Device& device) {
    for (Copy& copy : copies_) {
        if (copy.device == &device) {
            return copy;
        }
    }
    Memory memory = device.allocate(size_);
    float* data = memory.get();
    return copies_.emplace_back(Copy{&device, std::move(memory), data, false});
}

/// Data goes from one GPU to another by way of the host.
void Buffer::refresh(Device& device) {
    const auto source =
        std::find_if(copies_.begin(), copies_.end(), [](const Copy& copy) { return copy.fresh; });
    if (source == copies_.end()) {
        return;
    }
    Gpu* source_gpu = source->device->gpu();
    const float* source_data = source->data;
    Copy& on_host = copy_on(host());
    float* host_data = on_host.data;
    if (!on_host.fresh) {
        transfer(*source_gpu, host_data, source_data);
        on_host.fresh = true;
    }
    if (Gpu* gpu = device.gpu()) {
        transfer(*gpu, copy_on(device).data, host_data);
    }
}

void Buffer::transfer(Gpu& gpu, float* to, const float* from) {
    gpu.copy(to, from, size_, Gpu::Stream::compute);
    gpu.synchronize();
    ++transfers_;
}

Span Span::on(Device& device) const {
    Span moved = *this;
    moved.device_ = &device;
    return moved;
}

Span Span::part(Index offset, Index size) const {
    if (offset < 0 || size < 0 || offset + size > size_) {
        fail("{} floats at offset {} do not fit in a span of {}", size, offset, size_);
    }
    Span part = *this;
    part.offset_ += offset;
    part.size_ = size;
    return part;
}

float* Span::overwrite() const {
    const bool whole = buffer_ != nullptr && size_ == buffer_->size();
    return access(whole ? Access::overwrite : Access::modify);
}

float* Span::access(Access access) const {
    return buffer_ == nullptr ? nullptr : buffer_->access(*device_, access) + offset_;
}

}  // namespace dusknet

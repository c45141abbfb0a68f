#pragma once

#include <functional>
#include <map>

#include "compute/buffer.h"

namespace dusknet {

/// Finds out which buffers some work uses on a GPU. It sees only the calling thread's work.
class BufferUses {
public:
    using List = std::map<Buffer*, bool>;  // whether each is written

    /// Runs `work`.
    static List of(const std::function<void()>& work) {
        List uses;
        const BufferUses listening(uses);
        work();
        return uses;
    }

    static void note(Buffer& buffer, Access access) {
        if (list_ != nullptr) {
            (*list_)[&buffer] |= access != Access::read;
        }
    }

private:
    explicit BufferUses(List& list) {
        list_ = &list;
    }

    ~BufferUses() {
        list_ = nullptr;
    }

    static inline thread_local List* list_ = nullptr;
};

}  // namespace dusknet

#include "base/fail.h"
#include "base/system/memory.h"
#include "base/text.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/threads.h"
#include "compute/device.h"

namespace dusknet {
namespace {

class Host final : public Device {
public:
    std::string name() const override {
        return "cpu";
    }

    std::string description() const override {
        return fmt::format("the CPU ({}, {})", count_of(cpu::thread_count(), "thread"),
                           cpu::instruction_set());
    }

    Index available_bytes() const override {
        return available_memory();
    }

    Memory allocate(Index floats) override {
        const Index bytes = bytes_of(std::max<Index>(floats, 1));
        void* memory = allocate_aligned(bytes);
        if (memory == nullptr) {
            throw OutOfMemory("out of memory: cannot allocate " +
                              describe_bytes(static_cast<double>(bytes)));
        }
        return {static_cast<float*>(memory), [](float* floats) {
                    free_aligned(floats);
                }};
    }
};

}  // namespace

Device& host() {
    static Host device;
    return device;
}

}  // namespace dusknet

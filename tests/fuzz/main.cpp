// libFuzzer's entry, for the reader named by DUSKNET_READER. `make fuzz` runs it.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "compute/cpu/threads.h"
#include "support/readers.h"

namespace {

dusknet::FileReader chosen;

}  // namespace

/// Seeds the corpus, which is the first argument.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
    const char* name = std::getenv("DUSKNET_READER");
    for (const dusknet::FileReader& reader : dusknet::file_readers()) {
        if (name != nullptr && reader.name == name) {
            chosen = reader;
        }
    }
    if (chosen.read == nullptr) {
        dusknet::fail("DUSKNET_READER names no reader");
    }
    for (size_t i = 0; i < chosen.examples.size(); ++i) {
        dusknet::write_file(fmt::format("{}/example-{}", (*arguments)[1], i), chosen.examples[i]);
    }
    dusknet::cpu::set_thread_count(1);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
    static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
    std::ofstream(path).write(reinterpret_cast<const char*>(bytes),
                              static_cast<std::streamsize>(size));
    try {
        chosen.read(path);
    } catch (const dusknet::Error&) {
        return 0;  // a clear refusal is a right answer
    }
    return 0;
}

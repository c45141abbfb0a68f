#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/error.h"
#include "compute/cpu/threads.h"

namespace dusknet {

/// Calls work(i) for each of `count` files, on whichever thread is free, since files differ in
/// size. Returns for each the message of the Error that it threw, or an empty one.
template <class Work>
std::vector<std::string> try_in_parallel(Index count, const Work& work) {
    std::vector<std::string> errors(count);
    std::atomic<Index> next = 0;
    cpu::run_workers(cpu::workers_for(count, 1), [&](Index /*worker*/) {
        for (Index i = next++; i < count; i = next++) {
            try {
                work(i);
            } catch (const Error& error) {
                errors[i] = error.what();
            }
        }
    });
    return errors;
}

}  // namespace dusknet

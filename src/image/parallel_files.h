#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/error.h"
#include "compute/cpu/threads.h"
#include "image/decoding_memory.h"

namespace dusknet {

/// Calls work(i) for each of `count` files, on whichever thread is free, since files differ in
/// size. Returns for each the message of the Error that it threw, or an empty one. Running out
/// of memory is no fault of a file's: it stops the work, and is thrown.
template <class Work>
std::vector<std::string> try_in_parallel(Index count, const Work& work) {
    std::vector<std::string> errors(count);
    std::atomic<Index> next = 0;
    cpu::run_workers(cpu::workers_for(count, 1), [&](Index /*worker*/) {
        for (Index i = next++; i < count; i = next++) {
            try {
                const DecodingTurn turn;  // lasts while the work holds its image
                work(i);
            } catch (const OutOfMemory&) {
                next = count;
                throw;
            } catch (const Error& error) {
                errors[i] = error.what();
            }
        }
    });
    return errors;
}

/// Throws the first of what try_in_parallel() has returned.
inline void require_no_errors(const std::vector<std::string>& errors) {
    for (const std::string& error : errors) {
        if (!error.empty()) {
            throw Error(error);
        }
    }
}

}  // namespace dusknet

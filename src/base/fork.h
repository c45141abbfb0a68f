#pragma once

#include <memory>

#include "base/system/process.h"

namespace dusknet {

/// The process's one State, which holds a mutex and what that guards. A forked child gets a new
/// one, since the thread that had locked the old one is not there to unlock it.
template <class State>
State& state_of_process() {
    static State state;
    [[maybe_unused]] static const bool is_renewed = [] {
        call_after_fork([] { std::construct_at(&state); });
        return true;
    }();
    return state;
}

}  // namespace dusknet

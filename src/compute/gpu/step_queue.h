#pragma once

#include <functional>
#include <memory>

#include "base/warn.h"
#include "compute/buffer.h"

namespace dusknet {

/// Runs steps that each take one input from the host and give one result back.
///
/// On a GPU, one step's input goes up while the step before runs, and from the second time on a
/// step is replayed as a graph. Elsewhere a step has run by the time that submit() returns.
class StepQueue {
public:
    virtual ~StepQueue() = default;

    /// How many steps may be submitted before the first one's result is taken.
    virtual Index capacity() const = 0;

    /// Host memory for the next step's input. There are capacity() such areas, used in turn.
    virtual float* next_input() = 0;

    /// `work` calls the step's ops. All steps that say `can_replay` must call the same ones with
    /// the same arguments, because a GPU records one of them and replays that for the rest.
    virtual void submit(bool can_replay, const std::function<void()>& work) = 0;

    /// Waits for the oldest step. Its result stays valid until the next submit().
    virtual const float* take_result() = 0;
};

/// Steps read `input` and write `result`. `gpu` is the one that does all their work, or null.
std::unique_ptr<StepQueue> make_step_queue(Gpu* gpu, Buffer& input, Span result, const Warn& warn);

}  // namespace dusknet

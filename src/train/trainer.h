#pragma once

#include <span>

#include "compute/gpu/step_queue.h"
#include "train/batch_layout.h"
#include "train/class_masks.h"
#include "train/distributed/all_reduce.h"
#include "train/optim/optimizer.h"
#include "train/optim/rate_schedule.h"

namespace dusknet {

struct TrainerOptions {
    std::uint64_t seed = default_seed;
    std::optional<Index> steps{};  // of the run, which shape the schedule; by default max_batches
    std::optional<TargetSpec> targets{};  // as batches will hold them; by default dense
    Communicator& ranks = single_process();
    const Targets* labels = nullptr;  // of the training set, for class_weights=auto
};

/// Takes training steps: forward and backward for each subdivision, then one update.
/// On a GPU a step runs while the caller fills the next batch, so its loss arrives later.
class Trainer {
public:
    explicit Trainer(Plan& plan, const TrainerOptions& options = {});

    /// Where the next step's samples go.
    HostBatch next_batch();

    /// Starts step number `step`, from 1, on `samples` samples, of which that batch holds this
    /// rank's share.
    void start_step(Index step, Index samples);

    /// The steps that have been started and not finished.
    Index unfinished() const {
        return started_ - finished_;
    }

    /// How many may be unfinished at once.
    Index capacity() const {
        return queue_->capacity();
    }

    /// Waits for the oldest step, and returns the sum of its samples' losses. If that is not
    /// finite, neither that step nor any later one changes what is learned.
    float finish_step();

    /// The sum of each of the loss's parts, for the step that has just been finished.
    std::span<const float> loss_parts() const {
        return loss_parts_;
    }

    /// Takes inputs of another size from now on. No step may be unfinished.
    void resize(const Shape& input);

    /// From now on a batch holds descriptors, from which a step makes its inputs on the GPU. No
    /// step may be unfinished.
    void take_descriptors_for(const ResidentInputs& resident);

    const RateSchedule& schedule() const {
        return schedule_;
    }

    Optimizer& optimizer() {
        return optimizer_;
    }

private:
    void make_queue();
    Span inputs_of(Span batch, Index samples);
    void run_step(Index samples);

    Plan& plan_;
    Communicator& ranks_;
    RateSchedule schedule_;
    Optimizer optimizer_;
    ClassMasks class_masks_{plan_};
    TargetSpec targets_;
    std::optional<BatchLayout> layout_;
    Buffer batch_;
    const ResidentInputs* resident_ = nullptr;
    Buffer made_inputs_;  // from descriptors
    Buffer loss_;         // and then its parts
    std::span<const float> loss_parts_;
    Buffer halted_{1};
    Buffer class_weights_;  // empty if all classes count alike
    std::unique_ptr<StepQueue> queue_;
    std::optional<AllReduce> all_reduce_;
    Index started_ = 0;
    Index finished_ = 0;
};

/// How much each class counts in the training loss, or nothing if all count alike. Automatic
/// weights need the training set's `labels`, and are left out without them.
/// Throws if the cfg's `class_weights` do not suit the network or the labels.
std::vector<float> weigh_classes(const Architecture& network, const Targets* labels);

/// The plan that a Trainer needs: it takes one subdivision at a time, or a rank's share of one.
PlanOptions training_plan(const Model& model, Index ranks = 1);

/// Takes a step whose loss was not finite again, on an unfused plan, to see where that began.
/// Returns the end of a sentence, such as ", first in layer 3 [connected]". It is empty if the
/// unfused plan does not fit in memory.
std::string trace_divergence(const Plan& plan, const BatchReader& reader,
                             std::span<const Index> chosen, const BatchKey& key);

}  // namespace dusknet

#include "train/trainer.h"

#include "compute/ops/axpby.h"
#include "compute/ops/update.h"

namespace dusknet {

Trainer::Trainer(Plan& network, std::uint64_t seed, Index steps, Communicator& ranks)
    : network_(network),
      ranks_(ranks),
      schedule_{network.options().rate, steps, seed},
      optimizer_(network, ranks.size == 1),
      layout_(network.architecture(), divide_up(network.options().batch, ranks.size)),
      batch_(layout_.size()),
      queue_(make_step_queue(network.sole_gpu(), batch_, Span(loss_, network.loss_device()))) {
    fill(1, 0, Span(halted_, network.loss_device()));
    if (ranks.size > 1) {
        all_reduce_.emplace(ranks, network, Span(loss_, network.loss_device()));
    }
}

HostBatch Trainer::next_batch() {
    return layout_.in(queue_->next_input());
}

void Trainer::start_step(Index step, Index samples, const SparseView& sparse_inputs) {
    sparse_inputs_ = sparse_inputs;
    const StepState state{random_for(schedule_.seed, RandomUse::steps).stream(step),
                          optimizer_.rates_at(step, schedule_.rate_at(step))};
    state.store(queue_->next_input());
    const bool usual =
        samples == network_.options().batch && !network_.layer_observer && !all_reduce_;
    queue_->submit(usual, [this, samples] { run_step(samples); });
    ++started_;
}

float Trainer::finish_step() {
    ++finished_;
    return *queue_->take_result();
}

void Trainer::run_step(Index samples) {
    const Span batch(batch_, host());
    const Span loss(loss_, network_.loss_device());
    const Span halted(halted_, network_.loss_device());
    const Index in_pass = network_.plan().batch;
    optimizer_.begin_step(sparse_inputs_);
    const Range mine = ranks_.share_of(samples);
    for (Index first = 0; first < mine.size(); first += in_pass) {
        const Index count = std::min(in_pass, mine.size() - first);
        const Pass pass{.batch = count,
                        .first_sample = mine.begin + first,
                        .step_state = batch,
                        .sparse_input = sparse_inputs_.rows > 0
                                            ? sparse_inputs_.row_slice(first, count)
                                            : SparseView{},
                        .adds_to_gradients = first > 0};
        network_.forward(batch.from(layout_.input_offset(first)), pass);
        network_.measure_loss(pass, batch.from(layout_.target_offset(first)), {loss, first > 0},
                              1 / static_cast<float>(samples));
        network_.backward(pass, [this, is_last = first + count == mine.size()](const Layer& layer) {
            if (all_reduce_ && is_last) {
                all_reduce_->passed(layer);
            }
        });
    }
    if (mine.size() == 0) {  // a short batch has not reached this rank
        fill(1, 0, loss);
        for (ParameterStore& store : network_.parameter_stores()) {
            fill(store.gradients.size(), 0, Span(store.gradients, *store.device));
        }
    }
    if (all_reduce_) {
        all_reduce_->finish();
    }
    halt_unless_finite(loss, halted);
    optimizer_.update(batch, halted);
}

}  // namespace dusknet

#include "train/trainer.h"

#include "compute/ops/axpby.h"
#include "compute/ops/update.h"
#include "data/resident/resident_inputs.h"

namespace dusknet {

Trainer::Trainer(Plan& plan, const TrainerOptions& options)
    : plan_(plan),
      ranks_(options.ranks),
      schedule_{plan.model().options().rate,
                options.steps.value_or(plan.model().options().max_batches), options.seed},
      optimizer_(plan, ranks_.size == 1),
      targets_(options.targets.value_or(
          TargetSpec{TargetKind::dense, plan.architecture().output_shape()})),
      loss_(1 + std::ssize(plan.architecture().loss_parts())) {
    make_queue();
    fill(1, 0, Span(halted_, plan.loss_device()));
    const std::vector<float> weights = weigh_classes(plan.architecture(), options.labels);
    if (!weights.empty()) {
        class_weights_ = Buffer(std::ssize(weights));
        std::copy(weights.begin(), weights.end(), class_weights_.access(host(), Access::overwrite));
        class_weights_.access(plan.loss_device(), Access::read);  // so that no step copies them
    }
    if (ranks_.size > 1) {
        all_reduce_.emplace(ranks_, plan, Span(loss_, plan.loss_device()));
    }
}

void Trainer::make_queue() {
    const Index samples = divide_up(plan_.model().options().batch, ranks_.size);
    const Index input_floats = plan_.architecture().data.input.floats();
    layout_.emplace(resident_ != nullptr ? InputDescriptor::floats : input_floats, targets_,
                    samples);
    made_inputs_ = Buffer(resident_ != nullptr ? samples * input_floats : 0);
    batch_ = Buffer(layout_->size());
    queue_ = make_step_queue(plan_.sole_gpu(), batch_, Span(loss_, plan_.loss_device()),
                             plan_.model().warn);
}

void Trainer::resize(const Shape& input) {
    queue_.reset();
    plan_.resize(input);
    targets_.shape = plan_.architecture().data.targets.shape;
    make_queue();
}

void Trainer::take_descriptors_for(const ResidentInputs& resident) {
    queue_.reset();
    resident_ = &resident;
    make_queue();
}

Span Trainer::inputs_of(Span batch, Index samples) {
    if (resident_ == nullptr) {
        return layout_->inputs(batch);
    }
    const Span made(made_inputs_, host());
    resident_->make_inputs(layout_->inputs(batch), samples, made);
    return made;
}

HostBatch Trainer::next_batch() {
    return layout_->in(queue_->next_input());
}

void Trainer::start_step(Index step, Index samples) {
    const StepState state{random_for(schedule_.seed, RandomUse::steps).stream(step),
                          optimizer_.rates_at(step, schedule_.rate_at(step)),
                          step * plan_.model().options().batch};
    state.store(queue_->next_input());
    plan_.refresh();
    plan_.model().begin_update();
    const bool can_replay =
        samples == plan_.model().options().batch && !plan_.layer_observer && !all_reduce_;
    queue_->submit(can_replay, [this, samples] { run_step(samples); });
    ++started_;
}

float Trainer::finish_step() {
    ++finished_;
    const float* losses = queue_->take_result();
    loss_parts_ = {losses + 1, losses + loss_.size()};
    return losses[0];
}

void Trainer::run_step(Index samples) {
    const Span batch(batch_, host());
    const Span loss(loss_, plan_.loss_device());
    const Span halted(halted_, plan_.loss_device());
    const Span class_weights =
        class_weights_.size() > 0 ? Span(class_weights_, plan_.loss_device()) : Span{};
    const Index in_pass = plan_.options().batch;
    const Range mine = ranks_.share_of(samples);
    const Span inputs = inputs_of(batch, mine.size());
    optimizer_.begin_step(inputs, mine.size());
    for (Index first = 0; first < mine.size(); first += in_pass) {
        const Pass pass{.batch = std::min(in_pass, mine.size() - first),
                        .first_sample = mine.begin + first,
                        .step_state = batch,
                        .adds_to_gradients = first > 0};
        plan_.forward(inputs.from(first * plan_.architecture().data.input.floats()), pass);
        plan_.measure_loss(pass, layout_->targets(batch, first), {loss, first > 0},
                           1 / static_cast<float>(samples), class_weights);
        const bool is_last = first + pass.batch == mine.size();
        plan_.backward(pass, [this, is_last](const Layer& layer) {
            if (all_reduce_ && is_last) {
                all_reduce_->passed(layer);
            }
        });
    }
    if (mine.size() == 0) {  // a short batch has not reached this rank
        fill(loss.size(), 0, loss);
        for (const ParameterStore& store : plan_.model().stores()) {
            fill(store.learned, 0, plan_.gradients_of(store));
        }
    }
    if (all_reduce_) {
        all_reduce_->finish();
    }
    class_masks_.apply();
    halt_unless_finite(loss, halted);
    optimizer_.update(batch, halted);
}

PlanOptions training_plan(const Model& model, Index ranks) {
    return {Mode::training, divide_up(model.options().pass_batch(), ranks)};
}

}  // namespace dusknet

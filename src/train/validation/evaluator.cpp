#include "train/validation/evaluator.h"

#include <numeric>
#include <queue>

#include "compute/ops/axpby.h"

namespace dusknet {

Evaluator::Evaluator(Model& model, const Samples& samples, Index batch, const DetectionRules& rules)
    : plan_(model, {Mode::inference, model.data_spec().input.is_proportional ? 1 : batch}),
      setup_{plan_.architecture(), samples, rules},
      reader_(samples, model.data_spec()) {
    model.architecture().require_objectives();
    metric_ = training_of(setup_.network.data).make_metric(setup_);
    make_queue();
}

void Evaluator::make_queue() {
    decoded_ = setup_.network.with_companions(plan_.objectives());
    layout_.emplace(setup_.network.data.input.floats(), reader_.targets(), plan_.options().batch);
    batch_ = Buffer(layout_->size());
    results_ = Buffer(output_offset(decoded_.size()));
    const Span results(results_, plan_.loss_device());
    queue_ = make_step_queue(plan_.sole_gpu(), batch_, results, plan_.model().warn);
    fill(results_.size(), 0, results);
}

Shape Evaluator::input_for(Index sample) const {
    return plan_.model().data_spec().input.shape_for(setup_.samples.image_shape(sample));
}

/// No batch may be pending.
void Evaluator::resize(const Shape& input) {
    queue_.reset();
    plan_.resize(input);
    plan_.refresh();
    reader_.resize(input);
    make_queue();
}

void Evaluator::follow_training() {
    calibrates_ = true;
    if (!setup_.network.data.input.is_proportional) {
        frozen_ = FrozenOutputs::make(plan_, setup_.samples.size(), reader_.targets().floats());
    }
}

Index Evaluator::loss_floats() const {
    return 1 + std::ssize(setup_.network.loss_parts());
}

Index Evaluator::output_offset(size_t objective) const {
    Index offset = aligned(loss_floats());
    for (size_t before = 0; before < objective; ++before) {
        offset += aligned(plan_.options().batch * decoded_[before]->shape.size());
    }
    return offset;
}

std::vector<MetricName> Evaluator::names() const {
    std::vector<MetricName> all = metric_->names();
    if (setup_.network.has_loss()) {
        all.push_back(loss_name);
    }
    return all;
}

double Evaluator::show_metric(Range mine, Index gap) {
    plan_.refresh();
    metric_ = training_of(setup_.network.data).make_metric(setup_);
    seen_ = 0;
    double loss = 0;
    std::queue<PendingBatch> pending;  // on a GPU, one batch is read while another runs
    for (Index next = mine.begin; next < mine.end || !pending.empty();) {
        const bool fits = next < mine.end && input_for(next) == setup_.network.input_shape();
        if (!fits && pending.empty()) {
            resize(input_for(next));
        } else if (fits && std::ssize(pending) < queue_->capacity()) {
            pending.push(start_batch({next, std::min(next + plan_.options().batch, mine.end)}));
            seen_ += pending.back().samples.size();
            next = pending.back().samples.end + gap;
        } else {
            loss += finish_batch(pending.front());
            pending.pop();
        }
    }
    return loss;
}

Index Evaluator::evaluate_about(Index most) {
    const Index count = setup_.samples.size();
    show_metric({0, count}, std::max<Index>(count - most, 0) * plan_.options().batch / most);
    return seen_;
}

Metrics Evaluator::evaluate(Communicator& ranks) {
    const Index count = setup_.samples.size();
    double loss = show_metric(ranks.share_of(count), 0);
    metric_->gather(ranks);
    if (calibrates_) {
        metric_->calibrate(plan_.model());
    }
    std::vector<double> values = metric_->values();
    ranks.sum({&loss, 1});
    values.push_back(loss / static_cast<double>(count));
    Metrics metrics{count};
    for (const MetricName& name : names()) {
        metrics.entries.push_back({name, values[metrics.entries.size()]});
    }
    return metrics;
}

Evaluator::PendingBatch Evaluator::start_batch(Range samples) {
    std::vector<Index> chosen(samples.size());
    std::iota(chosen.begin(), chosen.end(), samples.begin);
    const HostBatch batch = layout_->in(queue_->next_input());
    if (!frozen_ || !frozen_->has(samples)) {
        reader_.read(chosen, batch);
    }
    queue_->submit(samples.size() == plan_.options().batch,
                   [&] { run_batch(samples, batch.targets); });
    return {samples, batch.targets};
}

void Evaluator::run_batch(Range samples, float* targets) {
    const Pass pass{samples.size()};
    const Span batch(batch_, host());
    const Span results(results_, plan_.loss_device());
    if (frozen_) {
        frozen_->forward(samples, layout_->inputs(batch), targets);
    } else if (!calibrates_) {
        views_.forward(layout_->inputs(batch), pass);
    } else {
        plan_.forward(layout_->inputs(batch), pass);
    }
    plan_.measure_loss(pass, layout_->targets(batch), {results.part(0, loss_floats())});
    for (size_t i = 0; const Layer* layer : decoded_) {
        copy_or_add(pass.batch * layer->shape.size(),
                    plan_.output_of(layer->index).on(results.device()),
                    {results.from(output_offset(i++))});
    }
}

/// Shows the batch's samples to the metric, and returns the sum of their losses.
double Evaluator::finish_batch(const PendingBatch& batch) {
    const float* results = queue_->take_result();
    const TargetSpec& targets = reader_.targets();
    std::vector<const float*> outputs(decoded_.size());
    for (Index i = 0; i < batch.samples.size(); ++i) {
        for (size_t k = 0; k < outputs.size(); ++k) {
            outputs[k] = results + output_offset(k) + i * decoded_[k]->shape.size();
        }
        const float* target =
            targets.kind == TargetKind::dense ? batch.targets + i * targets.floats() : nullptr;
        metric_->add({batch.samples.begin + i, outputs, target});
    }
    return results[0];
}

}  // namespace dusknet

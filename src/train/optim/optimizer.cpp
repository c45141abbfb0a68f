#include "train/optim/optimizer.h"

#include "compute/ops/axpby.h"
#include "compute/ops/update.h"
#include "compute/step_state.h"

#include <utility>

namespace dusknet {
namespace {

Span part_of(Buffer& buffer, Device& device, Range floats) {
    return buffer.size() > 0 ? Span(buffer, device).part(floats.begin, floats.size()) : Span{};
}

}  // namespace

Optimizer::Optimizer(Plan& network, bool lazy)
    : network_(network), rule_(network.options().update) {
    for (const ParameterStore& store : network.parameter_stores()) {
        const Index squares = rule_.optimizer == OptimizerKind::adam ? store.learned : 0;
        Moments& moments = moments_.emplace_back(Moments{Buffer(store.learned), Buffer(squares)});
        fill(store.learned, 0, Span(moments.velocities, *store.device));
        fill(squares, 0, Span(moments.squares, *store.device));
    }
    const Parameter* weights = network.architecture().sparse_weights;
    if (!lazy || weights == nullptr || !weights->learns()) {
        return;
    }
    const UpdateRule rule = rule_for(network.parameter_stores().front().groups.front());
    if (LazySgd::can_follow(rule)) {
        const Index features = network.options().input.size();
        lazy_.emplace(LazySgd::Rows{features, weights->size() / features, weights->values,
                                    Span(moments_.front().velocities, host()), weights->gradient},
                      rule);
    }
}

UpdateRule Optimizer::rule_for(const ParameterStore::Group& group) const {
    UpdateRule rule = rule_;
    rule.decay = group.decays ? rule.decay : 0;
    rule.tuning = group.tuning;
    return rule;
}

StepRates Optimizer::rates_at(Index step, double learning_rate) const {
    const auto correction = [&](double momentum) {
        return static_cast<float>(
            rule_.optimizer == OptimizerKind::adam ? 1 / (1 - std::pow(momentum, step)) : 1);
    };
    return {static_cast<float>(learning_rate), correction(rule_.momentum),
            correction(rule_.square_momentum)};
}

void Optimizer::begin_step(const SparseView& sparse_inputs) {
    const Parameter* weights = network_.architecture().sparse_weights;
    if (lazy_) {
        lazy_->begin_step(sparse_inputs);
    } else if (weights != nullptr && weights->learns()) {
        fill(weights->size(), 0, weights->gradient);
    }
}

void Optimizer::update(Span step_state, Span halted) {
    if (lazy_ && *halted.on(host()).read() == 0) {
        lazy_->end_step(StepState::load(step_state.read()).rates);
    }
    bool is_done = lazy_.has_value();
    auto moments = moments_.begin();
    for (ParameterStore& store : network_.parameter_stores()) {
        Device& device = *store.device;
        for (const ParameterStore::Group& group : store.groups) {
            if (!std::exchange(is_done, false)) {
                apply_update({.rule = rule_for(group),
                              .step_state = step_state.on(device),
                              .halted = halted.on(device),
                              .gradients = part_of(store.gradients, device, group.floats),
                              .velocities = part_of(moments->velocities, device, group.floats),
                              .squares = part_of(moments->squares, device, group.floats),
                              .values = part_of(store.values, device, group.floats)});
            }
        }
        ++moments;
    }
}

void Optimizer::settle() {
    if (lazy_) {
        lazy_->settle();
    }
}

std::vector<Optimizer::Kept> Optimizer::kept_arrays() {
    std::vector<Kept> kept;
    for (const auto& layer : network_.layers()) {
        auto moments = moments_.begin();
        auto store = network_.parameter_stores().begin();
        for (; store->device != layer->device; ++store) {
            ++moments;
        }
        for (const Parameter* parameter : layer->own_parameters()) {
            kept.push_back({parameter, parameter->values.on(host())});
            const Range floats{parameter->offset, parameter->offset + parameter->size()};
            for (Buffer* buffer : {&moments->velocities, &moments->squares}) {
                if (parameter->learns() && buffer->size() > 0) {
                    kept.push_back({parameter, part_of(*buffer, host(), floats)});
                }
            }
        }
    }
    return kept;
}

OptimizerState Optimizer::state() {
    OptimizerState state{
        static_cast<Index>(rule_.optimizer), {}, lazy_ ? lazy_->backlog : LazySgd::Backlog{}};
    for (const Kept& kept : kept_arrays()) {
        std::vector<float>& array = state.arrays.emplace_back(kept.values.size());
        const float* values = kept.values.read();
        for_each_value(kept.parameter->file_axes,
                       [&](Index in_file, Index in_memory) { array[in_file] = values[in_memory]; });
    }
    return state;
}

bool Optimizer::restore(const OptimizerState& state) {
    const std::vector<Kept> arrays = kept_arrays();
    const auto same_size = [](const Kept& kept, const std::vector<float>& array) {
        return kept.values.size() == std::ssize(array);
    };
    if (state.method != static_cast<Index>(rule_.optimizer) ||
        !std::equal(arrays.begin(), arrays.end(), state.arrays.begin(), state.arrays.end(),
                    same_size) ||
        state.backlog.current_at.size() != (lazy_ ? lazy_->backlog.current_at.size() : 0)) {
        return false;
    }
    auto array = state.arrays.begin();
    for (const Kept& kept : arrays) {
        float* values = kept.values.modify();
        for_each_value(kept.parameter->file_axes, [&](Index in_file, Index in_memory) {
            values[in_memory] = (*array)[in_file];
        });
        ++array;
    }
    if (lazy_) {
        lazy_->backlog = state.backlog;
    }
    network_.prepare();
    return true;
}

}  // namespace dusknet

#include "train/optim/optimizer.h"

#include <fmt/format.h>

#include <cmath>

#include "compute/ops/update.h"

namespace dusknet {
namespace {

constexpr const char* average_prefix = "average/";

}  // namespace

Optimizer::Optimizer(Plan& plan, bool is_single_process)
    : model_(plan.model()), rule_(model_.options().update) {
    const NetOptions& options = model_.options();
    if (options.ema_alpha > 0) {
        average_.emplace(model_, options.ema_alpha);
    }
    const bool may_be_lazy = is_single_process && options.clip_norm == 0 && !average_;
    for (ParameterStore& store : model_.stores()) {
        if (store.learned > 0) {
            gradients_.push_back(plan.gradients_of(store));
            square_sums_ = Buffer(square_sums_.size() + square_sum_count(store.learned));
        }
        for (const ParameterGroup& group : store.groups) {
            UpdateRule rule = rule_;
            rule.decay = group.first().decays() ? rule.decay : 0;
            rule.settings = group.first().settings;
            const auto part_of = [&](Span all) {
                return all.part(group.floats.begin, group.floats.size());
            };
            const UpdaterSetup setup{
                group,         rule,       part_of(store.span()), part_of(plan.gradients_of(store)),
                options.batch, may_be_lazy};
            std::unique_ptr<Updater> special = rule.settings.takes_muon
                                                   ? make_muon_updater(setup, options.muon)
                                                   : make_lazy_sgd_updater(setup);
            groups_.push_back({group, special ? std::move(special) : make_dense_updater(setup)});
        }
    }
}

StepRates Optimizer::rates_at(Index step, double learning_rate) const {
    const auto correction = [&](double momentum) {
        return static_cast<float>(rule_.is_adam() ? 1 / (1 - std::pow(momentum, step)) : 1);
    };
    return {static_cast<float>(learning_rate), correction(rule_.momentum),
            correction(rule_.square_momentum), average_ ? average_->share_of(step) : 0};
}

void Optimizer::begin_step(Span inputs, Index samples) {
    for (const auto& [group, updater] : groups_) {
        updater->begin_step(inputs, samples);
    }
}

/// What keeps the L2 norm of all gradients together within clip_norm. It is one float, and never
/// visits the host.
Span Optimizer::measure_clipping_factor() {
    for (Index next = 0; const Span& gradients : gradients_) {
        const Index sums = square_sum_count(gradients.size());
        sum_squares(gradients, Span(square_sums_, gradients.device()).part(next, sums));
        next += sums;
    }
    Device& device = gradients_.empty() ? host() : gradients_.back().device();
    const Span factor(clipping_factor_, device);
    find_clipping_factor({square_sums_, device}, model_.options().clip_norm, factor);
    return factor;
}

void Optimizer::update(Span step_state, Span halted) {
    const Span gradient_factor =
        model_.options().clip_norm > 0 ? measure_clipping_factor() : Span{};
    for (const auto& [group, updater] : groups_) {
        updater->update(step_state, halted, gradient_factor);
    }
    if (average_) {
        average_->update(step_state, halted);
    }
}

void Optimizer::swap_average() {
    if (average_) {
        average_->swap_with_model();
    }
}

bool Optimizer::flush() {
    model_.begin_update();
    bool had_updates = false;
    for (const auto& [group, updater] : groups_) {
        had_updates |= updater->flush();
    }
    return had_updates;
}

std::vector<Optimizer::TaggedArray> Optimizer::list_arrays() {
    std::vector<TaggedArray> arrays;
    for (const Parameter* parameter : list_parameters(model_.architecture().layers)) {
        arrays.push_back({state_prefix(*parameter) + "values", parameter, parameter->values});
    }
    for (const auto& [group, updater] : groups_) {
        for (const auto& [name, values] : updater->state_arrays()) {
            for (const Parameter* parameter : group.parameters) {
                arrays.push_back(
                    {state_prefix(*parameter) + std::string(name), parameter,
                     values.part(parameter->offset - group.floats.begin, parameter->size())});
            }
        }
    }
    return arrays;
}

Records Optimizer::save() {
    Records state = save_without_average();
    if (average_) {
        average_->save(state, average_prefix);
    }
    return state;
}

Records Optimizer::save_without_average() {
    Records state;
    state.put(optimizer_kind_tag, std::vector{static_cast<Index>(rule_.optimizer)});
    for (const auto& [tag, parameter, values] : list_arrays()) {
        state.put(tag, parameter->to_file_order(values));
    }
    for (const auto& [group, updater] : groups_) {
        updater->save(state, state_prefix(group.first()));
    }
    return state;
}

bool Optimizer::restore(Records state) {
    const Records averages = state.extract(average_prefix);  // a run may gain or lose them
    const std::vector<TaggedArray> arrays = list_arrays();
    const auto fits = [&](const TaggedArray& array) {
        return static_cast<Index>(state.byte_count(array.tag)) == bytes_of(array.values.size());
    };
    const auto restores = [&](const UpdatedGroup& updated) {
        return updated.updater->restore(state, state_prefix(updated.group.first()));
    };
    if (state.tags() != save_without_average().tags() ||
        state.get<Index>(optimizer_kind_tag) != std::vector{static_cast<Index>(rule_.optimizer)} ||
        !std::all_of(arrays.begin(), arrays.end(), fits) ||
        !std::all_of(groups_.begin(), groups_.end(), restores)) {
        return false;
    }
    model_.begin_change();
    for (const auto& [tag, parameter, values] : arrays) {
        parameter->from_file_order(state.get<float>(tag)->data(), values);
    }
    if (average_) {
        average_->restore(averages);
    }
    return true;
}

std::string state_prefix(const Parameter& parameter) {
    return fmt::format("{}/{}/", parameter.layer, parameter.name);
}

}  // namespace dusknet

#include "network/plan/plan.h"

#include "base/fail.h"
#include "compute/gpu.h"
#include "network/plan/memory_check.h"

namespace dusknet {

Plan::Plan(Architecture architecture, const PlanOptions& plan)
    : Plan(std::move(architecture), plan, WithoutMemory{}) {
    reserve_memory();
    connect_inputs();
    connect_gradients();
}

Plan::Plan(Architecture architecture, const PlanOptions& plan, WithoutMemory /*tag*/)
    : architecture_(std::move(architecture)), plan_(plan) {
    for (const auto& layer : layers()) {
        layer->mode = plan.mode;
        const auto on_its_device = [&](const auto& store) {
            return store.device == layer->device;
        };
        if (std::none_of(stores_.begin(), stores_.end(), on_its_device)) {
            stores_.emplace_back(architecture_, *layer->device, plan.mode);
        }
    }
    wire();
}

double Plan::bytes_needed(Architecture architecture, const PlanOptions& plan) {
    Plan network(std::move(architecture), plan, WithoutMemory{});
    double bytes = 0;
    for (const ParameterStore& store : network.stores_) {
        bytes += bytes_on_device(network.architecture_, plan, store,
                                 [&](Index batch) { return network.plan_memory(batch).arrange(); });
    }
    return bytes;
}

void Plan::wire() {
    const bool training = plan_.mode == Mode::training;
    if (training) {
        kept_.push_back(architecture_.objective().source);
    } else {
        kept_.push_back(layers().back()->index);
        if (const auto& objective = layers().back()->objective) {
            kept_.push_back(objective->source);
        }
        for (const Layer* head : architecture_.heads()) {
            kept_.push_back(head->index);
        }
    }
    order_ = plan_.fused ? order_fused(layers(), kept_) : order_as_written(layers());
    if (training) {
        order_backward(layers(), loss_source().index, order_);
    }
}

/// Layer i goes forward at moment i and back at moment `end - 1 - i`. The loss comes between.
MemoryPlan Plan::plan_memory(Index batch) {
    const Index count = std::ssize(layers());
    const Index end = 2 * count + 1;
    const auto back = [&](Index layer) {
        return end - 1 - layer;
    };

    std::vector<Index> last_read(count);
    std::vector<Index> first_gradient(count, end);
    const auto note_use = [&](Index layer, Index read_at, Index gradient_at) {
        if (layer != network_input) {
            last_read[layer] = std::max(last_read[layer], read_at);
            first_gradient[layer] = std::min(first_gradient[layer], gradient_at);
        }
    };
    for (const Layer* layer : order_.forward) {
        for (const Input& input : layer->inputs) {
            note_use(input.layer, layer->index, end);
        }
    }
    for (const Layer* layer : order_.backward) {
        note_use(layer->index, back(layer->index), end);
        for (const Input& input : layer->inputs) {
            note_use(input.layer, back(layer->index), back(layer->index));
        }
    }
    for (const Index layer : kept_) {
        note_use(order_.resolve(layer), count, count);
    }

    MemoryPlan memory(plan_.fused);
    for (Layer* layer : order_.forward) {
        const Index i = layer->index;
        const MemoryNeeds needs = layer->plan(batch);
        Device& device = *layer->device;
        memory.reserve(layer->output, device, batch * layer->shape.size(), {i, last_read[i] + 1});
        memory.reserve(layer->saved, device, needs.saved, {i, back(i) + 1});
        memory.reserve(layer->prepared, device, needs.prepared, {0, end});
        memory.reserve_workspace(layer->workspace, device, needs.workspace);
    }
    for (Layer* layer : order_.backward) {
        memory.reserve(layer->output_gradient, *layer->device, batch * layer->shape.size(),
                       {first_gradient[layer->index], back(layer->index) + 1});
    }
    if (const auto& objective = layers().back()->objective; objective && objective->source >= 0) {
        memory.reserve_workspace(loss_workspace_, loss_device(), objective->loss.workspace(batch));
    }
    return memory;
}

void Plan::reserve_memory() {
    check_memory(architecture_, plan_, stores_,
                 [&](Index batch) { return plan_memory(batch).arrange(); });
    memory_ = plan_memory(plan_.batch);
    memory_.arrange();
    memory_.allocate();
    for (ParameterStore& store : stores_) {
        store.clear();
    }
}

void Plan::connect_inputs() {
    for (Layer* layer : order_.forward) {
        for (Input& input : layer->inputs) {
            if (input.layer != network_input) {
                input.values = layers()[input.layer]->output.on(*layer->device);
            }
        }
    }
}

/// The first gradient to reach an output or a parameter replaces what is there, and later ones add
/// to it.
void Plan::connect_gradients() {
    std::vector<bool> reached(layers().size());
    std::vector<bool> parameters_reached(layers().size());
    for (Layer* layer : order_.backward) {
        for (Parameter* parameter : layer->parameters()) {
            parameter->adds_to_gradient = parameters_reached[layer->owner().index];
        }
        parameters_reached[layer->owner().index] = true;
        for (auto input = layer->inputs.rbegin(); input != layer->inputs.rend(); ++input) {
            if (input->layer != network_input) {
                input->gradient = {layers()[input->layer]->output_gradient.on(*layer->device),
                                   reached[input->layer]};
                reached[input->layer] = true;
            }
        }
    }
}

Gpu* Plan::sole_gpu() const {
    return stores_.size() == 1 ? stores_.front().device->gpu() : nullptr;
}

void Plan::prepare() {
    if (plan_.mode == Mode::inference) {
        for (Layer* layer : order_.forward) {
            layer->prepare();
        }
    }
}

void Plan::forward(Span input, const Pass& pass) {
    for (Layer* layer : order_.forward) {
        for (Input& read : layer->inputs) {
            if (read.layer == network_input) {
                read.values = input.on(*layer->device);
            }
        }
        const PrecisionScope precision(*layer->device, options().precision);
        layer->forward(pass);
        if (layer_observer) {
            layer_observer(*layer, Direction::forward);
        }
    }
}

void Plan::backward(const Pass& pass, const std::function<void(const Layer&)>& passed) {
    for (Layer* layer : order_.backward) {
        const PrecisionScope precision(*layer->device, options().precision);
        layer->backward(pass);
        if (passed) {
            passed(*layer);
        }
        if (layer_observer) {
            layer_observer(*layer, Direction::backward);
        }
    }
}

Span Plan::output_of(Index layer) const {
    return layers()[order_.resolve(layer)]->output;
}

Layer& Plan::loss_source() const {
    const Index source = architecture_.objective().source;
    if (source == network_input) {
        fail("{} has no layer before its loss", architecture_.path);
    }
    return *layers()[order_.resolve(source)];
}

Device& Plan::loss_device() const {
    return *loss_source().device;
}

void Plan::measure_loss(const Pass& pass, Span targets, const GradientTarget& total, float weight) {
    const Layer& source = loss_source();
    dusknet::measure_loss(architecture_.objective().loss, pass.batch, source.output,
                          targets.on(*source.device), total, weight, source.output_gradient,
                          loss_workspace_);
}

void Plan::count_correct(const Pass& pass, Span targets, const GradientTarget& total) {
    const Layer& source = loss_source();
    dusknet::count_correct(source.shape, pass.batch, source.output, targets.on(*source.device),
                           total, loss_workspace_);
}

}  // namespace dusknet

#include "network/plan/plan.h"

#include "compute/gpu/gpu.h"
#include "compute/ops/axpby.h"
#include "layers/capabilities.h"
#include "layers/general/general_layer.h"
#include "network/plan/memory_check.h"

namespace dusknet {
namespace {

/// The moments of a step, by which lifetimes are measured. Layer i goes forward at moment i, the
/// losses come next, and then the layers go back in reverse.
struct Timeline {
    Index layers;

    Index loss() const {
        return layers;
    }

    Index backward(Index layer) const {
        return 2 * layers - layer;
    }

    Index end() const {
        return backward(0) + 1;
    }
};

/// For each layer: whether it runs, and its output is the same for any input.
std::vector<bool> find_constant_layers(const ExecutionOrder& order) {
    std::vector<bool> is_constant(order.stand_in.size());
    const auto is_fixed = [&](const Input& input) {
        return input.layer != network_input && is_constant[input.layer];
    };
    for (const Layer* layer : order.forward) {
        is_constant[layer->index] =
            reads_nothing(*layer) || std::ranges::all_of(layer->inputs, is_fixed);
    }
    return is_constant;
}

}  // namespace

Plan::Plan(Model& model, const PlanOptions& options) : Plan(model, options, WithoutMemory{}) {
    check_memory(model, {options});
    allocate();
}

Plan::Plan(Plan* original) : Plan(original->model_, original->options_, WithoutMemory{}) {
    original_ = original;
    allocate();
    for (size_t i = 0; i < kept_tensors_.size(); ++i) {
        *kept_tensors_[i] = *original->kept_tensors_[i];
    }
}

Plan::Plan(Model& model, const PlanOptions& options, WithoutMemory /*tag*/)
    : model_(model),
      options_(options),
      architecture_(model.instantiate(options.input, options.is_streaming)),
      memory_(options.fused) {
    if (options.mode == Mode::training) {
        model.require_float("trained");
        architecture_.require_loss();
    }
    choose_order();
}

void Plan::resize(const Shape& input) {
    architecture_ = model_.instantiate(input);
    options_.input = input;
    memory_ = MemoryPlan(options_.fused);
    packed_version_.reset();
    choose_order();
    allocate();
}

void Plan::allocate() {
    place_tensors();
    require_countable_pixels(architecture_, options_.batch);
    // Trials take memory of their own, so they come before the plan takes its.
    for (Layer* layer : order_.forward) {
        if (auto* tunable = dynamic_cast<Tunable*>(layer)) {
            tunable->tune(model_.warn);
        }
    }
    memory_.arrange(options_.mode);
    memory_.allocate();
    model_.allocate();
    connect_inputs();
    if (options_.mode == Mode::training) {
        allocate_gradients();
        connect_gradients();
    }
}

std::map<Device*, double> Plan::measure(Model& model, const PlanOptions& options) {
    Plan plan(model, options, WithoutMemory{});
    plan.place_tensors();
    return plan.memory_.arrange(options.mode);
}

void Plan::choose_order() {
    const bool training = options_.mode == Mode::training;
    for (const auto& layer : layers()) {
        layer->mode = options_.mode;
    }
    if (training && options_.fused) {
        run_frozen_layers_as_inference(layers());
    }
    objectives_.clear();
    kept_.clear();
    losses_.clear();
    const auto want = [&](Index layer) {
        if (layer != network_input && std::count(kept_.begin(), kept_.end(), layer) == 0) {
            kept_.push_back(layer);
        }
    };
    for (const Layer* layer : architecture_.objectives) {
        if (training || (!layer->objective->is_auxiliary && !options_.last_layer)) {
            objectives_.push_back(layer);
            const std::vector<Index> sources = layer->objective->sources_in(options_.mode);
            std::for_each(sources.begin(), sources.end(), want);
            want(training ? sources.front() : layer->index);
        }
    }
    for (const auto& layer : layers()) {
        const bool is_output = options_.last_layer
                                   ? layer->index == *options_.last_layer
                                   : layer->is_named_output || layer == layers().back();
        if (!training && is_output) {
            want(layer->index);
        }
    }
    order_ = options_.fused ? order_fused(layers(), kept_) : order_as_written(layers());
    if (training) {
        order_backward(layers(), kept_, order_);
    }
    const bool folds_constants = !training && options_.fused && !options_.is_streaming;
    is_constant_ =
        folds_constants ? find_constant_layers(order_) : std::vector<bool>(layers().size());
    if (model_.quantization) {
        assign_bytes(*model_.quantization, order_, options_.fused ? kept_ : order_.stand_in);
    }
    for (const Layer* layer : objectives_) {
        const Objective& objective = *layer->objective;
        if (architecture_.has_loss() && objective.sources.front() != network_input) {
            losses_.push_back({&objective});
            for (const Index source : objective.sources_in(options_.mode)) {
                losses_.back().layers.push_back(layers()[order_.resolve(source)].get());
            }
        }
    }
}

/// An output lives until its last reader has run, forward or back.
std::vector<Range> Plan::output_lifetimes() const {
    const Timeline time{std::ssize(layers())};
    std::vector<Range> lifetimes(layers().size());
    const auto note_read = [&](Index layer, Index moment) {
        if (layer != network_input) {
            lifetimes[layer] = {layer, std::max(lifetimes[layer].end, moment + 1)};
        }
    };
    for (const Layer* layer : order_.forward) {
        note_read(layer->index, layer->index);
        for (const Input& input : layer->inputs) {
            note_read(input.layer, layer->index);
        }
    }
    for (const LayerChain& chain : chains_) {
        note_read(chain.layers.front()->inputs[0].layer, chain.layers.back()->index);
    }
    for (const Index layer : kept_) {
        note_read(order_.resolve(layer), time.loss());
    }
    for (const Layer* layer : order_.backward) {
        note_read(layer->index, time.backward(layer->index));
        for (const Input& input : layer->inputs) {
            note_read(input.layer, time.backward(layer->index));
        }
    }
    return lifetimes;
}

/// Chooses the kernels, and returns the tensors that each layer asks for.
std::vector<TensorRequests> Plan::plan_layers() {
    std::vector<TensorRequests> requests(layers().size());
    for (Layer* layer : order_.forward) {
        for (Input& input : layer->inputs) {
            if (input.layer != network_input) {
                input.zeros = layers()[input.layer]->output_zeros;
            }
        }
        layer->precision = precision_on(*layer->device, architecture_.options.precision);
        requests[layer->index].is_for_one_pass = options_.is_for_one_pass;
        layer->plan(options_.batch, requests[layer->index]);
    }
    if (options_.fused) {
        chains_ = find_chains(layers(), order_, kept_, options_.batch);
    }
    return requests;
}

void Plan::place_tensors() {
    const Timeline time{std::ssize(layers())};
    const Index batch = options_.batch;
    const std::vector<TensorRequests> all_requests = plan_layers();
    const std::vector<Range> lifetimes = output_lifetimes();
    kept_tensors_.clear();
    for (LayerChain& chain : chains_) {
        memory_.reserve_workspace(chain.workspace, *chain.layers.front()->device,
                                  chain.convolutions->workspace_size());
    }
    for (Layer* layer : order_.forward) {
        const Index i = layer->index;
        Device& device = *layer->device;
        const TensorRequests& requests = all_requests[i];
        layer->saved = requests.saved;
        const Index values = batch * layer->shape.size();
        memory_.reserve(layer->output, device, layer->coding ? floats_for_bytes(values) : values,
                        is_constant_[i] ? Range{0, time.end()} : lifetimes[i]);
        for (const auto [tensor, floats] : requests.saved) {
            memory_.reserve(*tensor, device, floats, {i, time.backward(i) + 1});
        }
        for (const auto [tensor, floats] : requests.kept) {
            memory_.reserve(*tensor, device, original_ != nullptr ? 0 : floats, {0, time.end()});
            kept_tensors_.push_back(tensor);
        }
        memory_.reserve_workspace(layer->workspace, device, requests.workspace);
    }

    // An output's gradient lives from its first writer until its own layer has gone back.
    std::vector<Index> first_write(layers().size(), time.end());
    for (PlannedLoss& loss : losses_) {
        for (const Layer* source : loss.layers) {
            first_write[source->index] = time.loss();
        }
        memory_.reserve_workspace(loss.workspace, loss.device(),
                                  loss.objective->loss->workspace_size(batch));
    }
    for (Layer* layer : order_.backward) {
        const Index now = time.backward(layer->index);
        memory_.reserve(layer->output_gradient, *layer->device, batch * layer->shape.size(),
                        {first_write[layer->index], now + 1});
        for (const Input& input : layer->inputs) {
            if (input.layer != network_input) {
                first_write[input.layer] = std::min(first_write[input.layer], now);
            }
        }
    }
}

void Plan::allocate_gradients() {
    for (const ParameterStore& store : model_.stores()) {
        if (gradients_.try_emplace(store.device, store.learned).second) {
            fill(store.learned, 0, gradients_of(store));
        }
    }
    for (const auto& layer : layers()) {
        const Span gradients(gradients_.at(layer->device), *layer->device);
        for (Parameter* parameter : layer->parameters()) {
            if (parameter->offset < gradients.size()) {
                parameter->gradient = gradients.part(parameter->offset, parameter->size());
            }
        }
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
    for (PlannedLoss& loss : losses_) {
        for (const Layer* source : loss.layers) {
            loss.sources.push_back({source->output.on(loss.device()), {}});
        }
    }
}

/// The first gradient to reach an output or a parameter replaces what is there, and later ones add
/// to it. So nothing needs clearing between steps.
void Plan::connect_gradients() {
    std::vector<bool> reached(layers().size());
    std::vector<bool> parameters_reached(layers().size());
    for (PlannedLoss& loss : losses_) {
        for (size_t i = 0; const Layer* source : loss.layers) {
            loss.sources[i++].gradient = {source->output_gradient.on(loss.device()),
                                          reached[source->index]};
            reached[source->index] = true;
        }
    }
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
    return model_.stores().size() == 1 ? model_.stores().front().device->gpu() : nullptr;
}

void Plan::refresh() {
    const Index version =
        options_.mode == Mode::inference ? model_.version() : model_.frozen_version();
    if (packed_version_ == version) {
        return;
    }
    if (original_ != nullptr) {
        original_->refresh();
    }
    for (Layer* layer : order_.forward) {
        if (layer->mode == Mode::inference && original_ == nullptr) {
            layer->prepare();
        }
        if (is_constant_[layer->index]) {
            layer->forward({options_.batch});
        }
    }
    packed_version_ = version;
}

void Plan::forward(Span input, const Pass& pass) {
    // A chain runs when its last layer's turn comes.
    std::span<const LayerChain> chains = layer_observer ? std::span<LayerChain>{} : chains_;
    const auto run = [&](Layer& layer) {
        if (chains.empty() || layer.index < chains.front().layers.front()->index) {
            if (!is_constant_[layer.index]) {
                layer.forward(pass);
            }
        } else if (&layer == chains.front().layers.back()) {
            chains.front().forward(pass);
            chains = chains.subspan(1);
        }
    };
    forward_by(input, std::cref(run));  // since a copy would allocate
}

void Plan::forward_by(Span input, const std::function<void(Layer&)>& run) {
    for (Layer* layer : order_.forward) {
        for (Input& read : layer->inputs) {
            if (read.layer == network_input) {
                read.values = input.on(*layer->device);
            }
        }
        run(*layer);
        if (layer_observer) {
            layer_observer(*layer, Direction::forward);
        }
    }
}

bool Plan::keeps_output_of(const Layer& layer) const {
    return std::ranges::any_of(kept_, [&](Index i) { return order_.resolve(i) == layer.index; });
}

Span Plan::output_of(Index layer) const {
    return layers()[order_.resolve(layer)]->output;
}

void Plan::measure_loss(const Pass& pass, const TargetBatch& targets, GradientTarget total,
                        float weight, Span class_weights) {
    for (const PlannedLoss& loss : losses_) {
        Device& device = loss.device();
        loss.objective->loss->measure(
            {.batch = pass.batch,
             .sources = loss.sources,
             .targets = targets.values.on(device),
             .target_form = targets.form,
             .step_state = pass.step_state ? pass.step_state.on(device) : Span{},
             .total = {total.values.on(device), total.accumulate},
             .weight = weight * loss.objective->scale,
             .workspace = loss.workspace,
             .class_weights = class_weights ? class_weights.on(device) : Span{}});
        total.accumulate = true;
    }
}

Device& Plan::loss_device() const {
    return losses_.empty() ? *layers().back()->device : losses_.back().device();
}

void Plan::backward(const Pass& pass, const std::function<void(const Layer&)>& passed) {
    for (Layer* layer : order_.backward) {
        layer->backward(pass);
        if (passed) {
            passed(*layer);
        }
        if (layer_observer) {
            layer_observer(*layer, Direction::backward);
        }
    }
}

}  // namespace dusknet

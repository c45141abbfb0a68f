#include "network/model.h"

#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

/// Inputs that are changed or copied must be dense, and so must those of a first layer whose
/// weights a later layer uses.
bool needs_dense_input(const Architecture& architecture) {
    const Layers& layers = architecture.layers;
    return architecture.data.targets.is_input || architecture.data.augmentation.changes_inputs() ||
           std::any_of(layers.begin(), layers.end(), [&](const auto& layer) {
               return layer->shares_with == layers.front().get();
           });
}

}  // namespace

Model::Model(Cfg cfg, DevicePlacement placement)
    : cfg_(std::move(cfg)), placement_(std::move(placement)), architecture_(cfg_, placement_) {
    make_stores();
}

void Model::make_stores() {
    for (const auto& layer : architecture_.layers) {
        if (std::ranges::count(stores_, layer->device, &ParameterStore::device) == 0) {
            stores_.emplace_back(architecture_.layers, *layer->device);
        }
    }
}

void Model::adopt(Encoding encoding) {
    encoding_ = std::move(encoding);
    if (encoding_.is_of_table()) {
        size_input(encoding_.inputs());
    }
}

void Model::size_input(Index inputs) {
    if (!data_spec().input.is_unsized) {
        return;
    }
    Cfg sized = cfg_;
    sized.net.set("inputs", std::to_string(inputs), cfg_.path);
    revise(std::move(sized));  // nothing has been allocated, since that needs a size
}

void Model::revise(Cfg cfg) {
    cfg_ = std::move(cfg);
    stores_.clear();
    architecture_ = Architecture(cfg_, placement_, {.offered = data_spec().input.kind});
    make_stores();
}

void Model::require_input_size() const {
    if (data_spec().input.is_unsized) {
        fail(
            "{0}: the input's size is missing; set inputs, or width, height and channels, in "
            "[net]. For a model of a table, put the {1}.encoding that train saved beside the "
            "weights",
            architecture_.path, stem_of(architecture_.path));
    }
}

void Model::require_float(std::string_view done) const {
    if (quantization) {
        fail("a quantized model cannot be {}; give the float weights that it was made from", done);
    }
}

void Model::keep_to_float32() {
    if (options().precision == Precision::bf16) {
        cfg_.set("precision=fp32");
        architecture_.options.precision = Precision::fp32;
    }
}

void Model::offer_input(InputKind kind) {
    if (kind == data_spec().input.kind || quantization || needs_dense_input(architecture_)) {
        return;
    }
    const Architecture before =
        std::exchange(architecture_, Architecture(cfg_, placement_, {.offered = kind}));
    const std::deque<ParameterStore> stores_before = std::exchange(stores_, {});
    make_stores();
    if (!std::exchange(is_allocated_, false)) {
        return;
    }
    begin_change();
    const std::vector<Parameter*> sources = list_parameters(before.layers);
    for (size_t i = 0; const Parameter* target : list_parameters(architecture_.layers)) {
        const Parameter& source = *sources[i++];
        target->from_file_order(source.to_file_order(source.values).data(), target->values);
    }
}

Architecture Model::instantiate(const std::optional<Shape>& input, bool is_streaming) const {
    const InputSpec& own = data_spec().input;
    Architecture instance(cfg_, placement_,
                          {input, own.kind, is_streaming ? own.sequence_length() : 0});
    for (const auto& layer : instance.layers) {
        const std::vector<Parameter*> shared = architecture_.layers[layer->index]->parameters();
        for (size_t i = 0; Parameter * parameter : layer->parameters()) {
            const Parameter& original = *shared[i++];
            if (parameter->file_axes != original.file_axes) {
                fail("{} cannot take an input of {}, because the {} of {} are made for {}",
                     instance.path, instance.input_shape().text(), parameter->name,
                     describe_layer(*layer), architecture_.input_shape().text());
            }
            parameter->values = original.values;
            parameter->offset = original.offset;
        }
    }
    return instance;
}

void Model::allocate() {
    if (is_allocated_) {
        return;
    }
    require_input_size();
    for (const ParameterStore& store : stores_) {
        const double needed = static_cast<double>(store.values.size()) * sizeof(float);
        const auto available = static_cast<double>(store.device->available_bytes());
        if (needed > available) {
            throw OutOfMemory(fmt::format(
                "{} needs {} of memory on {} for its weights alone, but {} is free; make the input "
                "or layers smaller",
                architecture_.path, describe_bytes(needed), store.device->name(),
                describe_bytes(available)));
        }
    }
    for (ParameterStore& store : stores_) {
        fill(store.values.size(), 0, store.span());
    }
    is_allocated_ = true;
}

void Model::begin_change() {
    begin_update();
    ++frozen_version_;
}

void Model::begin_update() {
    allocate();
    ++version_;
}

}  // namespace dusknet

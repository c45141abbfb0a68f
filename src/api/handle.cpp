#include "api/handle.h"

#include <utility>

#include "base/fail.h"
#include "base/finite.h"
#include "base/output_guard.h"
#include "jobs/model_source.h"
#include "network/weights.h"
#include "predict/column_units.h"

namespace dusknet {
namespace {

/// Without weights, the model gets the seed's random ones.
Model open_with_values(const Cfg& cfg, const LoadOptions& options, OpenOptions files) {
    files.size_input = size_input_by_data;
    Model model = open_model(options.applied_to(cfg), files);
    if (!files.weights) {
        size_input_by_data(model);
        initialize_weights(model, options.seed.value_or(default_seed));
    }
    return model;
}

void check_new_values(const Parameter& parameter, const float* values) {
    if (!all_finite(values, parameter.size())) {
        fail("the new {} of layer {} must be finite", parameter.name, parameter.layer);
    }
    if (parameter.role == Parameter::Role::variance &&
        *std::min_element(values, values + parameter.size()) < 0) {
        fail("the new {} of layer {} must not be negative", parameter.name, parameter.layer);
    }
}

}  // namespace

void interleave_samples(const Shape& shape, Index samples, const float* planar,
                        float* interleaved) {
    for (Index i = 0; i < samples; ++i) {
        interleave_channels(shape, planar + i * shape.size(), interleaved + i * shape.size());
    }
}

Handle::Handle(const HandleSource& source)
    : cfg_(source.cfg),
      options_(source.options),
      weights_name_(source.files.weights ? source.files.weights->name : "the model's weights"),
      has_random_weights_(!source.files.weights),
      model_(open(source.files)) {
    if (std::ssize(source.names.names) >= architecture().classes()) {
        model_.names = source.names;
    }
    recognizer_.prepare(1);
}

Model Handle::open(OpenOptions files) {
    files.placement = options_.placement(files.weights);
    files.note = files.warn = [this](const std::string& message) {
        warn(message);
    };
    if (options_.allows_backbone) {
        files.found_backbone = [this](std::string_view bytes) {
            backbone_ = SharedBytes::of(std::string(bytes));
        };
    }
    return open_with_values(cfg_, options_, files);
}

HandleSource Handle::source() const {
    OpenOptions files{.needs_names = false, .encoding = model_.encoding()};
    if (!has_random_weights_) {
        files.weights.emplace(
            weights_name_,
            backbone_ ? *backbone_ : SharedBytes::of(encode_model(model_, "their copy")));
    }
    return {cfg_, options_, files, model_.names};
}

Model Handle::copy_of_model(const DevicePlacement& placement) const {
    require_all_layers();
    OpenOptions files = source().files;
    files.placement = placement;
    Model copy = open_with_values(cfg_, options_, files);
    copy.names = model_.names;
    return copy;
}

void Handle::require_all_layers() const {
    if (backbone_) {
        fail(
            "{} supplies only the first layers of {}, so the network must be trained before it is "
            "used",
            weights_name_, architecture().path);
    }
}

Recognizer& Handle::recognizer() {
    require_all_layers();
    return recognizer_;
}

Embedder& Handle::embedder() {
    require_all_layers();
    return embedder_ ? *embedder_ : embedder_.emplace(model_);
}

std::vector<ImageResult> Handle::recognize(std::span<const ImageSource> images,
                                           const Selection& selection) {
    recognizer().prepare(std::ssize(images));
    std::vector<ImageResult> outcomes = recognizer_.recognize(images, selection);
    require_results(outcomes);
    restore_point_.reset();
    return outcomes;
}

void Handle::run(const float* inputs, Index samples, float* outputs) {
    const Shape& input = architecture().input_shape();
    const Shape& output = architecture().output_shape();
    model_.data_spec().input.check(inputs, samples * input.size(), "the input");
    Recognizer::Inference& inference = recognizer().prepare(samples);
    const Index batch = inference.plan.options().batch;
    for (Index first = 0; first < samples; first += batch) {
        const Index count = std::min(batch, samples - first);
        interleave_samples(input, count, inputs + first * input.size(),
                           inference.predictor.next_input());
        const float* predicted = inference.predictor.predict(count);
        for (Index i = 0; i < count; ++i) {
            separate_channels(output, predicted + i * output.size(),
                              outputs + (first + i) * output.size());
        }
    }
    to_column_units(model_, std::span(outputs, samples * output.size()));
    restore_point_.reset();
}

void Handle::generate(const GenerationRequest& request, const TextReceiver& receive) {
    require_all_layers();
    generate_text(model_, request, receive);
}

void Handle::save(const std::string& path) {
    require_all_layers();
    const bool is_whole = asks_for_model_file(path);
    OutputGuard(Force::not_offered).check(path, is_whole ? FileKind::model : FileKind::weights);
    (is_whole ? save_model : save_weights)(model_, path);
    restore_point_.reset();
}

void Handle::read_parameters(float* const* values) const {
    require_all_layers();
    for (const Parameter* parameter : list_parameters(architecture().layers)) {
        if (float* target = *values++) {
            std::ranges::copy(parameter->to_file_order(parameter->values), target);
        }
    }
}

void Handle::write_parameters(const float* const* values) {
    require_all_layers();
    model_.require_float("changed");
    const std::vector<Parameter*> parameters = list_parameters(architecture().layers);
    for (size_t i = 0; i < parameters.size(); ++i) {
        if (values[i] != nullptr) {
            check_new_values(*parameters[i], values[i]);
        }
    }
    training_.reset();  // whose momentum belongs to the old values
    restore_point_.reset();
    has_random_weights_ = false;
    model_.begin_change();
    for (size_t i = 0; i < parameters.size(); ++i) {
        if (values[i] != nullptr) {
            parameters[i]->from_file_order(values[i], parameters[i]->values);
        }
    }
}

}  // namespace dusknet

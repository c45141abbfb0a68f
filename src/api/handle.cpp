#include "api/handle.h"

#include <utility>

#include "base/fail.h"
#include "base/finite.h"
#include "base/text.h"
#include "compute/ops/axpby.h"
#include "network/weights.h"

namespace dusknet {
namespace {

Device& device_named(std::string_view name) {
    if (const std::optional<DeviceName> parsed = DeviceName::parse(name)) {
        return open_device(*parsed);
    }
    if (lower_case(name) != "auto") {
        fail("device={}: expected auto, cpu, gpu or gpu:N", excerpt(name));
    }
    try {
        return open_device({0});
    } catch (const Error&) {
        return host();
    }
}

void interleave_samples(const Shape& shape, Index samples, const float* planar,
                        float* interleaved) {
    for (Index i = 0; i < samples; ++i) {
        interleave_channels(shape, planar + i * shape.size(), interleaved + i * shape.size());
    }
}

}  // namespace

Handle::Handle(Cfg cfg, const std::vector<std::string>& settings, OpenOptions files)
    : model_(open(std::move(cfg), settings, std::move(files))),
      inference_(std::make_unique<Inference>(model_, 1)) {}

Model Handle::open(Cfg cfg, const std::vector<std::string>& settings, OpenOptions files) {
    std::string_view device = "auto";
    for (const std::string& setting : settings) {
        const std::vector<std::string_view> parts = split(setting, '=');
        const std::string key = parts.size() == 2 ? lower_case(parts[0]) : "";
        if (key == "device") {
            device = parts[1];
        } else if (key != "seed") {
            cfg.set(setting);
        } else if (const std::optional<Index> seed = parse_integer(parts[1]); seed && *seed >= 0) {
            seed_ = *seed;
        } else {
            fail("{}: expected a whole number from 0 up", excerpt(setting));
        }
    }
    if (lower_case(device) == "auto" && files.weights && files.weights->is_quantized()) {
        device = "cpu";
    }
    files.placement.usual = &device_named(device);
    files.warn = [this](const std::string& message) {
        warnings_.push_back(warnings_.back() + message + '\n');
    };
    files.needs_names |= cfg.net.has("names");
    Model model = open_model(std::move(cfg), files);
    if (!files.weights) {
        size_input_by_data(model);
        initialize_weights(model, seed_);
    }
    return model;
}

Findings Handle::recognize(const Selection& selection,
                           const std::function<Findings(Recognizer&)>& ask) {
    inference_->recognizer.select(selection);
    Findings findings = ask(inference_->recognizer);
    restore_point_.reset();
    return findings;
}

void Handle::run(const float* inputs, Index samples, float* outputs) {
    const Shape& input = architecture().input_shape();
    const Shape& output = architecture().output_shape();
    model_.data_spec().input.check(inputs, samples * input.size(), "the input");
    if (const Index wanted = inference_batch(architecture(), samples);
        wanted > inference_->plan.options().batch) {
        inference_ = std::make_unique<Inference>(model_, wanted);
    }
    const Index batch = inference_->plan.options().batch;
    for (Index first = 0; first < samples; first += batch) {
        const Index count = std::min(batch, samples - first);
        interleave_samples(input, count, inputs + first * input.size(),
                           inference_->predictor.next_input());
        const float* predicted = inference_->predictor.predict(count);
        for (Index i = 0; i < count; ++i) {
            separate_channels(output, predicted + i * output.size(),
                              outputs + (first + i) * output.size());
        }
    }
    restore_point_.reset();
}

void Handle::save(const std::string& path) {
    save_weights(model_, path);
    restore_point_.reset();
}

void Handle::start_training() {
    const NetOptions& options = architecture().options;
    architecture().require_trainable();
    const Policy policy = options.rate.policy;
    if (options.max_batches == 0 && (policy == Policy::poly || policy == Policy::cosine ||
                                     (policy == Policy::sgdr && options.rate.cycle == 0))) {
        fail("{}: its policy needs max_batches, the number of steps that the rate falls over",
             architecture().path);
    }
    training_ = std::make_unique<Training>(model_, seed_);
}

void Handle::set_restore_point() {
    RestorePoint point{{}, steps_, model_.seen};
    for (ParameterStore& store : model_.stores()) {
        Buffer& copy = point.parameters.emplace_back(store.values.size());
        copy_or_add(copy.size(), store.span(), {Span(copy, *store.device)});
    }
    restore_point_ = std::move(point);
}

/// The optimizer starts afresh, since its momentum is what led here.
void Handle::go_back_to_restore_point() {
    training_.reset();
    model_.begin_change();
    for (size_t i = 0; ParameterStore & store : model_.stores()) {
        Buffer& copy = restore_point_->parameters[i++];
        copy_or_add(copy.size(), Span(copy, *store.device), {store.span()});
    }
    steps_ = restore_point_->steps;
    model_.seen = restore_point_->seen;
}

float Handle::train_step(const float* inputs, const float* targets, Index samples) {
    const NetOptions& options = architecture().options;
    const Shape& input = architecture().input_shape();
    const Shape& output = architecture().output_shape();
    if (architecture().is_detector()) {
        fail("{} is a detector, whose targets are boxes; train it with the train command",
             architecture().path);
    }
    if (samples > options.batch) {
        fail("a step takes at most batch={} samples, but {} were given", options.batch, samples);
    }
    if (!all_finite(inputs, samples * input.size()) ||
        !all_finite(targets, samples * output.size())) {
        fail("the inputs or targets hold NaN or infinity");
    }
    model_.data_spec().input.check(inputs, samples * input.size(), "the input");
    if (!training_) {
        start_training();
    }
    if (!restore_point_) {
        set_restore_point();
    }
    const HostBatch batch = training_->trainer.next_batch();
    interleave_samples(input, samples, inputs, batch.inputs);
    interleave_samples(output, samples, targets, batch.targets);
    const Index step = steps_ + 1;
    training_->trainer.start_step(step, samples);
    const float loss = training_->trainer.finish_step();
    if (!std::isfinite(loss)) {
        go_back_to_restore_point();
        fail(
            "the loss is not finite at step {}; try a lower learning_rate. The weights are back at "
            "those that were last loaded, run or saved",
            step);
    }
    steps_ = step;
    model_.seen += samples;
    return loss / static_cast<float>(samples);
}

}  // namespace dusknet

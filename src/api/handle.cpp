#include "api/handle.h"

#include <utility>

#include "base/fail.h"
#include "base/finite.h"
#include "base/text.h"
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

Handle::Handle(Cfg cfg, const std::vector<std::string>& options) : cfg_(std::move(cfg)) {
    std::string_view device = "auto";
    for (const std::string& option : options) {
        const std::vector<std::string_view> parts = split(option, '=');
        const std::string key = parts.size() == 2 ? lower_case(parts[0]) : "";
        if (key == "device") {
            device = parts[1];
        } else if (key != "seed") {
            cfg_.set(option);
        } else if (const std::optional<Index> seed = parse_integer(parts[1]); seed && *seed >= 0) {
            seed_ = *seed;
        } else {
            fail("{}: expected a whole number from 0 up", excerpt(option));
        }
    }
    placement_.usual = &device_named(device);
    inference_ = std::make_unique<Inference>(Architecture(cfg_, placement_), 1);
}

bool Handle::uses_gpu() const {
    const Layers& layers = architecture().layers;
    return std::any_of(layers.begin(), layers.end(),
                       [](const auto& layer) { return layer->device->gpu() != nullptr; });
}

void Handle::randomize() {
    initialize_weights(network(), seed_);
}

void Handle::load(std::string_view bytes, const std::string& name) {
    newest_.seen = std::clamp<Index>(load_weights(network(), bytes, name), 0, Index{1} << 60);
    of_inference_ = newest_;
}

Plan& Handle::network() {
    if (std::exchange(inference_is_stale_, false)) {
        copy_weights(training_->network, inference_->network);
        of_inference_ = newest_;
    }
    return inference_->network;
}

Findings Handle::recognize(const ImageView& image, const Selection& selection) {
    network();
    inference_->recognizer.select(selection);
    return inference_->recognizer.recognize(image);
}

void Handle::run(const float* inputs, Index samples, float* outputs) {
    if (const Index batch = inference_batch(architecture(), samples);
        batch > network().plan().batch) {
        auto larger = std::make_unique<Inference>(Architecture(cfg_, placement_), batch);
        copy_weights(network(), larger->network);
        inference_ = std::move(larger);
    }
    const Index batch = network().plan().batch;
    const Shape& input = architecture().options.input;
    const Shape& output = architecture().output_shape();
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
}

void Handle::start_training() {
    const NetOptions& options = architecture().options;
    architecture().check_trainable();
    const Policy policy = options.rate.policy;
    if (options.max_batches == 0 && (policy == Policy::poly || policy == Policy::cosine ||
                                     (policy == Policy::sgdr && options.rate.cycle == 0))) {
        fail("{}: its policy needs max_batches, the number of steps that the rate falls over",
             architecture().path);
    }
    training_ =
        std::make_unique<Training>(Architecture(cfg_, placement_), options.pass_batch(), seed_);
    copy_weights(inference_->network, training_->network);
}

float Handle::train_step(const float* inputs, const float* targets, Index samples) {
    const NetOptions& options = architecture().options;
    const Shape& output = architecture().output_shape();
    if (samples > options.batch) {
        fail("a step takes at most batch={} samples, but {} were given", options.batch, samples);
    }
    if (!all_finite(inputs, samples * options.input.size()) ||
        !all_finite(targets, samples * output.size())) {
        fail("the inputs or targets hold NaN or infinity");
    }
    if (!training_) {
        start_training();
    }
    const HostBatch batch = training_->trainer.next_batch();
    interleave_samples(options.input, samples, inputs, batch.inputs);
    interleave_samples(output, samples, targets, batch.targets);
    const Index step = newest_.steps + 1;
    training_->trainer.start_step(step, samples);
    const float loss = training_->trainer.finish_step();
    if (!std::isfinite(loss)) {
        training_.reset();
        inference_is_stale_ = false;
        newest_ = of_inference_;
        fail(
            "the loss is not finite at step {}; try a lower learning_rate. The weights are back at "
            "those that were last loaded, run or saved",
            step);
    }
    newest_ = {step, newest_.seen + samples};
    inference_is_stale_ = true;
    return loss / static_cast<float>(samples);
}

}  // namespace dusknet

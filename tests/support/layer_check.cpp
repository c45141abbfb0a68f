#include "support/layer_check.h"

#include <fmt/format.h>

#include "compute/precision.h"
#include "network/predictor.h"
#include "support/plain_network.h"
#include "tasks/detect/detect.h"
#include "train/check/device_check.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

using testing::AssertionResult;

// Relative to the largest value. Float sums of up to a few thousand terms are good to about 1e-6,
// and Winograd's transforms cost one digit more. Gradients pass through each layer twice.
constexpr double output_tolerance = 2e-5;
constexpr double gradient_tolerance = 1e-4;

// Normalization cancels some gradients, such as that of a bias before it, wholly or nearly. What is
// left holds the rounding of a float sum whose terms are as large as the largest slope of any
// tensor.
constexpr double cancellation_error = 1e-6;

/// The derivative of the objective along a direction in the learned parameters of one tensor.
struct Slope {
    std::string name;
    Index first;  // of the tensor, among the gradients
    Floats direction;
    double expected;
};

plain::Tensor random_tensor(Index batch, const Shape& shape, Index seed) {
    plain::Tensor tensor(batch, shape);
    const Floats values = random_floats(batch * shape.size(), seed);
    tensor.values.assign(values.begin(), values.end());
    return tensor;
}

std::string complete_cfg(const Shape& input, const std::string& layers, Index batch) {
    const std::string last = layers.substr(layers.rfind('['));
    const bool complete = last.starts_with("[cost]") || last.starts_with("[softmax]") ||
                          last.starts_with("[yolo]") || last.starts_with("[region]");
    const std::string size =
        layers.starts_with(with_time_steps)
            ? fmt::format("inputs={} time_steps={}", input.channels, input.width)
            : fmt::format("channels={} height={} width={}", input.channels, input.height,
                          input.width);
    return fmt::format(
        "[net] {0} batch={1} learning_rate=0 "
        "[convolutional] filters={2} groups={2} activation=linear {3} {4}",
        size, batch, input.channels,
        layers.substr(layers.starts_with(with_time_steps) ? with_time_steps.size() : 0),
        complete ? "" : "[cost]");
}

/// A network with random values, and what its plain twin makes of them.
class LayerCase {
public:
    LayerCase(const Shape& input, const std::string& layers, Index batch)
        : layers_(layers),
          cfg_(complete_cfg(input, layers, batch)),
          described_(architecture_of(cfg_)),
          input_(random_tensor(batch, input, 1)),
          targets_(random_tensor(batch, described_.output_shape(), 2)) {
        draw_parameters();
        const Doubles start(parameters_.begin(), parameters_.end());
        inference_ = plain::run(cfg_of(cfg_), start, input_, nullptr, std::nullopt);
        if (!is_detector(described_)) {
            adapt_targets();
            training_ = train_plainly(start);
            measure_slopes(start);
        }
    }

    AssertionResult check(Device& device) const {
        for (const bool fused : {true, false}) {
            AssertionResult result = check_inference(device, fused);
            result = result && !is_detector(described_) ? check_training(device, fused) : result;
            if (!result) {
                return result << (fused ? ", fused" : ", unfused");
            }
        }
        return testing::AssertionSuccess();
    }

private:
    template <class Visit>
    void for_each_parameter(const Visit& visit) const {
        for (const auto& layer : described_.layers) {
            for (const Parameter* parameter : layer->own_parameters()) {
                visit(*layer, *parameter);
            }
        }
    }

    /// Weights keep their usual size. Scales and variances stay well above zero. So does the size
    /// of layer 0's factors: normalizing a nearly constant channel would magnify rounding 300
    /// times.
    void draw_parameters() {
        for_each_parameter([&](const Layer& layer, const Parameter& parameter) {
            const bool is_constant = parameter.initializer.kind == Initializer::Kind::constant;
            const float mean = is_constant ? parameter.initializer.size : 0;
            const float spread = is_constant ? 0.5F : parameter.initializer.size;
            for (const float value : random_floats(parameter.size(), 3 + std::ssize(parameters_))) {
                const bool is_factor = layer.index == 0 && !is_constant;
                const float away_from_zero = (value + std::copysign(1.0F, value)) / 2;
                parameters_.push_back(mean + spread * (is_factor ? away_from_zero : value));
            }
        });
    }

    /// Nothing unless the loss is cross-entropy.
    std::optional<Index> softmax_groups() const {
        if (described_.data.targets.kind != TargetKind::class_id) {
            return std::nullopt;
        }
        Cfg cfg = cfg_of(cfg_);
        return cfg.layers[cfg.layers.size() - (cfg.layers.back().type() == "cost" ? 2 : 1)].integer(
            "groups", 1);
    }

    void adapt_targets() {
        constexpr float masked_target = -1234;
        const Loss& loss = *described_.objectives.back()->objective->loss;
        const std::optional<Index> groups = softmax_groups();
        const Index length = targets_.shape.size() / groups.value_or(1);
        for (Index i = 0; i < std::ssize(targets_.values); ++i) {
            if (described_.data.targets.is_per_pixel) {
                const Shape& shape = targets_.shape;
                const Index id = (i / shape.size() + 3 * (i % shape.pixels())) % shape.channels;
                targets_.values[i] = i / shape.pixels() % shape.channels == id ? 1 : 0;
            } else if (groups) {
                targets_.values[i] = i % length == (7 * (i / length) + 1) % length ? 1 : 0;
            } else if (loss.ignores(masked_target) && i % 3 == 0) {
                targets_.values[i] = masked_target;
            }
        }
    }

    plain::Result train_plainly(const Doubles& parameters) const {
        const Random step = random_for(default_seed, RandomUse::steps).stream(1);
        return plain::run(cfg_of(cfg_), parameters, input_, &targets_, step);
    }

    /// Each tensor gets two random directions, which involve all its values, and its two ends.
    void measure_slopes(const Doubles& start) {
        Index in_file = 0;
        Index in_gradients = 0;
        for_each_parameter([&](const Layer& layer, const Parameter& parameter) {
            const Index size = parameter.size();
            if (!parameter.is_statistic()) {
                std::vector directions{random_floats(size, 4), random_floats(size, 5), Floats(size),
                                       Floats(size)};
                directions[2].front() = directions[3].back() = 1;
                for (const Floats& direction : directions) {
                    slopes_.push_back(
                        {fmt::format("{} of {}", parameter.name, describe_layer(layer)),
                         in_gradients, direction, slope_along(start, in_file, direction)});
                }
                in_gradients += size;
            }
            in_file += size;
        });
    }

    /// Doubles allow a step so short that it crosses none of the kinks of relu or maxpool. A
    /// shorter one would drown small slopes in the rounding of the objective.
    double slope_along(const Doubles& start, Index first, const Floats& direction) const {
        constexpr double step = 1e-7;
        Doubles moved = start;
        for (size_t i = 0; i < direction.size(); ++i) {
            moved[first + i] += step * direction[i];
        }
        return (train_plainly(moved).objective - training_.objective) / step;
    }

    AssertionResult check_inference(Device& device, bool fused) const {
        Model model = model_of(cfg_, device);
        set_parameters(model, parameters_);
        Plan plan(model, {Mode::inference, input_.batch, fused});
        Predictor predictor(plan);
        input_.interleave_into(predictor.next_input());
        Floats expected(inference_.outputs.back().values.size());
        inference_.outputs.back().interleave_into(expected.data());
        return all_close({predictor.predict(input_.batch), expected.size()}, expected,
                         output_tolerance)
               << " in the output";
    }

    AssertionResult check_training(Device& device, bool fused) const {
        // Planned for more samples than it is given, as for the last batch of an epoch.
        const Index batch = input_.batch + (fused ? 1 : 0);
        Model model = model_of(complete_cfg(input_.shape, layers_, batch), device);
        set_parameters(model, parameters_);
        Plan plan(model, {Mode::training, batch, fused});
        Trainer trainer(plan);
        input_.interleave_into(trainer.next_batch().inputs);
        targets_.interleave_into(trainer.next_batch().targets);
        trainer.start_step(1, input_.batch);
        const Floats loss{trainer.finish_step()};
        if (AssertionResult same = all_close(loss, Doubles{training_.loss}, output_tolerance);
            !same) {
            return same << " in the loss";
        }
        if (AssertionResult same =
                all_close(parameter_values(model), training_.parameters, output_tolerance);
            !same) {
            return same << " in the rolling statistics";
        }
        if (precision_on(device, tested_precision()) != Precision::fp32) {
            // Such rounding takes values across kinks, which check_device() alone can allow for.
            return check_device(model).agrees()
                       ? testing::AssertionSuccess()
                       : testing::AssertionFailure() << "net check finds a mismatch";
        }
        return check_slopes(parameter_gradients(plan));
    }

    /// Each tensor is judged by the size of its own slopes, so that one with small gradients cannot
    /// hide behind another's large ones.
    AssertionResult check_slopes(const Floats& gradients) const {
        double largest_of_all = 0;
        for (const Slope& slope : slopes_) {
            largest_of_all = std::max(largest_of_all, std::abs(slope.expected));
        }
        for (const Slope& slope : slopes_) {
            double largest = 0;
            for (const Slope& other : slopes_) {
                largest =
                    std::max(largest, other.first == slope.first ? std::abs(other.expected) : 0);
            }
            const double allowed =
                gradient_tolerance * largest + cancellation_error * largest_of_all;
            double found = 0;
            for (size_t i = 0; i < slope.direction.size(); ++i) {
                found += double{slope.direction[i]} * gradients[slope.first + i];
            }
            if (!(std::abs(found - slope.expected) <= allowed)) {
                return testing::AssertionFailure()
                       << "a slope of the " << slope.name << " is " << found << ", not "
                       << slope.expected << "; its largest is " << largest
                       << ", and that of all is " << largest_of_all;
            }
        }
        return testing::AssertionSuccess();
    }

    std::string layers_;
    std::string cfg_;
    Architecture described_;
    plain::Tensor input_;
    plain::Tensor targets_;
    Floats parameters_;
    plain::Result inference_;
    plain::Result training_;
    std::vector<Slope> slopes_;
};

}  // namespace

void check_layers(const Shape& input, const std::string& layers, Index batch) {
    SCOPED_TRACE(input.text() + " " + layers);
    const LayerCase layer_case(input, layers, batch);
    on_every_device([&](Device& device) { EXPECT_TRUE(layer_case.check(device)); });
}

AssertionResult layers_agree_on(Device& device, const Shape& input, const std::string& layers) {
    return LayerCase(input, layers, 3).check(device);
}

}  // namespace dusknet

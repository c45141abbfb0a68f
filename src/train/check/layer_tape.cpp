#include "train/check/layer_tape.h"

#include <cfloat>
#include <cmath>

#include "base/fail.h"
#include "base/stopwatch.h"
#include "compute/gpu/gpu.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

/// Tensors that are judged together, by the largest value of any. So a gradient that cancels to
/// nearly nothing, as a bias's does before normalization, is not judged by its own noise.
struct TensorGroup {
    std::vector<Span> tensors;
    bool is_judged = true;  // or else only replaced
};

void wait_for(Device& device) {
    if (Gpu* gpu = device.gpu()) {
        gpu->synchronize();
    }
}

/// Copies just these floats. A Buffer would move all parameters for the sake of one.
void copy_now(Device& device, float* to, const float* from, Index floats) {
    if (Gpu* gpu = device.gpu()) {
        gpu->copy(to, from, floats, Gpu::Stream::compute);
        gpu->synchronize();
    } else {
        std::copy_n(from, floats, to);
    }
}

std::vector<float> download(Span tensor) {
    std::vector<float> values(tensor.size());
    copy_now(tensor.device(), values.data(), tensor.read(), tensor.size());
    return values;
}

std::vector<TensorGroup> results_of(Layer& layer, Stage stage) {
    const auto of_parameters = [&](Span Parameter::*array, const auto& is_wanted) {
        TensorGroup group;
        for (const Parameter* parameter : layer.parameters()) {
            if (std::invoke(is_wanted, *parameter)) {
                group.tensors.push_back(parameter->*array);
            }
        }
        return group;
    };
    std::vector<TensorGroup> groups;
    if (stage == Stage::inference || stage == Stage::forward) {
        groups.push_back({{layer.output}});
    }
    if (stage == Stage::forward) {
        groups.push_back(of_parameters(&Parameter::values, &Parameter::is_statistic));
        for (const auto [tensor, floats] : layer.saved) {
            groups.push_back({{*tensor}, false});
        }
    }
    if (stage == Stage::backward) {
        groups.push_back(of_parameters(&Parameter::gradient, &Parameter::learns));
        for (const Input& input : layer.inputs) {
            groups.push_back({{input.gradient.values}});
        }
    }
    if (stage == Stage::update && layer.shares_with == nullptr) {
        groups.push_back(of_parameters(&Parameter::values, &Parameter::learns));
    }
    std::erase_if(groups, [](const TensorGroup& group) {
        return group.tensors.empty() || !group.tensors[0];
    });
    return groups;
}

/// Runs a step, and calls `visit` with each layer as soon as it has been through a stage.
void follow_step(Plan& plan, const std::function<void()>& step,
                 const std::function<void(Layer&, Stage, double seconds)>& visit) {
    const bool trains = plan.options().mode == Mode::training;
    Stopwatch since_last;
    plan.layer_observer = [&](const Layer& layer, Plan::Direction direction) {
        wait_for(*layer.device);
        const Stage in_training =
            direction == Plan::Direction::forward ? Stage::forward : Stage::backward;
        visit(*plan.layers()[layer.index], trains ? in_training : Stage::inference,
              since_last.seconds());
        since_last = {};
    };
    step();
    plan.layer_observer = nullptr;
    for (Index i = 0; trains && i < std::ssize(plan.layers()); ++i) {
        visit(*plan.layers()[i], Stage::update, 0);
    }
}

/// Infinite if any difference is NaN. `slack` is a share of each value that does not count.
double largest_difference(const std::vector<float>& found, const std::vector<float>& expected,
                          double slack = 0) {
    double largest = 0;
    for (size_t i = 0; i < found.size(); ++i) {
        const double difference =
            std::abs(double{found[i]} - expected[i]) - slack * std::abs(expected[i]);
        largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
    }
    return largest;
}

}  // namespace

LayerTape::LayerTape(Plan& reference, const std::function<void()>& step) {
    std::map<Index, std::vector<std::vector<float>>> before_update;
    for (const auto& layer : reference.layers()) {
        for (const TensorGroup& group : results_of(*layer, Stage::update)) {
            std::transform(group.tensors.begin(), group.tensors.end(),
                           std::back_inserter(before_update[layer->index]), download);
        }
    }
    follow_step(reference, step, [&](Layer& layer, Stage stage, double /*seconds*/) {
        for (const TensorGroup& group : results_of(layer, stage)) {
            Recording& recording = recordings_.emplace_back();
            for (size_t i = 0; i < group.tensors.size(); ++i) {
                const std::vector<float>& values =
                    recording.tensors.emplace_back(download(group.tensors[i]));
                const std::vector<float> origin = stage == Stage::update
                                                      ? before_update[layer.index][i]
                                                      : std::vector<float>(values.size());
                recording.scale = std::max(recording.scale, largest_difference(values, origin));
            }
            if (group.is_judged && std::isinf(recording.scale)) {
                fail(
                    "{} gives NaN or infinity even on the plain path, so there is nothing to "
                    "compare with; try other weights, or a lower learning_rate",
                    describe_layer(layer));
            }
        }
    });
}

void LayerTape::compare(Plan& plan, const std::function<void()>& step,
                        std::vector<LayerComparison>& layers) const {
    size_t next = 0;
    follow_step(plan, step, [&](Layer& layer, Stage stage, double seconds) {
        LayerComparison& comparison = layers[layer.index];
        if (stage != Stage::update) {
            comparison.seconds[stage] = seconds;
        }
        // A change may be far smaller than its value, whose own rounding must not count against it.
        const double slack = stage == Stage::update ? FLT_EPSILON : 0;
        for (const TensorGroup& group : results_of(layer, stage)) {
            const Recording& recording = recordings_.at(next++);
            for (size_t i = 0; i < group.tensors.size(); ++i) {
                const Span tensor = group.tensors[i];
                const std::vector<float>& expected = recording.tensors[i];
                if (group.is_judged) {
                    const double difference = largest_difference(download(tensor), expected, slack);
                    double& worst = comparison.errors[stage];
                    worst = std::max(worst, difference == 0 ? 0 : difference / recording.scale);
                }
                copy_now(tensor.device(), tensor.modify(), expected.data(), tensor.size());
            }
        }
    });
}

void compare_chains(Plan& plan, const std::function<void()>& step,
                    std::vector<LayerComparison>& layers) {
    follow_step(plan, step, [&](Layer& layer, Stage stage, double /*seconds*/) {
        for (const LayerChain& chain : plan.chains()) {
            if (chain.layers.back() == &layer) {
                const std::vector<float> expected = download(layer.output);
                fill(layer.output.size(), NAN, layer.output);
                chain.forward({plan.options().batch});
                const double difference = largest_difference(download(layer.output), expected);
                const double scale =
                    largest_difference(expected, std::vector<float>(expected.size()));
                layers[layer.index].errors[stage] = difference == 0 ? 0 : difference / scale;
            }
        }
    });
}

}  // namespace dusknet

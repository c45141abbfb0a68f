#include "convert/quantize/calibration.h"

#include <numeric>

#include "base/fail.h"
#include "compute/cpu/simd/channels.h"
#include "convert/quantize/histogram.h"
#include "convert/quantize/sample_runs.h"
#include "layers/parts/int8_product.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

/// What a layer has read, by the channels that it sees. Its writer may see others, if a reshape
/// lies between them.
struct InputStatistics {
    std::vector<double> channel_sums;
    std::vector<double> squares;  // which only the kernel needs
    double pixels = 0;

    void add(const Shape& shape, const float* values) {
        channel_sums.resize(shape.channels);
        squares.resize(shape.channels);
        cpu::add_powers({{0, shape.pixels()}, {0, shape.channels}, shape.channels}, values,
                        {channel_sums.data(), squares.data()});
        pixels += static_cast<double>(shape.pixels());
    }

    std::vector<double> channel_means() const {
        return transformed(channel_sums, [&](double sum) { return sum / pixels; });
    }
};

/// Tensors are numbered like the codings of a Quantization.
size_t tensor_of(Index layer) {
    return layer - network_input;
}

/// A layer that only copies bytes needs one coding for its inputs and its output. This gives each
/// tensor a number that it shares with all those that must have its coding.
std::vector<size_t> group_tensors(const Plan& plan) {
    std::vector<size_t> groups(plan.layers().size() + 1);
    std::iota(groups.begin(), groups.end(), 0);
    for (const Layer* layer : plan.running_layers()) {
        for (const Input& input : layer->inputs) {
            if (layer->byte_work == ByteWork::copies) {
                const size_t from = groups[tensor_of(layer->index)];
                const size_t to = groups[tensor_of(input.layer)];
                std::ranges::replace(groups, from, to);
            }
        }
    }
    return groups;
}

std::vector<Coding> choose_codings(const Plan& plan, std::vector<Histogram>& seen) {
    const std::vector<size_t> groups = group_tensors(plan);
    for (size_t i = 0; i < seen.size(); ++i) {
        if (groups[i] != i) {
            seen[groups[i]].add(seen[i]);
        }
    }
    std::vector<Coding> codings;
    for (Index layer = network_input; layer < std::ssize(plan.layers()); ++layer) {
        codings.push_back(seen[groups[tensor_of(plan.stand_in_for(layer))]].best_coding());
    }
    return codings;
}

/// Whether the layer is the first to weigh the levels of deep images, which bytes cannot hold.
bool weighs_deep_levels(const Plan& plan, const Layer& layer) {
    return !plan.architecture().data.input.levels.empty() &&
           std::all_of(plan.layers().begin(), plan.layers().begin() + layer.index,
                       [](const auto& earlier) { return earlier->parameters().empty(); });
}

bool may_quantize(const Plan& plan, Layer& layer) {
    const bool is_shared = std::ranges::any_of(
        plan.layers(), [&](const auto& other) { return other->shares_with == &layer; });
    const bool is_head =
        !training_of(plan.architecture().data).quantizes_heads() && plan.keeps_output_of(layer);
    return layer.int8_product != nullptr && layer.shares_with == nullptr && !is_shared &&
           !is_head && !weighs_deep_levels(plan, layer);
}

}  // namespace

Quantization calibrate(Model& model, const Samples& samples) {
    Plan plan(model, {});
    std::vector<Histogram> seen(plan.layers().size() + 1);
    std::vector<InputStatistics> read(plan.layers().size());
    plan.layer_observer = [&](const Layer& layer, Plan::Direction /*direction*/) {
        seen[tensor_of(layer.index)].add(
            {layer.output.read(), static_cast<size_t>(layer.shape.size())});
        if (const Input& input = layer.inputs[0]; layer.int8_product != nullptr) {
            read[layer.index].add(input.shape, input.values.read());
        }
    };
    run_samples(plan, samples, most_calibration_samples, [&](const float* input) {
        seen[tensor_of(network_input)].add(
            {input, static_cast<size_t>(plan.architecture().input_shape().size())});
    });

    Quantization quantization;
    quantization.weights.resize(plan.layers().size());
    for (Layer* layer : plan.running_layers()) {
        // General layers stay in float, and may mask values with infinities.
        if (!layer->is_general && !seen[tensor_of(layer->index)].is_finite()) {
            fail(
                "{} gives NaN or infinity on {}, so it has no range to quantize; check that the "
                "weights belong to this cfg",
                describe_layer(*layer), samples.source);
        }
        if (may_quantize(plan, *layer)) {
            const std::vector<double> means = read[layer->index].channel_means();
            quantization.weights[layer->index] =
                std::make_shared<QuantizedWeights>(layer->int8_product->quantize(means));
        }
    }
    quantization.codings = choose_codings(plan, seen);
    return quantization;
}

}  // namespace dusknet

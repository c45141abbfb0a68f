#include "jobs/outputs.h"

#include "base/text.h"
#include "network/predictor.h"

namespace dusknet {
namespace {

/// Is given the plan that has just run a batch, the batch's samples, and the chosen layer's
/// outputs.
using BatchVisitor = std::function<void(const Plan&, Range, const float*)>;

void for_each_batch(Model& model, const Samples& samples, std::optional<Index> layer,
                    const BatchVisitor& visit) {
    model.offer_input(samples.input_kind);
    const InputSpec& input = model.data_spec().input;
    const Index batch = inference_batch(model.architecture(), samples.size());
    Plan plan(model, {.batch = batch, .fused = !layer});
    Predictor predictor(plan, layer.value_or(plan.layers().back()->index));
    for (Index first = 0; first < samples.size(); first += batch) {
        const Index count = std::min(batch, samples.size() - first);
        for (Index i = 0; i < count; ++i) {
            samples.read_as(input.kind, first + i, predictor.next_input() + i * input.floats());
        }
        visit(plan, {first, first + count}, predictor.predict(count));
    }
}

}  // namespace

void for_each_output(Model& model, const Samples& samples, std::optional<Index> layer,
                     const OutputVisitor& visit) {
    for_each_batch(model, samples, layer, [&](const Plan& plan, Range batch, const float* outputs) {
        const Layer& shown = layer ? *plan.layers()[*layer] : *plan.layers().back();
        for (Index i = 0; i < batch.size(); ++i) {
            visit(batch.begin + i, outputs + i * shown.shape.size());
        }
    });
}

std::vector<NamedTensor> collect_named_outputs(Model& model, const Samples& samples) {
    std::vector<NamedTensor> all;
    for (const Layer* layer : named_outputs(model.architecture().layers)) {
        Dims lengths = layer->inputs[0].dims;
        lengths.insert(lengths.begin(), samples.size());
        all.push_back({valid_utf8(layer->name), {lengths, {}}});
    }
    for_each_batch(model, samples, std::nullopt, [&](const Plan& plan, Range batch, const float*) {
        for (size_t i = 0; const Layer* layer : named_outputs(plan.layers())) {
            const float* outputs = plan.output_of(layer->index).on(host()).read();
            std::vector<float>& values = all[i++].tensor.values;
            values.insert(values.end(), outputs, outputs + batch.size() * layer->shape.size());
        }
    });
    return all;
}

}  // namespace dusknet

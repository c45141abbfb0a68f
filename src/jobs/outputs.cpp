#include "jobs/outputs.h"

#include "network/predictor.h"

namespace dusknet {

void for_each_output(Model& model, const Samples& samples, std::optional<Index> layer,
                     const OutputVisitor& visit) {
    model.offer_input(samples.input_kind);
    const InputSpec& input = model.data_spec().input;
    const Index batch = inference_batch(model.architecture(), samples.size());
    Plan plan(model, {.batch = batch, .fused = !layer});
    const Layer& shown = layer ? *plan.layers()[*layer] : *plan.layers().back();
    Predictor predictor(plan, shown.index);
    for (Index first = 0; first < samples.size(); first += batch) {
        const Index count = std::min(batch, samples.size() - first);
        for (Index i = 0; i < count; ++i) {
            samples.read_as(input.kind, first + i, predictor.next_input() + i * input.floats());
        }
        const float* outputs = predictor.predict(count);
        for (Index i = 0; i < count; ++i) {
            visit(first + i, outputs + i * shown.shape.size());
        }
    }
}

void to_column_units(const Model& model, std::span<float> values) {
    if (model.encoding().predicts_numbers()) {
        for (float& value : values) {
            value = static_cast<float>(model.encoding().target->restore(value));
        }
    }
}

void from_column_units(const Model& model, std::span<float> values) {
    if (model.encoding().predicts_numbers()) {
        const ColumnEncoding& column = *model.encoding().target;
        for (float& value : values) {
            value = static_cast<float>((value - column.mean) / column.deviation);
        }
    }
}

}  // namespace dusknet

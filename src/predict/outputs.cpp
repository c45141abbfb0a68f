#include "predict/outputs.h"

#include <set>

#include "network/predictor.h"

namespace dusknet {
namespace {

/// Whether a layer only copies, picks or averages values, so that probabilities stay such.
bool keeps_probabilities(const Layer& layer) {
    constexpr std::array types{"avgpool", "global_maxpool", "local_avgpool", "maxpool", "route"};
    return layer.is_identity || std::ranges::find(types, layer.type) != types.end();
}

bool makes_probabilities(const Layer& layer, Section section) {
    const bool is_weighted = layer.type == "connected" || layer.type == "convolutional";
    const std::string activation = section.word("activation", is_weighted ? "logistic" : "linear");
    return layer.type == "softmax" || activation == "logistic" ||
           activation.starts_with("normalize_channels");
}

}  // namespace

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

bool gives_probabilities(const Model& model) {
    const Layers& layers = model.architecture().layers;
    for (std::set<Index> sources{layers.back()->index}; !sources.empty();) {
        const Index latest = sources.extract(std::prev(sources.end())).value();
        if (latest == network_input) {
            return false;
        }
        if (keeps_probabilities(*layers[latest])) {
            for (const Input& input : layers[latest]->inputs) {
                sources.insert(input.layer);
            }
        } else if (!makes_probabilities(*layers[latest], model.cfg().layers[latest])) {
            return false;
        }
    }
    return true;
}

}  // namespace dusknet

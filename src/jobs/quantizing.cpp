#include "jobs/quantizing.h"

#include "base/files.h"
#include "base/output_files.h"
#include "jobs/model_source.h"
#include "network/open_model.h"
#include "network/quantized_file.h"
#include "network/weights.h"
#include "train/benchmark.h"

namespace dusknet {
namespace {

double milliseconds_for_a_sample(Model& model) {
    constexpr double seconds = 0.3;
    Plan plan(model, {});
    return 1e3 * median(Benchmark(plan).time_steps(seconds));
}

std::vector<Index> layers_in(const Model& model, bool int8) {
    std::vector<Index> found;
    for (const auto& layer : model.architecture().layers) {
        const bool is_quantized = model.quantization->weights[layer->index] != nullptr;
        if (layer->multiply_adds > 0 && is_quantized == int8) {
            found.push_back(layer->index);
        }
    }
    return found;
}

Json json_of(const ModelFigures& model) {
    return Json::object(
        {{"ms", model.milliseconds}, {"bytes", model.bytes}, {"score", model.score}});
}

/// A float model is never replaced by a quantized one.
void check_quantized_output(const std::string& path, const OutputGuard& guard) {
    const bool is_whole = asks_for_model_file(path);
    guard.check(path, is_whole ? FileKind::model : FileKind::quantized_model);
    if (is_whole && !guard.is_forced() && is_file(path) && !read_file(path, 1).empty() &&
        !FileOrBytes(path).is_quantized()) {
        guard.check_unused(path, "is not a quantized model");
    }
}

}  // namespace

Json QuantizeReport::as_json() const {
    return Json::object({{"metric", result.metric.key},
                         {"samples", result.samples},
                         {"drop", result.score.drop},
                         {"float32", json_of(before)},
                         {"int8", json_of(after)},
                         {"int8_layers", int8_layers},
                         {"float_layers", float_layers},
                         {"spared_layers", result.spared}});
}

OptionList QuantizeRequest::options() {
    return {{"data PATH", &data.data_path,
             "A data set, or a folder of images (default: the cfg's data=)"},
            {"max_drop POINTS",
             &most_points,
             "The most accuracy or mAP50 to lose, in percentage points (default: 1)",
             {0, 100}},
            names_option(data.names),
            force_option(guard)};
}

QuantizeReport quantize_to_file(Model& model, const QuantizeRequest& request) {
    check_quantized_output(request.output, request.guard);
    model.require_float("quantized again");
    model.keep_to_float32();
    ValidationRequest source = request.data;
    source.data_path = data_path_for(model, source.data_path);
    prepare_output_folder(folder_of(request.output));
    source.loading.names = names_to_match(model, source);
    const QuantizingData data = QuantizingData::load(source.data_path, model, source.loading);
    const Warn& warn = source.loading.warn;
    if (!data.data.valid) {
        warn(
            "there is nothing else to score on, so the drop is measured on the samples "
            "that calibrate");
    }

    const double float_milliseconds = milliseconds_for_a_sample(model);
    const QuantizeResult result =
        quantize_model(model, data, {request.most_points / 100, request.note, warn});
    const std::string bytes = is_named_as_model_file(request.output)
                                  ? encode_model(model, request.output)
                                  : encode_quantized(model);
    write_file(request.output, bytes);
    return {result,
            {float_milliseconds, weights_file_size(model), result.float_score},
            {milliseconds_for_a_sample(model), std::ssize(bytes), result.score.value},
            layers_in(model, true),
            layers_in(model, false)};
}

}  // namespace dusknet

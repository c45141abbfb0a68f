#include "convert/quantize/quantize.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/validation.h"
#include "network/quantized_file.h"
#include "network/weights.h"
#include "train/benchmark.h"

namespace dusknet::cli {
namespace {

/// The model before or after.
struct ModelFigures {
    double milliseconds;  // for one sample
    Index bytes;
    double score;

    Json as_json() const {
        return Json::object({{"ms", milliseconds}, {"bytes", bytes}, {"score", score}});
    }

    void print_row(std::string_view name, const MetricName& metric) const {
        fmt::print("{:<9}{:>10.3g} ms{:>12}{:>12}\n", name, milliseconds,
                   describe_bytes(static_cast<double>(bytes)), describe_value(metric, score));
    }
};

/// Only an earlier quantized model may be replaced.
void require_free_name(const std::string& output) {
    const bool holds_other =
        is_file(output) && !read_file(output, 1).empty() && !FileOrBytes{output}.is_quantized();
    if (holds_other || is_folder(output) || output.ends_with('/')) {
        throw UsageError(
            fmt::format("OUT is {}, which is {}; choose another, such as model.int8", output,
                        holds_other ? "a file that is not a quantized model" : "a folder"));
    }
    if (lower_case(extension_of(output)) == ".onnx") {
        throw UsageError(fmt::format(
            "OUT is {}, but quantize does not write ONNX; write model.int8, and then export that",
            output));
    }
}

double milliseconds_for_a_sample(Model& model) {
    constexpr double seconds = 0.3;
    Plan plan(model, {});
    return 1e3 * median(Benchmark(plan).time_steps(seconds));
}

struct QuantizeReport {
    const Model& model;
    const QuantizeResult& result;
    ModelFigures before;
    ModelFigures after;

    /// Of the layers that have products with weights.
    std::vector<Index> layers_in(bool int8) const {
        std::vector<Index> found;
        for (const auto& layer : model.architecture().layers) {
            const bool is_quantized = model.quantization->weights[layer->index] != nullptr;
            if (layer->multiply_adds() > 0 && is_quantized == int8) {
                found.push_back(layer->index);
            }
        }
        return found;
    }

    void print_json() const {
        const auto list = [](const std::vector<Index>& layers) {
            Json numbers = Json::array();
            for (const Index layer : layers) {
                numbers.push_back(layer);
            }
            return numbers;
        };
        const Json object = Json::object({{"metric", result.metric.key},
                                          {"samples", result.samples},
                                          {"drop", result.judgement.drop},
                                          {"float32", before.as_json()},
                                          {"int8", after.as_json()},
                                          {"int8_layers", list(layers_in(true))},
                                          {"float_layers", list(layers_in(false))},
                                          {"spared_layers", list(result.spared)}});
        fmt::print("{}\n", object.text());
    }

    void print_text() const {
        fmt::print("{:<9}{:>13}{:>12}{:>12}\n", "", "one sample", "size", result.metric.label);
        before.print_row("float32", result.metric);
        after.print_row("int8", result.metric);
        fmt::print("That is {:.2f} times the speed on {}, for a drop of {:.2f} points on {}.\n",
                   before.milliseconds / after.milliseconds, host().description(),
                   100 * result.judgement.drop, count_of(result.samples, "sample"));
        std::vector<Index> unsuited = layers_in(false);
        std::erase_if(unsuited,
                      [&](Index i) { return std::ranges::binary_search(result.spared, i); });
        if (!result.spared.empty()) {
            fmt::print("Layers left in float to keep the drop small: {}\n",
                       fmt::join(result.spared, ", "));
        }
        if (!unsuited.empty()) {
            fmt::print("Layers that always stay in float: {}\n", fmt::join(unsuited, ", "));
        }
    }
};

}  // namespace

int quantize_command(Arguments& arguments) {
    arguments.describe(
        "Make an 8-bit copy of a trained network, which is smaller and runs faster on a CPU.\n"
        "Other commands take OUT in place of the weights.",
        {"quantize cfg/mnist.cfg backup/mnist_final.weights mnist.int8",
         "quantize resnet18.cfg resnet18.weights resnet18.int8 --data photos"});
    CommonOptions common(arguments);
    std::string weights;
    std::string output;
    std::string data_path;
    std::string names;
    double most_points = 1;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("OUT", output, "The file to write, such as model.int8");
    arguments.option("--data PATH", data_path,
                     "A data set, or a folder of images (default: the cfg's data=)");
    arguments.option("--max-drop POINTS", most_points, 100,
                     "The most accuracy or mAP50 to lose, in percentage points (default: 1)");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    arguments.flag("--json", json, "Print JSON");
    common.parse();
    common.protect_model_from(output, weights);
    require_free_name(output);

    Model model = common.open_on_cpu({weights, names});
    model.require_float("quantized again");
    data_path = data_path_for(model, data_path);
    prepare_output_folder(folder_of(output).empty() ? "." : folder_of(output));
    const QuantizingData data = QuantizingData::load(
        data_path, model, printing_progress(names_to_match(model, {data_path, weights, names})));
    if (!data.data.valid) {
        print_warning(
            "there is nothing else to score on, so the drop is measured on the samples "
            "that calibrate");
    }

    const double float_milliseconds = milliseconds_for_a_sample(model);
    const auto print_step = [](const std::string& sentence) {
        fmt::print(stderr, "{}\n", sentence);
    };
    const QuantizeResult result =
        quantize_model(model, data, {most_points / 100, print_step, print_warning});
    const std::string bytes = encode_quantized(model);
    write_file(output, bytes);

    const QuantizeReport report{
        model,
        result,
        {float_milliseconds, weights_file_size(model), result.float_score},
        {milliseconds_for_a_sample(model), std::ssize(bytes), result.judgement.score}};
    json ? report.print_json() : report.print_text();
    std::fflush(stdout);
    if (report.after.milliseconds >= report.before.milliseconds) {
        print_warning(
            "on this CPU the int8 model is smaller, but no faster; that is usual for tiny "
            "networks, and for those of narrow layers");
    }
    fmt::print(stderr, "Saved {}\n", output);
    return 0;
}

}  // namespace dusknet::cli

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/quantizing.h"

namespace dusknet::cli {
namespace {

void print_figures(std::string_view name, const ModelFigures& model, const MetricName& metric) {
    fmt::print("{:<9}{:>10.3g} ms{:>12}{:>12}\n", name, model.milliseconds,
               describe_bytes(static_cast<double>(model.bytes)),
               describe_value(metric, model.score));
}

void print_quantized(const QuantizeReport& report) {
    const QuantizeResult& result = report.result;
    fmt::print("{:<9}{:>13}{:>12}{:>12}\n", "", "one sample", "size", result.metric.label);
    print_figures("float32", report.before, result.metric);
    print_figures("int8", report.after, result.metric);
    fmt::print("That is {:.2f} times the speed on {}, for a drop of {:.2f} points on {}.\n",
               report.before.milliseconds / report.after.milliseconds, host().description(),
               100 * result.score.drop, count_of(result.samples, "sample"));
    std::vector<Index> unsuited = report.float_layers;
    std::erase_if(unsuited, [&](Index i) { return std::ranges::binary_search(result.spared, i); });
    if (!result.spared.empty()) {
        fmt::print("Layers left in float to keep the drop small: {}\n",
                   fmt::join(result.spared, ", "));
    }
    if (!unsuited.empty()) {
        fmt::print("Layers that always stay in float: {}\n", fmt::join(unsuited, ", "));
    }
}

}  // namespace

int quantize_command(Arguments& arguments) {
    arguments.describe(
        "Make an 8-bit copy of a trained network, which is smaller and runs faster on a CPU.",
        {"quantize backup/mnist.safetensors small.safetensors --data data/mnist-5k",
         "quantize cfg/mnist.cfg backup/mnist_final.weights mnist.int8"});
    CommonOptions common(arguments);
    std::string weights;
    std::string output;
    std::string data_path;
    std::string names;
    double most_points = QuantizeRequest::usual_points;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("OUT", output,
                       "The .safetensors file to write, or an .int8 file for the cfg");
    arguments.option("--data PATH", data_path,
                     "A data set, or a folder of images (default: the cfg's data=)");
    arguments.option("--max-drop POINTS", most_points, 100,
                     "The most accuracy or mAP50 to lose, in percentage points (default: 1)");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    arguments.flag("--json", json, "Print JSON");
    common.offer_force();
    common.parse();
    check_quantized_output(output, common.output_guard({weights}));

    Model model = common.open_on_cpu({weights, names});
    const QuantizeReport report = quantize_to_file(model, {output,
                                                           {.data_path = data_path,
                                                            .weights = weights,
                                                            .names = names,
                                                            .loading = printing_progress()},
                                                           most_points,
                                                           print_note});
    json ? print_json(report.as_json()) : print_quantized(report);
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

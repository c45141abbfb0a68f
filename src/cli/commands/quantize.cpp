#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/quantizing.h"

namespace dusknet::cli {
namespace {

void print_figures(std::string_view name, const ModelFigures& model, const MetricName& metric) {
    fmt::print("{:<9}{:>10.3g} ms{:>12}{:>16}\n", name, model.milliseconds,
               describe_bytes(static_cast<double>(model.bytes)),
               describe_value(metric, model.score));
}

void print_quantized(const QuantizeReport& report) {
    const QuantizeResult& result = report.result;
    fmt::print("{:<9}{:>13}{:>12}{:>16}\n", "", "one sample", "size", result.metric.label);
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
    QuantizeRequest request{.data = {.loading = printing_progress()}, .note = print_note};
    bool json = false;
    arguments.required("WEIGHTS", request.data.weights, "The trained weights");
    arguments.required("OUT", request.output,
                       "The .safetensors file to write, or an .int8 file for the cfg");
    arguments.add(request.options());
    arguments.add({json_option(json)});
    common.parse();
    request.guard.add_inputs({common.cfg_path(), request.data.weights});

    Model model = common.open_on_cpu({request.data.weights, request.data.names});
    const QuantizeReport report = quantize_to_file(model, request);
    json ? print_json(report.as_json()) : print_quantized(report);
    std::fflush(stdout);
    if (report.after.milliseconds >= report.before.milliseconds) {
        print_warning(
            "on this CPU the int8 model is smaller, but no faster; that is usual for tiny "
            "networks, and for those of narrow layers");
    }
    fmt::print(stderr, "Saved {}\n", request.output);
    return 0;
}

}  // namespace dusknet::cli

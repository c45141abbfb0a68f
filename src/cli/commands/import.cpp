#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/progress.h"
#include "jobs/importing.h"
#include "network/fit.h"
#include "network/trained_input.h"
#include "tasks/training/task_training.h"

namespace dusknet::cli {
namespace {

ImportReport import_showing_downloads(const ImportRequest& request) {
    DownloadBar bar;
    return import_to_files(request, std::ref(bar), print_warning);
}

void print_import(const ImportReport& report) {
    const ImportedModel& imported = report.imported;
    const Architecture& network = imported.model.architecture();
    fmt::print("Saved {}\n{} and {}, from an input of {} to an output of {}\n",
               fmt::join(report.paths, ", "), count_of(std::ssize(network.layers), "layer"),
               count_of(count_parameters(network.layers), "parameter"),
               network.input_shape().text(), network.output_shape().text());
    if (const std::string& licence = imported.model.provenance.licence; !licence.empty()) {
        fmt::print("Licence: {}\n", excerpt(licence));
    }
    if (network.input_shape().pixels() > 1) {
        fmt::print("Images are prepared by these keys of [net]:\n");
    }
    for (const auto& [key, kind] : input_keys) {
        const auto found = imported.preprocessing.find(key);
        if (found != imported.preprocessing.end() && network.input_shape().pixels() > 1) {
            const auto& [text, origin] = found->second;
            fmt::print("  {:<26}  {}\n", fmt::format("{}={}", key, text),
                       origin.empty() ? "assumed" : "from " + origin);
        }
    }
    if (imported.assumes_mean()) {
        fmt::print("{}\n", usual_mean_advice());
    }
    for (const std::string& note : imported.notes) {
        fmt::print("{}\n", note);
    }
}

void print_next_commands(const Architecture& network, const std::string& program,
                         const std::vector<std::string>& words) {
    const std::string files = shell_line(words);
    const bool takes_images = network.input_shape().pixels() > 1;
    const bool recognizes = takes_images && !network.objectives.empty();
    if (recognizes) {
        fmt::print("To try it:\n  {} test {} photo.jpg\n", program, files);
    } else {
        fmt::print("To run it:\n  {} run {} inputs.npy outputs.npy\n", program, files);
    }
    if (recognizes || (takes_images && gives_features(network))) {
        fmt::print("To fine-tune it on {}:\n  {} train {} --data my-photos{}\n",
                   training_of(network.data).words().data, program, files,
                   words.size() > 1 ? " --fit" : "");
    }
}

}  // namespace

int import_command(Arguments& arguments) {
    arguments.describe(
        "Make a model file, or a cfg and weights, from a model of another framework.",
        {"import timm/resnet18.a1_in1k resnet18.safetensors",
         "import mobilenet.onnx mobilenet --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"});
    ImportRequest request;
    arguments.required(
        "SOURCE", request.source,
        "An ONNX file, a model's name on the Hugging Face hub, or a folder from there");
    arguments.required(
        "OUT", request.out,
        "A .safetensors file; or else writes OUT.cfg, OUT.weights and any OUT.names");
    arguments.add(request.options());
    arguments.parse();

    const ImportReport report = import_showing_downloads(request);
    print_import(report);
    print_next_commands(report.imported.model.architecture(), arguments.program(), report.words);
    return 0;
}

}  // namespace dusknet::cli

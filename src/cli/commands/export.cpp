#include <fmt/ranges.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/exporting.h"

namespace dusknet::cli {

int export_command(Arguments& arguments) {
    arguments.describe(
        "Save a trained network as a model file, as ONNX or as Darknet's files, by OUT's "
        "ending.\nIn ONNX, a detector gives decoded boxes and scores.",
        {"export backup/mnist.safetensors mnist.onnx",
         "export cfg/mnist.cfg backup/mnist_final.weights mnist.safetensors"});
    CommonOptions common(arguments);
    std::string weights;
    std::string output;
    std::string names_file;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("OUT", output, "The .safetensors, .onnx or .weights file to write");
    arguments.add({names_option(names_file)});
    common.offer_force();
    common.parse();

    Model model = common.open_on_cpu({weights, names_file});
    const std::vector<std::string> paths =
        export_to_files(model, output, common.output_guard({weights}));
    const auto size = static_cast<double>(info_of(output).size);
    fmt::print(stderr, "Saved {}{}\n", fmt::join(paths, ", "),
               size > 0 ? fmt::format(" ({})", describe_bytes(size)) : "");
    return 0;
}

}  // namespace dusknet::cli

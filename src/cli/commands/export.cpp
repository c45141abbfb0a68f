#include <fmt/core.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/model.h"
#include "convert/onnx_export.h"
#include "network/weights.h"

namespace dusknet::cli {

int export_command(Arguments& arguments) {
    arguments.describe("Save a trained network as ONNX. A detector gives decoded boxes and scores.",
                       {"export cfg/mnist.cfg backup/mnist_final.weights mnist.onnx"});
    CommonOptions common(arguments);
    std::string weights;
    std::string output;
    std::string names_file;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("OUT", output, "The ONNX file to write");
    arguments.option("--names FILE", names_file, "The classes' names, one to a line");
    common.parse();
    protect_weights_from(output, common, weights);

    Plan network(common.describe_for_cpu(), {.fused = false});
    load_weights(network, weights);
    onnx::Graph graph = export_network(network);
    const ClassNames names = load_names(network.architecture(), names_file, weights);
    if (!names.names.empty()) {
        std::string list;
        for (Index i = 0; i < network.architecture().classes(); ++i) {
            list += fmt::format("{}{}", i == 0 ? "" : ", ", json_string(names.of(i)));
        }
        graph.add_metadata("names", fmt::format("[{}]", list));
    }
    const std::string bytes = graph.serialize("network");
    write_file(output, bytes);
    fmt::print(stderr, "Saved {} ({})\n", output,
               describe_bytes(static_cast<double>(bytes.size())));
    return 0;
}

}  // namespace dusknet::cli

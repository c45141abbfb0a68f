#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "convert/onnx_export.h"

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
    common.offer_force();
    common.parse();
    common.output_guard({weights}).check(output, FileKind::onnx_model);

    Model model = common.open_on_cpu({weights, names_file});
    const std::string bytes = export_model(model).serialize("network");
    write_file(output, bytes);
    fmt::print(stderr, "Saved {} ({})\n", output,
               describe_bytes(static_cast<double>(bytes.size())));
    return 0;
}

}  // namespace dusknet::cli

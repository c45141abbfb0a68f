#include "base/fail.h"
#include "base/files.h"
#include "base/npy.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "data/formats/format.h"
#include "data/rows.h"
#include "jobs/outputs.h"
#include "predict/column_units.h"

namespace dusknet::cli {
namespace {

std::unique_ptr<Samples> load_inputs(const std::string& path, const Model& model) {
    if (is_named_as_rows(path) || is_named_as_table(path, model.encoding().is_of_table())) {
        return load_rows(path, model.data_spec(), model.encoding(), print_warning).samples;
    }
    return make_array_samples(read_npy(path), std::nullopt, model.data_spec());
}

}  // namespace

int run_command(Arguments& arguments) {
    arguments.describe(
        "Take a float32 array through a network, and save the outputs.\n"
        "Both are samples x channels x height x width.",
        {"run cfg/mnist.cfg backup/mnist_final.weights digits.npy features.npy --layer 3"});
    CommonOptions common(arguments);
    std::string weights;
    std::string input_path;
    std::string output_path;
    std::optional<Index> chosen;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("IN", input_path, "The inputs, as an npy, CSV, TSV or LIBSVM file");
    arguments.required("OUT", output_path,
                       "The npy file to write, or an npz file for all named outputs");
    arguments.add({{"layer I",
                    &chosen,
                    "Save this layer's output, counting from 0, or back from -1 (the default)",
                    {-10'000, 9'999}}});
    common.offer_force();
    common.parse();
    const bool by_name = lower_case(extension_of(output_path)) == ".npz";
    common.output_guard({weights, input_path})
        .check(output_path, by_name ? FileKind::arrays : FileKind::array);

    Model model = common.open({.weights = weights, .needs_names = false});
    const Index count = std::ssize(model.architecture().layers);
    const Index number = chosen.value_or(-1);
    if (number < -count || number >= count) {
        fail("--layer {}: the layers of {} are 0 to {}", number, common.cfg_path(), count - 1);
    }
    const std::unique_ptr<Samples> inputs = load_inputs(input_path, model);

    if (by_name && !chosen && !named_outputs(model.architecture().layers).empty()) {
        write_npz(output_path, collect_named_outputs(model, *inputs));
        return 0;
    }
    const Index layer = (number + count) % count;
    const Shape shape = model.architecture().layers[layer]->shape;
    std::vector<float> outputs(inputs->size() * shape.size());
    for_each_output(model, *inputs, chosen ? std::optional(layer) : std::nullopt,
                    [&](Index sample, const float* values) {
                        separate_channels(shape, values, &outputs[sample * shape.size()]);
                    });
    if (layer == count - 1) {
        to_column_units(model, outputs);
    }
    const Dims lengths{inputs->size(), shape.channels, shape.height, shape.width};
    if (by_name) {
        write_npz(output_path, {{"output", {lengths, outputs}}});
    } else {
        write_npy(output_path, lengths, outputs);
    }
    return 0;
}

}  // namespace dusknet::cli

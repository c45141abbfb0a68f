#include "base/fail.h"
#include "base/npy.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "data/input_array.h"
#include "network/predictor.h"

namespace dusknet::cli {
namespace {

/// The outputs of `layer` for all rows, in the order of files.
std::vector<float> predict_all(Plan& plan, const InputArray& inputs, const Layer& layer) {
    const Index total = inputs.array().rows();
    const Index size = layer.shape.size();
    std::vector<float> outputs(total * size);
    Predictor predictor(plan, layer.index);
    for (Index first = 0; first < total; first += plan.options().batch) {
        const Index count = std::min(plan.options().batch, total - first);
        for (Index i = 0; i < count; ++i) {
            inputs.read(first + i,
                        predictor.next_input() + i * plan.architecture().input_shape().size());
        }
        const float* predicted = predictor.predict(count);
        for (Index i = 0; i < count; ++i) {
            separate_channels(layer.shape, predicted + i * size, &outputs[(first + i) * size]);
        }
    }
    return outputs;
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
    arguments.required("IN", input_path, "The inputs, as an npy file");
    arguments.required("OUT", output_path, "The npy file to write");
    arguments.option("--layer I", chosen, {-10'000, 10'000},
                     "Save this layer's output, counting from 0, or back from -1 (the default)");
    common.parse();
    common.protect_model_from(output_path, weights);

    Model model = common.open({.weights = weights, .needs_names = false});
    const Index count = std::ssize(model.architecture().layers);
    const Index number = chosen.value_or(-1);
    if (number < -count || number >= count) {
        fail("--layer {}: the layers of {} are 0 to {}", number, common.cfg_path(), count - 1);
    }
    const InputArray inputs(read_npy(input_path), model.data_spec().input);
    Plan plan(model, {.batch = inference_batch(model.architecture(), inputs.array().rows()),
                      .fused = !chosen});

    const Layer& layer = *plan.layers()[(number + count) % count];
    const Shape& shape = layer.shape;
    write_npy(output_path, {inputs.array().rows(), shape.channels, shape.height, shape.width},
              predict_all(plan, inputs, layer));
    return 0;
}

}  // namespace dusknet::cli

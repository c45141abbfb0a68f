#include "base/fail.h"
#include "base/npy.h"
#include "cli/commands/commands.h"
#include "cli/model.h"
#include "data/input_array.h"
#include "network/predictor.h"
#include "network/weights.h"

namespace dusknet::cli {
namespace {

/// The outputs of `layer` for all rows, in the order of files.
std::vector<float> predict_all(Plan& network, const InputArray& inputs, const Layer& layer) {
    const Index total = inputs.array().rows();
    const Index size = layer.shape.size();
    std::vector<float> outputs(total * size);
    Predictor predictor(network, layer.index);
    for (Index first = 0; first < total; first += network.plan().batch) {
        const Index count = std::min(network.plan().batch, total - first);
        for (Index i = 0; i < count; ++i) {
            inputs.read(first + i, predictor.next_input() + i * network.options().input.size());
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
    protect_weights_from(output_path, common, weights);

    Architecture described = common.describe();
    const Index count = std::ssize(described.layers);
    const Index number = chosen.value_or(-1);
    if (number < -count || number >= count) {
        fail("--layer {}: the layers of {} are 0 to {}", number, described.path, count - 1);
    }
    const InputArray inputs(read_npy(input_path), described.options.input,
                            described.options.resize);
    const PlanOptions plan{Mode::inference, inference_batch(described, inputs.array().rows()),
                           !chosen};
    Plan network(std::move(described), plan);
    load_weights(network, weights);

    const Layer& layer = *network.layers()[(number + count) % count];
    const Shape& shape = layer.shape;
    write_npy(output_path, {inputs.array().rows(), shape.channels, shape.height, shape.width},
              predict_all(network, inputs, layer));
    return 0;
}

}  // namespace dusknet::cli

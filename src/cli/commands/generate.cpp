#include <fmt/format.h>

#include <utility>

#include "base/files.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "tasks/text/generation.h"

namespace dusknet::cli {

int generate_command(Arguments& arguments) {
    arguments.describe(
        "Write text with a model of the next byte.",
        {"generate cfg/lstm.cfg backup/lstm_best.weights",
         "generate cfg/lstm.cfg backup/lstm_best.weights --prompt 'ROMEO:' --temperature 0.5"});
    CommonOptions common(arguments);
    std::string weights;
    GenerationRequest request;
    std::optional<Index> length;
    std::optional<Index> top;
    std::optional<Index> seed;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.option("--prompt TEXT", request.prompt, "The text to continue (default: none)");
    arguments.option("--length N", length, {1, no_size_limit},
                     "How many bytes to add (default: 500)");
    arguments.option("--temperature T", request.sampling.temperature, Sampling::most_temperature,
                     "Lower is tamer, and 0 takes the likeliest byte (default: 0.8)");
    arguments.option("--top K", top, {1, largest_count},
                     "Draw only from the K likeliest bytes (default: all)");
    arguments.option("--seed N", seed, {0, no_size_limit}, "The seed of the draws (default: 1)");
    common.parse();
    request.length = length.value_or(request.length);
    request.sampling.top = top.value_or(request.sampling.top);
    request.seed = seed.value_or(request.seed);

    Model model = common.open({.weights = weights, .needs_names = false});
    std::string unprinted = request.prompt;  // until it is known that the model can continue it
    generate_text(model, request, [&](const std::string& text, Index /*bytes*/) {
        fmt::print("{}{}", std::exchange(unprinted, {}), text);
        return std::fflush(stdout) == 0;
    });
    fmt::print("\n");
    return 0;
}

}  // namespace dusknet::cli

#include <fmt/format.h>

#include <utility>

#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/generating.h"

namespace dusknet::cli {

int generate_command(Arguments& arguments) {
    arguments.describe(
        "Write text with a model of the next byte.",
        {"generate cfg/lstm.cfg backup/lstm_best.weights",
         "generate cfg/lstm.cfg backup/lstm_best.weights --prompt 'ROMEO:' --temperature 0.5"});
    CommonOptions common(arguments);
    std::string weights;
    GenerationRequest request;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.add(options_of(request));
    common.parse();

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

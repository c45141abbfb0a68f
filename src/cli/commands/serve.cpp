#include <fmt/format.h>

#include "base/download.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/progress.h"
#include "cli/serve/model_service.h"
#include "jobs/predict/job.h"

namespace dusknet::cli {

int serve_command(Arguments& arguments) {
    arguments.describe(
        "Answer POST /predict with the JSON of test, and offer a page to try the model on.\n"
        "DUSKNET_TOKEN sets a bearer token, which any other address than loopback needs.",
        {"serve backup/detector.safetensors", "serve backup/mnist.safetensors --port 9000"});
    CommonOptions common(arguments);
    std::string weights;
    std::string names;
    std::string host = "127.0.0.1";
    Index port = 8000;
    PredictRequest defaults;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.add(
        {{"host ADDRESS", &host, "Where to listen (default: 127.0.0.1, for this machine only)"},
         {"port N", &port, "The port, or 0 for a free one (default: 8000)", {0, 65'535}},
         names_option(names)});
    arguments.add(defaults.selection_options());
    common.parse();
    const SocketAddress address(host, port);
    const Access access{host, address.is_loopback(),
                        std::string(trim(environment_variable("DUSKNET_TOKEN")))};
    if (!access.is_loopback && access.token.empty()) {
        throw UsageError(fmt::format(
            "other machines can reach {}, so set DUSKNET_TOKEN to a secret that clients must send",
            host));
    }

    Model model = common.open({weights, names});
    ModelService service(model, defaults.selection_for(model), access);
    use_spelling(in_c);  // as a URL has its options
    Interruptible interruptions;
    const auto listening = [&](Index chosen) {
        const bool needs_brackets = host.find(':') != std::string::npos;
        fmt::print("Serving on http://{}:{}/\n", needs_brackets ? "[" + host + "]" : host, chosen);
        std::fflush(stdout);
    };
    serve_http(address, service, listening, [&] { return interruptions.should_stop(); });
    return 0;
}

}  // namespace dusknet::cli

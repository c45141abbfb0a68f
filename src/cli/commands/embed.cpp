#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/predictions.h"
#include "jobs/embedding.h"

namespace dusknet::cli {

int embed_command(Arguments& arguments) {
    arguments.describe(
        "Save a classifier's or a backbone's features of images, or find images that are alike.",
        {"embed facebook/dinov2-small photos --out photos.npy",
         "embed facebook/dinov2-small photos.npy --like cat.jpg"});
    CommonOptions common(arguments);
    std::string weights;
    std::vector<std::string> paths;
    EmbedRequest request;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("IMAGE", paths,
                       "Images or folders of them; a video; or an array that --out saved");
    arguments.add(request.options());
    arguments.add({{"json", &json, "Print a line of JSON for each embedding, or each like image"}});
    common.parse();
    if (request.out.empty() && request.like.empty() && !json) {
        throw UsageError(
            "say what to do with the embeddings: --out FILE.npy, --like IMAGE or --json");
    }
    request.guard.add_inputs({common.cfg_path(), weights});

    Model model = common.open({.weights = weights, .needs_names = false});
    const Legend legend(model);
    PredictionConsole console;
    const auto print = [&](const Prediction& one) {
        if (json && request.like.empty()) {
            print_json(one.as_json(legend));
        }
    };
    for (const auto& [name, similarity] :
         embed_files(model, paths, request, console.observer(print))) {
        json ? print_json(Json::object({{"image", name}, {"similarity", similarity}}))
             : fmt::print("{:7.4f}  {}\n", similarity, name);
    }
    return console.status;
}

}  // namespace dusknet::cli

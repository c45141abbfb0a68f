#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/common.h"
#include "jobs/validation.h"

namespace dusknet::cli {

int valid_command(Arguments& arguments) {
    arguments.describe(
        "Measure loss and accuracy, or a detector's mAP, on a data set's validation samples.",
        {"valid backup/mnist.safetensors --data data/mnist-5k --report report.html",
         "valid cfg/mnist.cfg backup/mnist_final.weights",
         "valid yolov4-tiny.cfg yolov4-tiny.weights --data obj.data"});
    CommonOptions common(arguments);
    ValidationRequest request{.loading = printing_progress()};
    bool json = false;
    arguments.required("WEIGHTS", request.weights, "The trained weights");
    arguments.add(request.options());
    arguments.add({json_option(json)});
    common.parse();

    Model model = common.open({.weights = request.weights, .needs_names = false});
    const Validation validation(model, request);
    json ? print_json(validation.review.json()) : fmt::print("{}", validation.review.text());
    validation.save_files(model);
    if (!request.shown.page.empty()) {
        print_note("Saved " + request.shown.page);
    }
    return 0;
}

}  // namespace dusknet::cli

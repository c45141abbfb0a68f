#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/predictions.h"
#include "data/table/csv.h"

namespace dusknet::cli {

int test_command(Arguments& arguments) {
    arguments.describe(
        "Classify images or a video's frames, find their objects or masks, or predict for each "
        "row of a table.",
        {"test cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png",
         "test cfg/penguins.cfg backup/penguins_final.weights data/penguins/penguins.csv --csv",
         "test yolov4-tiny.cfg yolov4-tiny.weights photos --names coco.names --draw drawn",
         "test backup/detector.safetensors clip.mp4 --line 0,400,1280,400 --draw out.mp4"});
    CommonOptions common(arguments);
    std::string weights;
    std::vector<std::string> paths;
    std::string names;
    PredictRequest request;
    bool json = false;
    bool csv = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required(
        "IMAGE", paths,
        "Images, videos or folders of them; a camera or stream; or .csv, .tsv or .svm files");
    arguments.add({names_option(names)});
    arguments.add(request.options());
    arguments.add({{"json", &json, "Print a line of JSON for each image, frame or row"},
                   {"csv", &csv, "Print a table's rows as CSV, each with its prediction"}});
    common.parse();
    request.guard.add_inputs({common.cfg_path(), weights});
    if (csv && (json || paths.size() > 1 ||
                !(is_named_as_rows(paths[0]) || is_named_as_table(paths[0], true)))) {
        throw UsageError("--csv takes one table or LIBSVM file, and cannot go with --json");
    }

    Model model = common.open({weights, names});
    if (!csv && !are_rows(model, paths)) {
        task_of(model).check_takes_images(model.architecture(), [&](std::string_view command) {
            return fmt::format("{} {} {}{}", arguments.program(), command,
                               common.has_model() ? "" : shell_word(common.cfg_path()) + " ",
                               shell_word(weights));
        });
    } else if (!json) {
        request.selection.top = request.selection.top.value_or(1);
    }
    const Legend legend(model);
    Recognizer recognizer(model);
    recognizer.is_for_one_job = true;
    PredictionConsole console;
    const auto print = [&](const Prediction& one) {
        json ? print_json(one.as_json(legend))
             : (csv ? print_as_csv : print_as_text)(one, model, legend);
    };
    PredictingJob job(recognizer, request, console.observer(print));
    csv ? job.run_rows(paths) : job.run(paths);
    return console.status;
}

}  // namespace dusknet::cli

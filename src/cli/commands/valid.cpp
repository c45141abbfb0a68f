#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/detector_options.h"
#include "jobs/validation.h"
#include "tasks/task.h"

namespace dusknet::cli {
namespace {

/// `path` is empty if the option was not given.
void require_svg_name(std::string_view option, const std::string& path) {
    if (!path.empty() && lower_case(extension_of(path)) != ".svg") {
        throw UsageError(
            fmt::format("{} {}: the picture is SVG, so its name must end with .svg", option, path));
    }
}

void check_picture_names(const ReportOptions& shown) {
    require_svg_name("--confusion", shown.confusion);
    require_svg_name("--curves", shown.curves);
    const std::string& worst = shown.worst;
    if (!worst.empty() && !is_named_as_jpeg(worst) && lower_case(extension_of(worst)) != ".png") {
        throw UsageError(fmt::format("--worst {}: the name must end with .png or .jpg", worst));
    }
}

}  // namespace

int valid_command(Arguments& arguments) {
    arguments.describe(
        "Measure loss and accuracy, or a detector's mAP, on a data set's validation samples.",
        {"valid cfg/mnist.cfg backup/mnist_final.weights",
         "valid yolov4-tiny.cfg yolov4-tiny.weights --data obj.data"});
    CommonOptions common(arguments);
    std::string weights;
    std::string names;
    std::string data;
    bool all = false;
    bool coco = false;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
    arguments.flag("--all", all, "Take every image or row, not the held-out tenth");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    ReportOptions shown;
    arguments.option("--confusion FILE", shown.confusion,
                     "Save the confusion matrix as an SVG picture");
    arguments.option("--mistakes N", shown.mistakes, {0, largest_count},
                     "How many of the worst mistakes to list (default: 10)");
    DetectorOptions of_detector(arguments);
    arguments.flag("--coco", coco, "Detectors: match by COCO's rule for mAP50 too");
    arguments.option("--curves FILE", shown.curves,
                     "Detectors: save the precision-recall curves as SVG");
    arguments.option("--worst FILE", shown.worst,
                     "Detectors: save the worst images as one PNG or JPEG");
    arguments.flag("--json", json, "Print JSON");
    common.offer_force();
    common.parse();
    check_picture_names(shown);
    for (const auto& [path, kind] : {std::pair{shown.confusion, FileKind::svg_picture},
                                     {shown.curves, FileKind::svg_picture},
                                     {shown.worst, FileKind::picture}}) {
        common.output_guard({weights}).check(path, kind);
    }
    const ChosenRules chosen = of_detector.chosen(coco);
    chosen.rules();  // which throws if they contradict each other

    Model model = common.open({.weights = weights, .needs_names = false});
    if (of_detector.are_any_given()) {
        require_option(model, "iou", "each of --iou, --points, --thresh and --nms");
    }
    if (coco || !shown.curves.empty() || !shown.worst.empty()) {
        require_option(model, "coco", "each of --coco, --curves and --worst");
    }
    if ((shown.mistakes || !shown.confusion.empty()) && !task_of(model).has_option("confusion")) {
        fail("--confusion and --mistakes need a classifier, but {} is a detector",
             common.cfg_path());
    }
    const Validation validation(
        model, {data_path_for(model, data), weights, names, all, chosen, printing_progress()});
    const Metric& metric = validation.evaluator.metric();
    metric.check(shown);
    shown.title = stem_of(weights);
    const Report report = validation.report(shown);
    json ? print_json(metric.json(report)) : fmt::print("{}", metric.text(report));
    metric.save_pictures(report);
    return 0;
}

}  // namespace dusknet::cli

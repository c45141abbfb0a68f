#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/detector_options.h"
#include "cli/reports/class_report.h"
#include "cli/reports/detector_report.h"
#include "cli/validation.h"

namespace dusknet::cli {
namespace {

/// The options that only a classifier takes.
struct ClassifierOptions {
    std::string picture;
    std::optional<Index> mistakes;

    explicit ClassifierOptions(Arguments& arguments) {
        arguments.option("--confusion FILE", picture,
                         "Save the confusion matrix as an SVG picture");
        arguments.option("--mistakes N", mistakes, {0, largest_count},
                         "How many of the worst mistakes to list (default: 10)");
    }

    bool are_any_given() const {
        return !picture.empty() || mistakes;
    }

    void check() const {
        if (!picture.empty() && lower_case(extension_of(picture)) != ".svg") {
            throw UsageError(fmt::format(
                "--confusion {}: the picture is SVG, so its name must end with .svg", picture));
        }
    }
};

/// What there is to say of a validation.
struct ValidReport {
    const Metrics& metrics;
    std::optional<ClassReport> classes{};
    std::optional<DetectorReport> detections{};

    void print_json() const {
        Json object = Json::object({{"images", metrics.samples}});
        if (!detections) {  // scripts may count on these two, even where top1 is null
            object.set(loss_name.key, metrics[loss_name]);
            object.set(accuracy_name.key, metrics[accuracy_name]);
        }
        for (const auto& [name, value] : metrics.entries) {
            object.set(name.key, value);
        }
        if (classes) {
            classes->add_to(object);
        }
        if (detections) {
            detections->add_to(object);
        }
        fmt::print("{}\n", object.text());
    }

    /// A detector's report shows mAP, and this shows any other metric.
    void print_other_metrics() const {
        for (const auto& [name, value] : metrics.entries) {
            if (name.key != map_name.key && name.key != map50_name.key) {
                fmt::print("{} {}\n", name.label, describe_value(name, value));
            }
        }
    }

    void print_text() const {
        if (detections) {
            detections->print();
            print_other_metrics();
            return;
        }
        fmt::print("{}: {}\n", count_of(metrics.samples, "sample"), metrics.describe());
        if (classes) {
            classes->print();
        }
    }
};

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
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
    arguments.flag("--all", all, "Take every image or row, not the held-out tenth");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    ClassifierOptions of_classifier(arguments);
    DetectorOptions of_detector(arguments);
    arguments.flag("--json", json, "Print JSON");
    common.parse();
    of_classifier.check();
    const DetectionRules rules = of_detector.rules();

    Model model = common.open({.weights = weights, .needs_names = false});
    if (of_detector.are_any_given()) {
        require_detector(model, "each of --iou, --points, --thresh and --nms");
    }
    if (of_classifier.are_any_given() && model.architecture().is_detector()) {
        fail("--confusion and --mistakes need a classifier, but {} is a detector",
             common.cfg_path());
    }
    const Validation validation(model, {data_path_for(model, data), weights, names, all, rules});
    const auto& [samples, evaluator, metrics] = validation;

    ValidReport report{metrics};
    if (const auto* accuracy = evaluator.find<Accuracy>()) {
        report.classes.emplace(
            ClassReport{*accuracy, samples, of_classifier.mistakes.value_or(10)});
    } else if (of_classifier.are_any_given()) {
        fail("--confusion and --mistakes need classes, but {} learns values", common.cfg_path());
    }
    if (const auto* precision = evaluator.find<AveragePrecision>()) {
        report.detections.emplace(
            DetectorReport{precision->score(), samples.names, rules, metrics.samples});
    }
    json ? report.print_json() : report.print_text();

    if (!of_classifier.picture.empty()) {
        const std::string title = fmt::format("{}: {}", stem_of(weights), metrics.describe());
        write_file(of_classifier.picture, report.classes->confusion.as_svg(samples.names, title));
    } else if (report.classes && !json) {
        fmt::print("\nFor a picture of the confusion matrix, add: --confusion confusion.svg\n");
    }
    return 0;
}

}  // namespace dusknet::cli

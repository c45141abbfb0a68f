#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/detector_options.h"
#include "cli/reports/class_report.h"
#include "cli/reports/detector_report.h"
#include "jobs/validation.h"
#include "metrics/curves_chart.h"
#include "metrics/worst_picture.h"

namespace dusknet::cli {
namespace {

/// `path` is empty if the option was not given.
void require_svg_name(std::string_view option, const std::string& path) {
    if (!path.empty() && lower_case(extension_of(path)) != ".svg") {
        throw UsageError(
            fmt::format("{} {}: the picture is SVG, so its name must end with .svg", option, path));
    }
}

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
};

/// The pictures of a detector's results.
struct DetectorPictures {
    std::string curves;
    std::string worst;

    explicit DetectorPictures(Arguments& arguments) {
        arguments.option("--curves FILE", curves,
                         "Detectors: save the precision-recall curves as SVG");
        arguments.option("--worst FILE", worst,
                         "Detectors: save the worst images as one PNG or JPEG");
    }

    bool are_any_given() const {
        return !curves.empty() || !worst.empty();
    }

    void check() const {
        require_svg_name("--curves", curves);
        if (!worst.empty() && !is_named_as_jpeg(worst) &&
            lower_case(extension_of(worst)) != ".png") {
            throw UsageError(fmt::format("--worst {}: the name must end with .png or .jpg", worst));
        }
    }

    void save(const AveragePrecision& results, const DataSet& data,
              const std::string& title) const {
        if (!curves.empty()) {
            write_file(curves, curves_as_svg(results, data.names, title));
        }
        if (!worst.empty()) {
            save_worst_picture(results.worst_images(), *data.valid, data.names, worst);
        }
    }
};

/// What there is to say of a validation.
struct ValidReport {
    const Metrics& metrics;
    std::optional<ClassReport> classes{};
    std::optional<DetectorReport> detections{};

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
    bool coco = false;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
    arguments.flag("--all", all, "Take every image or row, not the held-out tenth");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    ClassifierOptions of_classifier(arguments);
    DetectorOptions of_detector(arguments);
    arguments.flag("--coco", coco, "Detectors: match by COCO's rule for mAP50 too");
    DetectorPictures pictures(arguments);
    arguments.flag("--json", json, "Print JSON");
    common.offer_force();
    common.parse();
    require_svg_name("--confusion", of_classifier.picture);
    pictures.check();
    for (const auto& [path, kind] : {std::pair{of_classifier.picture, FileKind::svg_picture},
                                     {pictures.curves, FileKind::svg_picture},
                                     {pictures.worst, FileKind::picture}}) {
        common.output_guard({weights}).check(path, kind);
    }
    const ChosenRules chosen = of_detector.chosen(coco);
    const DetectionRules rules = chosen.rules();

    Model model = common.open({.weights = weights, .needs_names = false});
    if (of_detector.are_any_given()) {
        require_detector(model, "each of --iou, --points, --thresh and --nms");
    }
    if (coco || pictures.are_any_given()) {
        require_detector(model, "each of --coco, --curves and --worst");
    }
    if (of_classifier.are_any_given() && model.architecture().is_detector()) {
        fail("--confusion and --mistakes need a classifier, but {} is a detector",
             common.cfg_path());
    }
    const Validation validation(
        model, {data_path_for(model, data), weights, names, all, chosen, printing_progress()});
    const DataSet& samples = validation.data;
    const Metrics& metrics = validation.metrics;
    const Index mistakes = of_classifier.mistakes.value_or(Validation::usual_mistakes);

    ValidReport report{metrics};
    if (const auto* accuracy = validation.evaluator.find<Accuracy>()) {
        report.classes.emplace(ClassReport{*accuracy, samples, mistakes});
    } else if (of_classifier.are_any_given()) {
        fail("--confusion and --mistakes need classes, but {} learns {}", common.cfg_path(),
             samples.valid->targets.has_tokens() ? "tokens" : "values");
    }
    const auto* precision = validation.evaluator.find<AveragePrecision>();
    if (precision != nullptr && (!json || pictures.are_any_given())) {  // JSON scores by itself
        report.detections.emplace(DetectorReport{precision->score(), precision->best_threshold(),
                                                 samples.names, rules, metrics.samples});
    }
    json ? print_json(validation.as_json(mistakes)) : report.print_text();

    if (!of_classifier.picture.empty()) {
        const std::string title = fmt::format("{}: {}", stem_of(weights), metrics.describe());
        write_file(of_classifier.picture, report.classes->confusion.as_svg(samples.names, title));
    } else if (report.classes && !json) {
        fmt::print("\nFor a picture of the confusion matrix, add: --confusion confusion.svg\n");
    }
    if (pictures.are_any_given()) {
        pictures.save(*precision, samples,
                      fmt::format("{}: {}", stem_of(weights), report.detections->headline()));
    } else if (report.detections && !json) {
        fmt::print(
            "\nFor pictures of the precision-recall curves and the worst images, add: --curves "
            "curves.svg --worst worst.jpg\n");
    }
    return 0;
}

}  // namespace dusknet::cli

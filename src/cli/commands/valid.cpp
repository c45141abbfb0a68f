#include <fmt/core.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/class_report.h"
#include "cli/commands/commands.h"
#include "cli/model.h"
#include "data/data_set.h"
#include "network/weights.h"

namespace dusknet::cli {
namespace {

std::string json_counts(const DetectionCounts& score) {
    return fmt::format(R"("objects": {}, "true_positives": {}, "false_positives": {})",
                       score.objects, score.true_positives, score.false_positives);
}

void print_score_json(const NamedScore& scored, const ScoringRules& rules) {
    std::vector<std::string> list;
    for (Index number = 0; const DetectionCounts& one : scored.score.classes) {
        list.push_back(fmt::format(R"({{"class": {}, "name": {}, "ap": {}, {}}})", number,
                                   json_string(scored.names.of(number)),
                                   json_number(one.average_precision), json_counts(one)));
        ++number;
    }
    const DetectionCounts& all = scored.score.overall;
    fmt::print("{{\"images\": {}, \"map50\": {}, \"map\": {}, \"iou\": {}, {}, \"classes\": {}}}\n",
               scored.score.images, json_number(rules.iou == 0.5 ? all.average_precision : NAN),
               json_number(all.average_precision), json_number(rules.iou), json_counts(all),
               json_list(list));
}

void print_score_table(const NamedScore& scored, const ScoringRules& rules) {
    constexpr std::string_view columns = "{:>5}{:>9}{:>9}{:>7}{:>7}  {}\n";
    fmt::print(columns, "class", "AP", "objects", "TP", "FP", "name");
    Index absent = 0;
    for (Index number = 0; const DetectionCounts& one : scored.score.classes) {
        fmt::print(columns, number, fmt::format("{:.2f}%", 100 * one.average_precision),
                   one.objects, one.true_positives, one.false_positives, scored.names.of(number));
        absent += one.objects == 0 ? 1 : 0;
        ++number;
    }
    const DetectionCounts& all = scored.score.overall;
    fmt::print(
        "\n{}: mAP {:.2f}% at IoU {}; above probability {}, precision {:.2f}% and recall {:.2f}%\n",
        count_of(scored.score.images, "image"), 100 * all.average_precision, rules.iou,
        rules.threshold, 100 * all.precision(), 100 * all.recall());
    if (absent > 0) {
        fmt::print("As in Darknet, the mean counts 0 for the {} with no objects.\n",
                   count_of(absent, "class"));
    }
}

/// The measurement of a network that has a loss.
struct LossValidation {
    std::string picture;
    std::optional<Index> mistakes;

    explicit LossValidation(Arguments& arguments) {
        arguments.option("--confusion FILE", picture,
                         "Save the confusion matrix as an SVG picture");
        arguments.option("--mistakes N", mistakes, {0, largest_count},
                         "How many of the worst mistakes to list (default: 10)");
    }

    void run(Architecture described, const std::string& weights, const DataSet& data,
             bool json) const {
        const bool has_classes = classifies(described, *data.valid);
        if (!has_classes && (!picture.empty() || mistakes)) {
            fail("--confusion and --mistakes need classes, but {} learns values", described.path);
        }
        described = suited_to(*data.valid, std::move(described));
        const PlanOptions plan{Mode::inference, inference_batch(described, data.valid->size())};
        Plan network(std::move(described), plan);
        load_weights(network, weights);

        Scoreboard board(network.architecture().output_shape());
        const Evaluator::Visitor score = std::bind_front(&Scoreboard::add, &board);
        const Metrics metrics =
            Evaluator(network, has_classes ? score : nullptr).evaluate(*data.valid);
        const ClassReport report{board, data, mistakes.value_or(10)};
        if (json) {
            fmt::print("{{\"images\": {}, \"loss\": {}, \"top1\": {}{}}}\n", metrics.samples,
                       json_number(metrics.loss), json_number(metrics.top1.value_or(NAN)),
                       has_classes ? report.json_fields() : "");
        } else {
            fmt::print("{}: {}\n", count_of(metrics.samples, "sample"), describe_metrics(metrics));
            if (has_classes) {
                report.print();
            }
        }
        if (!picture.empty()) {
            const std::string title =
                fmt::format("{}: {}", stem_of(weights), describe_metrics(metrics));
            write_file(picture, confusion_as_svg(board, data.names, title));
        } else if (has_classes && !json) {
            fmt::print("\nFor a picture of the confusion matrix, add: --confusion confusion.svg\n");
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
    std::string data;
    bool all = false;
    bool json = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
    arguments.flag("--all", all, "Take every image in the class folders, not the held-out tenth");
    LossValidation of_classifier(arguments);
    DetectorValidation of_detector(arguments);
    arguments.flag("--json", json, "Print JSON");
    common.parse();

    if (!of_classifier.picture.empty() &&
        lower_case(extension_of(of_classifier.picture)) != ".svg") {
        throw UsageError(
            fmt::format("--confusion {}: the picture is SVG, so its name must end with .svg",
                        of_classifier.picture));
    }

    Architecture described = common.describe();
    if (described.is_detector() && (!of_classifier.picture.empty() || of_classifier.mistakes)) {
        fail("--confusion and --mistakes need a classifier, but {} is a detector", described.path);
    }
    if (described.is_detector() || of_detector.is_asked_for()) {
        require_detector(described, "each of --iou, --points, --thresh and --nms");
        const std::string path = common.data_path(described, data);
        (json ? print_score_json : print_score_table)(
            of_detector.run(std::move(described), weights, path), of_detector.rules());
        return 0;
    }
    described.objective();
    DataOptions options = reporting(load_names(described, of_detector.names_file(), weights));
    options.validates_all = all;
    const DataSet samples =
        load_validation_set(common.data_path(described, data), described, options);
    of_classifier.run(std::move(described), weights, samples, json);
    return 0;
}

}  // namespace dusknet::cli

#include "cli/model.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "network/weights.h"

namespace dusknet::cli {
namespace {

Plan plan_for(Index images, Architecture described) {
    const PlanOptions plan{Mode::inference, inference_batch(described, images)};
    return {std::move(described), plan};
}

}  // namespace

Model::Model(Architecture described, Index images, const std::string& weights,
             const std::string& names_file)
    : network(plan_for(images, std::move(described))) {
    load_weights(network, weights);
    names = load_names(network.architecture(), names_file, weights);
}

ClassNames load_names(const Architecture& architecture, const std::string& chosen,
                      const std::string& weights) {
    ClassNames names = find_class_names(architecture, chosen, weights);
    if (std::ssize(names.names) > architecture.classes()) {
        print_warning(fmt::format("{} has {} names for {}; only the first are used", names.path,
                                  names.names.size(), count_classes(architecture)));
    }
    if (names.gap_line > 0) {
        print_warning(
            fmt::format("{}:{}: this blank line is skipped, but Darknet counts it as a "
                        "class; if it is one, give it a name",
                        names.path, names.gap_line));
    }
    return names;
}

void protect_weights_from(const std::string& output, const CommonOptions& common,
                          const std::string& weights) {
    const std::string extension = lower_case(extension_of(output));
    if (extension == ".weights" || extension == ".cfg" || is_same_file(output, weights) ||
        is_same_file(output, common.cfg_path())) {
        throw UsageError(fmt::format(
            "OUT is {}, which is the name of a cfg or of weights; choose another", output));
    }
}

void require_detector(const Architecture& architecture, std::string_view wanted_by) {
    if (!architecture.is_detector()) {
        fail("{} needs a detector, but {} has no [yolo] or [region] layer", wanted_by,
             architecture.path);
    }
}

DetectorValidation::DetectorValidation(Arguments& arguments) {
    constexpr Index most_points = 10'001;
    arguments.option("--names FILE", names_, "The classes' names, one to a line");
    arguments.option("--iou T", iou_, 1,
                     "Detectors: the IoU that a match must pass (default: 0.5)");
    arguments.option("--points N", points_, {0, most_points + 1},
                     "Detectors: average at N recalls, such as 11 or 101 (default: 0, all)");
    arguments.option("--thresh T", threshold_, 1,
                     "Detectors: count hits and misses above T (default: 0.25)");
    arguments.option("--nms T", overlap_, 1, "Detectors: as for test (default: 0.45)");
}

ScoringRules DetectorValidation::rules() const {
    if (points_ == 1) {
        throw UsageError("--points 1: expected at least 2 recalls, or 0 for all of them");
    }
    const ScoringRules usual;
    return {iou_.value_or(usual.iou), points_.value_or(usual.points),
            threshold_.value_or(usual.threshold)};
}

NamedScore DetectorValidation::run(Architecture described, const std::string& weights,
                                   const std::string& data) const {
    const LabelledImages set = load_labelled_images(data, described);
    std::for_each(set.warnings.begin(), set.warnings.end(), print_warning);
    const Index total = std::ssize(set.images);
    DetectionScorer scorer(described.classes(), rules());
    Model model(std::move(described), total, weights, names_.empty() ? set.names : names_);
    Recognizer recognizer(model.network, {.threshold = least_scored_probability,
                                          .overlap = overlap_.value_or(Selection{}.overlap)});
    Index skipped = 0;
    recognizer.for_each_group(set.images, [&](Index first, const std::vector<Findings>& group) {
        for (Index i = 0; i < std::ssize(group); ++i) {
            if (group[i].error.empty()) {
                scorer.add(group[i].detections, set.boxes[first + i]);
            } else if (100 * ++skipped <= total) {
                print_warning(group[i].error);
            } else {
                fail("{}. With that, over 1% of the {} of {} are bad", group[i].error,
                     count_of(total, "image"), data);
            }
        }
    });
    if (skipped > 0) {
        print_warning(fmt::format("skipped {} of {}", skipped, count_of(total, "image")));
    }
    return {scorer.score(), model.names};
}

}  // namespace dusknet::cli

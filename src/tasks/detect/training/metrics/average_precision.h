#pragma once

// How well detections match labels, by the rules of Darknet's `detector map` and of COCO.

#include "tasks/detect/training/metrics/label_audit.h"
#include "tasks/detect/training/metrics/precision_curve.h"
#include "tasks/detect/training/metrics/worst_images.h"
#include "tasks/training/metric.h"

namespace dusknet {

constexpr MetricName map50_name{"map50", "mAP50", true};
constexpr MetricName map_name{"map", "mAP50-95", true, BestWeights::maximize_it};

/// The scores of one class, or of all. A class without objects has NaN for an average.
struct DetectionCounts {
    double average_precision = 0;        // by the rules that were asked for
    double average_precision_50_95 = 0;  // always by COCO's
    Index objects = 0;
    Index detections = 0;

    // These count the detections above the rules' threshold.
    Index true_positives = 0;
    Index false_positives = 0;
    double total_iou = 0;  // of the true ones

    double precision() const;
    double recall() const;
};

struct DetectorScore {
    std::vector<DetectionCounts> classes;

    /// The means of the average precisions of the classes with objects, and the sums of the rest.
    DetectionCounts overall;

    /// As Darknet's `detector map` has it, which lowers the mean.
    DetectorScore with_absent_classes_as_zero() const;
};

/// The probability above which the detections of all classes together have their best F1.
struct BestThreshold {
    double threshold;
    double f1;
    double precision;
    double recall;
};

class AveragePrecision : public Metric {
public:
    explicit AveragePrecision(const MetricSetup& setup);

    /// `map50` is by the rules, and is NaN unless their IoU is 0.5. `map` is COCO's mAP50-95.
    std::vector<MetricName> names() const override {
        return {map50_name, map_name};
    }

    void add(const EvaluatedSample& sample) override;

    /// Adds an image by its detections, which must be in falling order of probability.
    void match(const std::vector<Detection>& detections, const std::vector<LabelledBox>& labels,
               Index sample = 0, const CocoRule& rule = {});

    void gather(Communicator& ranks) override;
    std::vector<double> values() const override;

    std::string text(const Report& report) const override;
    Json json(const Report& report) const override;
    std::optional<ConfusionMatrix> confusion() const override;
    Findings mistakes(const ClassNames& names, Index most) const override;
    Findings suspects(const ClassNames& names, Index most) const override;
    std::string key_to_mistakes() const override;
    std::string chart(const Report& report) const override;
    void save_pictures(const Report& report) const override;

    /// The start of text(): the classes' scores, and their means.
    std::string scores_as_text(const Report& report) const;

    const DetectionRules& rules() const {
        return setup_.rules;
    }

    DetectorScore score() const;

    PrecisionCurve curve_of(Index number) const;

    /// The curve of all classes' detections, ranked together.
    PrecisionCurve overall_curve() const;

    /// Nothing if no detection is right.
    std::optional<BestThreshold> best_threshold() const;

    /// The worst of the images that this rank has added.
    const WorstImages& worst_images() const {
        return worst_;
    }

protected:
    const Samples& samples() const {
        return setup_.samples;
    }

    /// The detections that are scored.
    std::vector<Detection> find(const EvaluatedSample& sample, Index figures_in_class = 0) const;

private:
    /// One is kept for every detection in every image, so it is small.
    struct ScoredDetection {
        float probability;
        float iou;        // of a true positive
        Verdict verdict;  // by the rules
        std::array<Verdict, coco_ious> coco_verdicts;
    };

    using Ranking = std::vector<ScoredDetection>;

    static Ranking ranked(Ranking detections);
    static PrecisionCurve curve(const Ranking& ranking, Index objects);
    Ranking overall_ranking() const;
    Index all_objects() const;
    DetectionCounts score_class(Index number) const;

    MetricSetup setup_;
    std::vector<std::vector<ScoredDetection>> detections_;  // of each class
    std::vector<double> objects_;                           // how many each class has
    WorstImages worst_;
    LabelAudit audit_;
};

/// The precision-recall curves of all classes together, and of each class that has objects. A few
/// classes share one panel, and many get a small panel each.
std::string curves_as_svg(const AveragePrecision& results, const ClassNames& names,
                          const std::string& title);

}  // namespace dusknet

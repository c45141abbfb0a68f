// COCO's rule, the best threshold, and the limits on what is scored. Every figure by COCO's rule
// is what pycocotools 2.0 gives for the same boxes.

#include "base/random.h"
#include "support/detector_results.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {
namespace {

/// The expected values have nine decimals.
constexpr double coco_digits = 1e-9;

TEST(Scoring, OnlyCocoGivesASecondChoice) {
    // Both detections overlap the first object most.
    const std::vector<Detection> found{{0, 0.9F, box_at(0, 0, 40, 40)},
                                       {0, 0.8F, box_at(2, 0, 40, 40)}};
    const std::vector<LabelledBox> labels{{0, box_at(0, 0, 40, 40)}, {0, box_at(8, 0, 40, 40)}};
    DetectorResults darknet(2);
    darknet.metric.match(found, labels);
    EXPECT_DOUBLE_EQ(darknet.metric.values()[0], 0.5);  // the second class is left out
    EXPECT_NEAR(darknet.metric.values()[1], 0.752475248, coco_digits);

    DetectorResults coco(2, {.coco = true});
    coco.metric.match(found, labels);
    EXPECT_EQ(coco.metric.values(), (Doubles{1, darknet.metric.values()[1]}));
    EXPECT_EQ(coco.metric.score().overall.true_positives, 2);
    EXPECT_TRUE(std::isnan(coco.metric.score().classes[1].average_precision));
}

TEST(Scoring, OnlyCocoAcceptsAnIouThatEqualsTheThreshold) {
    const std::vector<Detection> found{{0, 0.9F, box_at(0, 0, 32, 16)}};
    const std::vector<LabelledBox> labels{{0, box_at(0, 0, 32, 32)}};
    EXPECT_EQ(match_as_darknet(found, labels, 0.5)[0].verdict, Verdict::false_positive);
    EXPECT_EQ(match_as_coco(found, labels)[0][0].verdict, Verdict::true_positive);
    EXPECT_EQ(match_as_coco(found, labels)[0][1].verdict, Verdict::false_positive);
}

TEST(Scoring, ACrowdExcusesEveryBoxWithinItAndADifficultObjectOne) {
    DetectorResults results(1, {.coco = true});
    results.metric.match({{0, 0.9F, box_at(4, 4, 10, 10)},      // in the crowd
                          {0, 0.8F, box_at(57, 4, 10, 10)},     // 70% in it
                          {0, 0.7F, box_at(100, 100, 20, 20)},  // the difficult object
                          {0, 0.6F, box_at(101, 100, 20, 20)},  // the same again
                          {0, 0.5F, box_at(22, 20, 20, 20)}},   // the object, which is in the crowd
                         {{0, box_at(0, 0, 64, 64), true, true},
                          {0, box_at(20, 20, 20, 20)},
                          {0, box_at(100, 100, 20, 20), true}});
    const DetectionCounts all = results.metric.score().overall;
    EXPECT_EQ(all.objects, 1);
    EXPECT_EQ(all.false_positives, 1);
    EXPECT_NEAR(all.average_precision, 0.5, coco_digits);
    EXPECT_NEAR(all.average_precision_50_95, 0.316666667, coco_digits);
}

TEST(Scoring, CocoCountsAHundredDetectionsOfEachClass) {
    std::vector<Detection> found(100, {0, 0.9F, box_at(64, 64, 8, 8)});
    found.push_back({0, 0.5F, box_at(0, 0, 8, 8)});
    found.push_back({1, 0.4F, box_at(0, 0, 8, 8)});
    DetectorResults results(2);
    results.metric.match(found, {{0, box_at(0, 0, 8, 8)}, {1, box_at(0, 0, 8, 8)}});
    const DetectorScore score = results.metric.score();
    EXPECT_EQ(score.classes[0].average_precision_50_95, 0);
    EXPECT_EQ(score.classes[1].average_precision_50_95, 1);
    EXPECT_DOUBLE_EQ(score.classes[0].average_precision, 1.0 / 101);
}

/// Ten labels of three classes, of which the first is a crowd and the second difficult. Each has
/// two detections near it, and many of those tie.
void add_scene(AveragePrecision& metric, Index scene) {
    Index position = 0;
    const auto below = [&](Index count) {
        return Random{}.stream(scene).below(count, position++);
    };
    std::vector<LabelledBox> labels;
    std::vector<Detection> found;
    for (Index i = 0; i < 10; ++i) {
        const Index number = below(3);
        const Index left = below(64);
        const Index top = below(64);
        const Index side = 20 + below(20);
        const Index extent = i == 0 ? 64 : side;
        labels.push_back({number, box_at(left, top, extent, extent), i <= 1, i == 0});
        for (Index repeat = 0; repeat < 2; ++repeat) {
            const float probability = static_cast<float>(1 + below(63)) / 64;
            const Index shift = below(12);
            found.push_back({number, probability, box_at(left + shift, top, side + 1, side + 2)});
        }
    }
    metric.match(suppress_overlaps(found, {}, 1), labels, scene);
}

TEST(Scoring, ManyScenesAgreeWithPycocotools) {
    DetectorResults results(4, {.coco = true});
    for (Index scene = 0; scene < 30; ++scene) {
        add_scene(results.metric, scene);
    }
    EXPECT_NEAR(results.metric.values()[0], 0.689040478, coco_digits);
    EXPECT_NEAR(results.metric.values()[1], 0.274123463, coco_digits);
}

TEST(Scoring, RecallsAreRoundedAsInPycocotools) {
    const PrecisionCurve curve(std::vector(7, Verdict::true_positive), 20);
    EXPECT_NEAR(curve.coco_average(), 0.346534653, coco_digits);
    EXPECT_DOUBLE_EQ(curve.darknet_average(101), 36.0 / 101);
}

/// Rank 1 of two leaves what it sends in `mail`, and rank 0 picks that up afterwards.
struct MailedRank final : Communicator {
    struct Mail {
        std::vector<std::string> broadcasts;
        Doubles addends;
    };

    Mail& mail;
    size_t taken = 0;

    MailedRank(Index own_rank, Mail& shared) : mail(shared) {
        rank = own_rank;
        size = 2;
    }

    void broadcast(std::string& bytes, Index from) override {
        if (from == 1 && rank == 1) {
            mail.broadcasts.push_back(bytes);
        } else if (from == 1) {
            bytes = mail.broadcasts.at(taken++);
        }
    }

    void sum(std::span<double> values) override {
        mail.addends.resize(values.size());
        for (size_t i = 0; i < values.size(); ++i) {
            values[i] += mail.addends[i];
            mail.addends[i] = values[i];
        }
    }
};

TEST(Scoring, RanksTogetherGiveWhatOneProcessDoes) {
    DetectorResults whole(4);
    MailedRank::Mail mail;
    Doubles gathered;
    for (Index scene = 0; scene < 30; ++scene) {
        add_scene(whole.metric, scene);
    }
    for (const Index rank : {1, 0}) {
        MailedRank ranks(rank, mail);
        DetectorResults part(4);
        for (Index scene = ranks.share_of(30).begin; scene < ranks.share_of(30).end; ++scene) {
            add_scene(part.metric, scene);
        }
        part.metric.gather(ranks);
        gathered = part.metric.values();
    }
    EXPECT_EQ(gathered, whole.metric.values());
}

TEST(Scoring, TheBestThresholdNeverPartsEqualProbabilities) {
    const Box hit = box_at(0, 0, 8, 8);
    const Box stray = box_at(64, 64, 8, 8);
    DetectorResults results(2);
    results.metric.match({{0, 0.5F, stray}}, {});
    EXPECT_FALSE(results.metric.best_threshold());
    results.metric.match({{0, 0.612F, hit}, {1, 0.61F, stray}}, {{0, hit}});
    results.metric.match({{0, 0.61F, hit}, {1, 0.61F, stray}, {1, 0.61F, stray}}, {{0, hit}});
    const BestThreshold best = results.metric.best_threshold().value_or(BestThreshold{});
    EXPECT_DOUBLE_EQ(best.threshold, 0.611);
    EXPECT_DOUBLE_EQ(best.f1, 2.0 / 3);
    EXPECT_EQ(best.precision, 1);
    EXPECT_EQ(best.recall, 0.5);
}

TEST(Scoring, NoThresholdBeatsTheBest) {
    const auto f1_above = [](double threshold) {
        DetectorResults results(3, {.threshold = threshold});
        for (Index scene = 0; scene < 5; ++scene) {
            add_scene(results.metric, scene);
        }
        const DetectionCounts all = results.metric.score().overall;
        const auto both =
            static_cast<double>(all.true_positives + all.false_positives + all.objects);
        return std::pair{2 * static_cast<double>(all.true_positives) / both,
                         results.metric.best_threshold().value_or(BestThreshold{})};
    };
    const BestThreshold best = f1_above(0.25).second;
    EXPECT_DOUBLE_EQ(f1_above(best.threshold).first, best.f1);
    for (int step = 0; step < 64; ++step) {
        EXPECT_LE(f1_above(step / 64.0).first, best.f1);
    }
}

TEST(Scoring, TheWorstImagesHaveTheMostMissesAndFalseBoxes) {
    const Box hit = box_at(0, 0, 8, 8);
    const Box stray = box_at(64, 64, 8, 8);
    DetectorResults results(1);
    results.metric.match({{0, 0.9F, hit}, {0, 0.2F, stray}}, {{0, hit}, {0, stray, true}}, 0);
    EXPECT_TRUE(results.metric.worst_images().images().empty());
    for (Index sample = 1; sample <= 20; ++sample) {
        results.metric.match({}, {{0, hit}}, sample);
    }
    results.metric.match({{0, 0.9F, stray}, {0, 0.2F, hit}}, {{0, hit}}, 21);
    std::vector<Index> samples;
    for (const ScoredImage& image : results.metric.worst_images().images()) {
        samples.push_back(image.sample);
    }
    EXPECT_EQ(samples, (std::vector<Index>{21, 1, 2, 3, 4, 5, 6, 7, 8}));
}

/// 10,000 small boxes of 80 classes, each with a probability near 0.25.
struct UntrainedHead : testing::Test {
    const Architecture detector =
        architecture_of("[net] width=100 height=100 channels=85 [yolo] classes=80 anchors=1,1");
    Floats output = random_floats(detector.output_shape().size(), 1);
    const std::array<const float*, 1> outputs{output.data()};

    UntrainedHead() {
        for (float& field : output) {
            field = 0.5F + field / 100;
        }
    }

    Floats probabilities(float threshold, const DetectionLimits& limits) const {
        Floats found;
        for (const Detection& one :
             find_objects(detector, outputs, {3, 100, 100}, threshold, 1, limits)
                 .value_or(std::vector<Detection>{})) {
            found.push_back(one.probability);
        }
        return found;
    }
};

TEST_F(UntrainedHead, LimitsKeepTheLikeliest) {
    Floats all = probabilities(0.259F, {});
    ASSERT_GT(all.size(), 300);
    EXPECT_EQ(probabilities(0.259F, {.candidates = std::ssize(all)}), all);
    const float first_left_out = all[300];
    std::erase_if(all, [&](float probability) { return probability <= first_left_out; });
    EXPECT_EQ(probabilities(0.005F, {.candidates = 300}), all);
    all.resize(50);
    EXPECT_EQ(probabilities(0.005F, {.candidates = 300, .detections = 50}), all);
}

TEST_F(UntrainedHead, ScoringKeepsABoundedNumberOfDetections) {
    const LabelledFiles samples({"a.png"}, {{{0, box_at(0, 0, 8, 8)}}});
    AveragePrecision metric({detector, samples, {}});
    metric.add({0, outputs, nullptr});
    EXPECT_EQ(metric.score().overall.detections, 1010);
}

}  // namespace
}  // namespace dusknet

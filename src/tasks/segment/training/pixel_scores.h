#pragma once

#include "image/mask.h"
#include "tasks/training/metric.h"

namespace dusknet {

/// Compares the class of each pixel with its mask's, at the photo's own size.
class PixelScores final : public Metric {
public:
    struct ScoredMask {
        Index sample;
        double wrong;  // the share of its pixels that count
    };

    /// A few of the worst are kept whole, for a picture.
    struct WorstMask : ScoredMask {
        Mask found;
    };

    explicit PixelScores(const MetricSetup& setup);

    std::vector<MetricName> names() const override;
    void add(const EvaluatedSample& sample) override;

    void gather(Communicator& ranks) override {
        ranks.sum(counts_);
    }

    std::vector<double> values() const override;
    std::string text(const Report& report) const override;
    Json json(const Report& report) const override;
    std::optional<ConfusionMatrix> confusion() const override;
    Findings mistakes(const ClassNames& names, Index most) const override;
    Findings suspects(const ClassNames& names, Index most) const override;
    std::string key_to_mistakes() const override;
    void save_pictures(const Report& report) const override;

private:
    /// Much of what was found as one class in an image is labelled as one other.
    struct Suspect {
        Index sample;
        double weight;
        Index labelled;
        Index found;
        double share;  // of the image
    };

    void doubt_mask(Index sample, const std::map<std::pair<Index, Index>, double>& pixels);
    ConfusionMatrix matrix() const;

    const DataSpec& spec_;
    const Samples& samples_;
    std::vector<double> counts_;  // of pixels, [true class][predicted class]
    std::vector<ScoredMask> scored_;
    std::vector<WorstMask> worst_;
    std::vector<Suspect> suspects_;
};

Canvas with_mask(Canvas photo, const Mask& mask, const ClassNames& names, Index classes);

/// Saves a row for each: the photo with its true mask, with the found one, and with its mistakes.
void save_worst_masks(const std::vector<PixelScores::WorstMask>& worst, const Samples& samples,
                      const ClassNames& names, Index classes, const std::string& path);

/// Calls visit(y, columns, true class, found class) for the pixels that are not ignored.
template <class Visit>
void compare_masks(const Mask& truth, const Mask& found, const Visit& visit) {
    truth.for_each_run([&](Index y, const Mask::Run& run) {
        for (Index x = run.columns.begin; run.value != Mask::ignored && x < run.columns.end;) {
            const Mask::Run other = found.run_at(y, x);
            const Index end = std::min(run.columns.end, other.columns.end);
            visit(y, Range{std::exchange(x, end), end}, run.value, other.value);
        }
    });
}

}  // namespace dusknet

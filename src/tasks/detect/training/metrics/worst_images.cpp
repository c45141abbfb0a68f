#include "tasks/detect/training/metrics/worst_images.h"

#include <fmt/format.h>

#include "base/lists.h"

namespace dusknet {

void WorstImages::add(Index sample, const std::vector<Detection>& detections,
                      const std::vector<BoxMatch>& matches,
                      const std::vector<LabelledBox>& labels) {
    ScoredImage image{sample};
    std::vector<bool> is_found(labels.size());
    for (size_t i = 0; i < detections.size() && detections[i].probability > threshold_; ++i) {
        if (matches[i].verdict == Verdict::true_positive) {
            image.true_positives.push_back(detections[i]);
            is_found[matches[i].label] = true;
        } else if (matches[i].verdict == Verdict::false_positive) {
            image.false_positives.push_back(detections[i]);
        }
    }
    for (size_t i = 0; i < labels.size(); ++i) {
        if (counts_as_object(labels[i])) {
            (is_found[i] ? image.found : image.missed).push_back(labels[i]);
        }
    }
    if (image.mistakes() == 0) {
        return;
    }
    counts_.push_back({sample, std::ssize(image.missed), std::ssize(image.false_positives)});
    const auto better =
        std::ranges::upper_bound(images_, image.mistakes(), std::greater(), &ScoredImage::mistakes);
    images_.insert(better, std::move(image));
    constexpr size_t most_kept = 9;
    if (images_.size() > most_kept) {
        images_.pop_back();
    }
}

Findings WorstImages::mistakes(const Samples& samples, const ClassNames& names, Index most) const {
    const auto weight = [](const Counts& one) {
        return static_cast<double>(one.missed + one.false_positives);
    };
    return transformed(weightiest(counts_, most, weight), [&](const Counts& one) {
        Finding finding{
            one.sample, weight(one),
            fmt::format("{} missed, {} false", one.missed, one.false_positives),
            Json::object({{"missed", one.missed}, {"false_positives", one.false_positives}})};
        if (const auto kept = std::ranges::find(images_, one.sample, &ScoredImage::sample);
            kept != images_.end()) {
            finding.illustrate = [kept, &samples, &names](Canvas photo) {
                return with_verdicts(std::move(photo), *kept, samples, names);
            };
        }
        return finding;
    });
}

}  // namespace dusknet

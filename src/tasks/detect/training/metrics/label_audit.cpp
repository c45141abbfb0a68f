#include "tasks/detect/training/metrics/label_audit.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "tasks/detect/box_grid.h"
#include "tasks/detect/box_painter.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

constexpr float pairing_iou = 0.5F;
constexpr double least_suspicion = 0.4;

/// How well a label of its class accounts for a detection that has none of its own: as a loose
/// box around the same object, a part of it, or several such objects in one box.
float explanation_of(const Detection& found, const std::vector<LabelledBox>& labels) {
    float best = 0;
    for (const LabelledBox& label : labels) {
        const Box both = shared_area(found.box, label.box);
        const float smaller =
            std::min(found.box.width * found.box.height, label.box.width * label.box.height);
        if (both.width * both.height > 0) {
            best = std::max(best, label.number == found.number
                                      ? both.width * both.height / smaller
                                      : intersection_over_union(found.box, label.box));
        }
    }
    return best;
}

}  // namespace

void LabelAudit::add(Index sample, const std::vector<Detection>& detections,
                     const std::vector<LabelledBox>& labels) {
    const Index background = std::ssize(confusion_.classes) - 1;
    BoxGrid grid(pairing_iou);
    for (Index i = 0; i < std::ssize(labels); ++i) {
        grid.add(i, labels[i].box);
    }
    std::vector<const Detection*> claims(labels.size());
    std::vector<float> support(labels.size());  // the probability of the label's own class there
    for (const Detection& found : detections) {
        std::optional<std::tuple<bool, float, Index>> best;  // its own class comes first
        for (const Index i : grid.near(found.box)) {
            const float iou = intersection_over_union(found.box, labels[i].box);
            const bool agrees = labels[i].number == found.number;
            support[i] = std::max(support[i], agrees && iou > pairing_iou ? found.probability : 0);
            if (iou > pairing_iou && claims[i] == nullptr) {
                best = std::max(best, std::optional(std::tuple(agrees, iou, i)));
            }
        }
        if (found.probability <= threshold_) {
            continue;
        }
        if (best) {
            claims[std::get<Index>(*best)] = &found;
            continue;
        }
        confusion_.add(background, found.number);
        const double weight = found.probability > least_suspicion
                                  ? found.probability * (1 - explanation_of(found, labels))
                                  : 0;
        if (weight > least_suspicion) {
            suspects_.push_back({sample, weight, found.number, found.probability, found.box, {}});
        }
    }
    for (size_t i = 0; i < labels.size(); ++i) {
        const Detection* found = claims[i];
        if (counts_as_object(labels[i])) {
            confusion_.add(labels[i].number, found != nullptr ? found->number : background);
        }
        if (found != nullptr && found->probability - support[i] > least_suspicion) {
            suspects_.push_back({sample, found->probability - support[i], found->number,
                                 found->probability, labels[i].box, labels[i].number});
        }
    }
}

Findings LabelAudit::suspects(const ClassNames& names, Index most, const Samples& samples) const {
    return transformed(weightiest(suspects_, most, &Suspect::weight), [&](const Suspect& one) {
        const auto [left, top, width, height] = in_pixels(one.box, samples.image_shape(one.sample));
        const std::string found = names.of(one.found);
        const std::string claim = one.labelled
                                      ? fmt::format("{} may be {}", names.of(*one.labelled), found)
                                      : found + " has no label";
        const auto illustrate = [box = one.box, found, &samples,
                                 sample = one.sample](Canvas photo) {
            constexpr Colour yellow{255, 214, 0};
            BoxPainter painter(photo);
            for (const LabelledBox& label : boxes_of(samples, sample)) {
                painter.outline(label.box, {255, 255, 255}, {1, true});
            }
            painter.outline(box, yellow, {3, false});
            painter.label(box, found + "?", yellow);
            return photo;
        };
        return Finding{one.sample, one.weight,
                       fmt::format("{} ({:.0f}%), at left {}, top {}", claim, 100 * one.probability,
                                   std::max(std::lround(left), 0L), std::max(std::lround(top), 0L)),
                       Json::object({{"kind", one.labelled ? "wrong_class" : "unlabelled"},
                                     {"class", one.labelled},
                                     {"predicted", one.found},
                                     {"probability", one.probability},
                                     {"box", Json::array({left, top, width, height})}}),
                       illustrate};
    });
}

}  // namespace dusknet

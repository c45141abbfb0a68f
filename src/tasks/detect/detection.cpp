#include "tasks/detect/detection.h"

#include <cmath>

#include "base/finite.h"
#include "compute/formulas/anchor_free_head.h"
#include "image/resize.h"
#include "tasks/detect/box_grid.h"
#include "tasks/detect/detect.h"

namespace dusknet {
namespace {

Box decode_box(const BoxCoder& coder, const BoxCoder::Anchor& anchor, const Shape& grid,
               const Pixel& cell, const float* fields) {
    const auto factor = [&](float stored) {
        return coder.squared_sizes ? 4 * stored * stored : std::exp(stored);
    };
    return {
        (static_cast<float>(cell.x) + fields[BoxFields::centre]) / static_cast<float>(grid.width),
        (static_cast<float>(cell.y) + fields[BoxFields::centre + 1]) /
            static_cast<float>(grid.height),
        anchor.width * factor(fields[BoxFields::size]),
        anchor.height * factor(fields[BoxFields::size + 1])};
}

/// Calls visit(number of the class, probability, cell, a function that gives the box) for each box
/// and class whose probability is above the threshold, which the visitor may raise.
template <class Visit>
void for_each_candidate(const BoxCoder& coder, const Shape& grid, const float* fields,
                        const float& threshold, const Visit& visit) {
    Index pixel = 0;
    const auto visit_classes = [&](const float* scores, float objectness, const auto& box) {
        for (Index number = 0; objectness > threshold && number < coder.fields.classes; ++number) {
            if (const float probability = objectness * scores[number]; probability > threshold) {
                visit(number, probability, pixel, box);
            }
        }
    };
    for (; pixel < grid.pixels(); ++pixel, fields += grid.channels) {
        if (const std::optional<Shape>& input = coder.decoded_in) {
            const auto width = static_cast<float>(input->width);
            const auto height = static_cast<float>(input->height);
            visit_classes(fields + AnchorFreeHead::first_class, 1, [&] {
                return Box{fields[0] / width, fields[1] / height, fields[2] / width,
                           fields[3] / height};
            });
        }
        for (const float* own = fields; const BoxCoder::Anchor& anchor : coder.anchors) {
            visit_classes(own + BoxFields::first_class, own[BoxFields::objectness], [&] {
                return decode_box(coder, anchor, grid, pixel_at(grid, pixel), own);
            });
            own += coder.fields.count();
        }
    }
}

float squared_length(float across, float down) {
    return across * across + down * down;
}

bool overlaps(const Detection& kept, const Detection& next, OverlapMeasure measure, float limit) {
    if (kept.figure && kept.figure->replaces_box()) {
        return next.figure->overlap(*kept.figure, false) > limit;
    }
    const Box& a = kept.box;
    const Box& b = next.box;
    const float plain = intersection_over_union(a, b);
    if (plain <= limit || !measure.distance_exponent) {
        return plain > limit;
    }
    const float hull =
        squared_length(std::max(a.right(), b.right()) - std::min(a.left(), b.left()),
                       std::max(a.bottom(), b.bottom()) - std::min(a.top(), b.top()));
    return plain -
               std::pow(squared_length(a.x - b.x, a.y - b.y) / hull, *measure.distance_exponent) >
           limit;
}

/// The lowest threshold from `threshold` up that leaves at most `most` candidates.
float threshold_for(const Architecture& detector, std::span<const float* const> outputs,
                    float threshold, Index most) {
    std::vector<float> passed;
    const auto keep_the_greatest = [&] {
        if (std::ssize(passed) > most) {
            std::nth_element(passed.begin(), passed.begin() + most, passed.end(), std::greater());
            threshold = passed[most];
            passed.resize(most);
        }
    };
    for (size_t i = 0; i < detector.objectives.size(); ++i) {
        const Layer& layer = *detector.objectives[i];
        for_each_candidate(
            *layer.box_coder, layer.shape, outputs[i], threshold,
            [&](Index /*number*/, float probability, Index /*cell*/, const auto& /*box*/) {
                passed.push_back(probability);
                if (std::ssize(passed) / 2 > most) {
                    keep_the_greatest();
                }
            });
    }
    keep_the_greatest();
    return threshold;
}

}  // namespace

void decode_boxes(const BoxCoder& coder, const Shape& grid, const float* output, float threshold,
                  std::vector<Detection>& detections) {
    for_each_candidate(coder, grid, output, threshold,
                       [&](Index number, float probability, Index cell, const auto& box) {
                           detections.push_back({number, probability, box(), nullptr, cell});
                       });
}

std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, OverlapMeasure measure,
                                         float limit, Index most) {
    std::ranges::stable_sort(detections, std::greater(), &Detection::probability);
    if (limit >= 1) {
        detections.resize(std::min<Index>(most, std::ssize(detections)));
        return detections;
    }
    std::vector<Detection> kept;
    // Turned boxes may overlap by more than the upright ones around them do.
    BoxesByClass rivals(!detections.empty() && detections[0].figure ? 0 : limit);
    for (const Detection& detection : detections) {
        if (std::ssize(kept) == most) {
            break;
        }
        BoxGrid& of_class = rivals[detection.number];
        if (std::ranges::none_of(of_class.near(detection.box), [&](Index rival) {
                return overlaps(kept[rival], detection, measure, limit);
            })) {
            of_class.add(std::ssize(kept), detection.box);
            kept.push_back(detection);
        }
    }
    return kept;
}

std::optional<std::vector<Detection>> find_objects(const Architecture& detector,
                                                   std::span<const float* const> outputs,
                                                   const Shape& image, float threshold,
                                                   float overlap, const DetectionLimits& limits) {
    for (size_t i = 0; const Layer* layer : detector.with_companions(detector.objectives)) {
        if (!all_finite(outputs[i++], layer->shape.size())) {
            return std::nullopt;
        }
    }
    if (limits.candidates != DetectionLimits::none) {
        threshold = threshold_for(detector, outputs, threshold, limits.candidates);
    }
    std::vector<Detection> found;
    for (size_t i = 0; i < detector.objectives.size(); ++i) {
        const Layer& layer = *detector.objectives[i];
        decode_boxes(*layer.box_coder, layer.shape, outputs[i], threshold, found);
    }
    const InputSpec& input = detector.data.input;
    const Transform to_image = transform_to_image(image, input.shape, input.framing());
    for (Detection& detection : found) {
        detection.box = to_image(detection.box);
        if (!std::isfinite(detection.box.width + detection.box.height)) {
            return std::nullopt;
        }
    }
    const auto& task = dynamic_cast<const DetectObjects&>(task_of(detector.data));
    const auto add_figures = [&](Index most_in_class) {
        std::map<Index, Index> counts;
        for (Detection& detection : found) {
            if (detector.data.targets.figure_floats > 0 &&
                counts[detection.number]++ < most_in_class) {
                const float* fields =
                    outputs[0] + detection.cell * detector.objectives[0]->shape.channels;
                task.add_figure({detector, outputs, image, to_image, fields,
                                 fields + AnchorFreeHead::first_class + detector.classes()},
                                detection);
            }
        }
    };
    if (task.suppresses_figures()) {
        add_figures(DetectionLimits::none);
    }
    // As in Darknet, the last layer chooses the measure.
    const BoxCoder& last = *detector.objectives.back()->box_coder;
    found = suppress_overlaps(
        std::move(found), last.overlap, last.set_size ? 1 : overlap,
        std::min(limits.detections, last.set_size.value_or(DetectionLimits::none)));
    if (!task.suppresses_figures()) {
        add_figures(limits.figures_in_class);
    }
    return found;
}

}  // namespace dusknet

#include "tasks/detect/training/adapting.h"

#include <fmt/format.h>

#include <cmath>

#include "base/spelling.h"
#include "base/text.h"
#include "network/fit.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

/// Training teaches that what is not labelled is background, and so would undo a class that has no
/// objects.
std::optional<Adaptation> keep_old_classes(const AdaptingSetup& setup) {
    const ClassOrigins origins = find_class_origins(setup.model, setup.trained);
    const std::vector<Index> objects = setup.samples.targets->count_by_class(std::ssize(origins));
    std::vector<Index> added;
    Index absent = 0;
    for (Index number = 0; number < std::ssize(origins); ++number) {
        if (!origins[number]) {
            added.push_back(number);
        } else if (objects[number] == 0) {
            ++absent;
        }
    }
    const auto has_objects = [&](Index number) {
        return objects[number] > 0;
    };
    const bool lists_all =
        std::ssize(origins) - std::ssize(added) >= setup.trained.architecture().classes();
    if (!lists_all || absent == 0 || std::ranges::none_of(added, has_objects) ||
        setup.is_given("freeze")) {
        return std::nullopt;
    }
    return Adaptation{
        fmt::format("to keep the {} that the data lacks; {} trains the other layers too",
                    count_of(absent, "known class"), spell_key("freeze=0.25")),
        {{"learn_classes", join(added, ",")}}};
}

double value_at_share(std::vector<double> values, double share) {
    const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

/// An input of the photos' usual proportions, on which the smaller objects cover a few of the
/// finest cells.
Shape input_for_objects(const Samples& samples, Index channels) {
    constexpr double small_share = 0.25;
    constexpr double wanted_pixels = 32;  // along the side of such an object
    constexpr double least_side = 320;    // of a square of the input's area
    constexpr double most_side = 544;
    constexpr Index stride = 32;
    std::vector<double> aspects;
    std::vector<double> photo_sides;
    std::vector<double> object_sides{1};  // as shares of their photos'
    for (Index i = 0; i < samples.size(); ++i) {
        const Shape photo = samples.image_shape(i);
        aspects.push_back(static_cast<double>(photo.width) / static_cast<double>(photo.height));
        photo_sides.push_back(std::sqrt(photo.pixels()));
        for (const LabelledBox& object : boxes_of(samples, i)) {
            object_sides.push_back(std::sqrt(object.box.width * object.box.height));
        }
    }
    const double needed = std::min(wanted_pixels / value_at_share(object_sides, small_share),
                                   value_at_share(photo_sides, 0.5));
    const double side = std::clamp(needed, least_side, most_side);
    const double stretch = std::sqrt(std::clamp(value_at_share(aspects, 0.5), 0.25, 4.0));
    return {channels, stride * std::lround(side / stretch / stride),
            stride * std::lround(side * stretch / stride)};
}

/// Some imported graphs have constants that are made for one size.
bool takes_input(const Model& model, const Shape& input) {
    try {
        model.instantiate(input);
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// Runs take about the same work, unless that gives too few or too many looks at each photo.
Adaptation choose_length(Index photos, const Shape& input) {
    constexpr Index pixels_in_run = 3'600'000'000;
    const Index epochs = std::clamp<Index>(pixels_in_run / (photos * input.pixels()), 10, 60);
    return {"for " + count_of(photos, "photo"), {{"epochs", std::to_string(epochs)}}};
}

}  // namespace

std::vector<Adaptation> adapt_detector(const AdaptingSetup& setup) {
    if (std::optional<Adaptation> keeping = keep_old_classes(setup)) {
        if (setup.model.options().adapts) {
            // From mosaics' fragments, scores alone would learn to take any object for a new one.
            keeping->keys.emplace_back("mosaic", "0");
        }
        return {std::move(*keeping)};  // at the size that the old classes were learned at
    }
    if (!setup.model.options().adapts) {
        return {};
    }
    std::vector<Adaptation> chosen;
    const InputSpec& own = setup.model.data_spec().input;
    Shape input = input_for_objects(setup.samples, own.shape.channels);
    if (setup.is_given("width") || setup.is_given("height") || !takes_input(setup.model, input)) {
        input = own.shape;
    } else {
        chosen.push_back(
            {"for the photos' proportions and the objects' sizes",
             {{"width", std::to_string(input.width)}, {"height", std::to_string(input.height)}}});
        if (own.is_proportional) {
            chosen.back().keys.emplace_back("resize", "stretch");  // as in training
        }
    }
    if (!setup.is_given("max_batches")) {
        chosen.push_back(choose_length(setup.samples.size(), input));
    }
    return chosen;
}

}  // namespace dusknet

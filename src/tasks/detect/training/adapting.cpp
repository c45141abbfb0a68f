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

/// Each as a share of its photo's.
std::vector<double> sides_of_objects(const Samples& samples) {
    std::vector<double> sides;
    for (Index i = 0; i < samples.size(); ++i) {
        for (const LabelledBox& object : boxes_of(samples, i)) {
            sides.push_back(std::sqrt(object.box.width * object.box.height));
        }
    }
    return sides;
}

/// On the input, the smaller objects are to cover a few of the finest cells.
std::vector<Adaptation> choose_input(const AdaptingSetup& setup, const std::vector<double>& sides,
                                     const DetectorBounds& bounds) {
    constexpr double small_share = 0.25;
    constexpr double wanted_pixels = 32;  // along the side of such an object
    constexpr Index pixels_in_run = 3'600'000'000;
    const Shape input = input_like_photos(
        setup.samples, setup.model.architecture().input_shape().channels,
        wanted_pixels / value_at_share(sides, small_share), {bounds.least_side, 544});
    return choose_size_and_length(setup, input,
                                  "for the photos' proportions and the objects' sizes",
                                  pixels_in_run, {10, bounds.most_epochs});
}

}  // namespace

std::vector<Adaptation> adapt_detector(const AdaptingSetup& setup, const DetectorBounds& bounds) {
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
    constexpr double plenty_of_objects = 3000;
    constexpr double large_side = 0.3;
    const std::vector<double> sides = sides_of_objects(setup.samples);
    std::vector<Adaptation> chosen = choose_input(setup, sides, bounds);
    // A few objects cannot make up for what a high rate undoes of the pretraining.
    if (const double share = static_cast<double>(sides.size()) / plenty_of_objects; share < 1) {
        const double rate =
            setup.model.options().rate.learning_rate * std::max(std::sqrt(share), 0.25);
        chosen.push_back({"for only " + count_of(std::ssize(sides), "object"),
                          {{"learning_rate", fmt::format("{:.2g}", rate)}}});
    }
    if (value_at_share(sides, 0.5) > large_side &&
        setup.model.data_spec().augmentation.scene().mosaic) {
        chosen.push_back({"since mosaics would cut up such large objects", {{"mosaic", "0"}}});
    }
    return chosen;
}

}  // namespace dusknet

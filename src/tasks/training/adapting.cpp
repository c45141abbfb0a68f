#include "tasks/training/adapting.h"

#include <cmath>

#include "base/text.h"
#include "data/input_sizes.h"

namespace dusknet {

/// Nothing if the layers cannot take the input. Some imported graphs are made for one size.
static std::optional<Shape> output_for(const Model& model, const Shape& input) {
    try {
        return model.instantiate(input).output_shape();
    } catch (const Error&) {
        return std::nullopt;
    }
}

double value_at_share(std::vector<double> values, double share) {
    const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

Shape input_like_photos(const Samples& samples, Index channels, double side, Bounds<double> sides) {
    constexpr Index stride = 32;
    std::vector<double> aspects;
    std::vector<double> photo_sides;
    for (Index i = 0; i < samples.size(); ++i) {
        const Shape photo = samples.image_shape(i);
        aspects.push_back(static_cast<double>(photo.width) / static_cast<double>(photo.height));
        photo_sides.push_back(std::sqrt(photo.pixels()));
    }
    side = std::clamp(std::min(side, value_at_share(photo_sides, 0.5)), sides.least, sides.most);
    const double stretch = std::sqrt(std::clamp(value_at_share(aspects, 0.5), 0.25, 4.0));
    return {channels, stride * std::lround(side / stretch / stride),
            stride * std::lround(side * stretch / stride)};
}

std::vector<Adaptation> start_small(const AdaptingSetup& setup, float scale,
                                    const std::string& reason) {
    const Model& model = setup.model;
    const auto suits = [&](const Shape& input) {
        return output_for(model, input) == model.architecture().output_shape();
    };
    InputSizes sizes{model.architecture().input_shape(), model.data_spec().augmentation, 1, 0};
    sizes.keys.start_scale = scale;
    if (model.options().patience > 0 || !std::ranges::all_of(sizes.growing(), suits)) {
        return {};
    }
    return {{reason, {{"start_scale", fmt::format("{}", scale)}}}};
}

std::vector<Adaptation> choose_size_and_length(const AdaptingSetup& setup, Shape input,
                                               const std::string& reason, Index pixels_in_run,
                                               Bounds<Index> epochs) {
    std::vector<Adaptation> chosen;
    const InputSpec& own = setup.model.data_spec().input;
    if (setup.is_given("width") || setup.is_given("height") || !output_for(setup.model, input)) {
        input = own.shape;
    } else {
        chosen.push_back(
            {reason,
             {{"width", std::to_string(input.width)}, {"height", std::to_string(input.height)}}});
        if (own.is_proportional) {
            chosen.back().keys.emplace_back("resize", "stretch");  // as in training
        }
    }
    if (!setup.is_given("max_batches")) {
        const Index photos = setup.samples.size();
        const Index length =
            std::clamp(pixels_in_run / (photos * input.pixels()), epochs.least, epochs.most);
        chosen.push_back(
            {"for " + count_of(photos, "photo"), {{"epochs", std::to_string(length)}}});
    }
    return chosen;
}

}  // namespace dusknet

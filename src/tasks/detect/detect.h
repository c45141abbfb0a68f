#pragma once

#include "image/transform.h"
#include "tasks/task.h"

namespace dusknet {

constexpr double usual_box_threshold = 0.25;

/// That of its track, if it has one, or else of its class.
inline Colour colour_of_object(const Detection& found) {
    return colour_of(found.track > 0 ? found.track : found.number);
}

/// The objects in an image of that size, likeliest first.
class FoundObjects : public Result {
public:
    FoundObjects(const Shape& image, std::vector<Detection> objects)
        : image_(image), objects_(std::move(objects)) {}

    std::vector<std::string> lines(const Legend& legend) const override;
    void add_to(Json& object, const Legend& legend) const override;
    void draw(Canvas& canvas, const ClassNames& names) const override;

    std::vector<Detection> detections() const override {
        return objects_;
    }

    const Shape& image() const {
        return image_;
    }

private:
    Shape image_;
    std::vector<Detection> objects_;
};

/// The cell of a [detect]'s output that an object was found in.
struct DecodedCell {
    const Architecture& network;
    std::span<const float* const> outputs;
    Shape image;
    Transform to_image;   // from the input
    const float* fields;  // its box comes first
    const float* figure;  // the last of those

    /// From the input's pixels to the image's.
    Transform between_pixels() const {
        return Transform::to_pixels_of(network.input_shape())
            .inverse()
            .then(to_image)
            .then(Transform::to_pixels_of(image));
    }
};

/// Finds the objects in an image, and gives each a class and a box. A task that derives from it
/// gives each a figure too.
class DetectObjects : public Task {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "detect";
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override;
    bool has_option(std::string_view name) const override;

    std::pair<std::string_view, std::string_view> noun_and_layers() const override {
        return {"a detector", "[detect], [detr], [yolo] or [region]"};
    }

    std::unique_ptr<TileMerger> tile_merger(const Shape& image,
                                            const Selection& selection) const override;

    virtual void add_figure(const DecodedCell& /*cell*/, Detection& /*found*/) const {}

    /// Whether objects need their figures before they are suppressed.
    virtual bool suppresses_figures() const {
        return false;
    }
};

/// For dusknet_is_detector().
bool is_detector(const Architecture& network);

}  // namespace dusknet

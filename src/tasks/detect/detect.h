#pragma once

#include "tasks/task.h"

namespace dusknet {

/// The objects in an image of that size, likeliest first.
class FoundObjects final : public Result {
public:
    FoundObjects(const Shape& image, std::vector<Detection> objects)
        : image_(image), objects_(std::move(objects)) {}

    std::vector<std::string> lines(const Legend& legend) const override;
    void add_to(Json& object, const Legend& legend) const override;
    void draw(Canvas& canvas, const ClassNames& names) const override;

    std::vector<Detection> detections() const override {
        return objects_;
    }

private:
    Shape image_;
    std::vector<Detection> objects_;
};

/// For dusknet_is_detector().
bool is_detector(const Architecture& network);

}  // namespace dusknet

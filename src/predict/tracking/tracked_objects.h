#pragma once

#include "tasks/detect/detect.h"

namespace dusknet {

/// A frame's objects with their trails, and what has been counted up to that frame.
class TrackedObjects final : public FoundObjects {
public:
    /// A trail, or with a caption a line or a zone.
    struct Marking {
        Polygon path;
        Colour colour;
        std::string caption{};
    };

    TrackedObjects(const Shape& image, std::vector<Detection> objects,
                   std::vector<Marking> markings, const Json& counts)
        : FoundObjects(image, std::move(objects)),
          markings_(std::move(markings)),
          counts_(counts) {}

    void add_to(Json& object, const Legend& legend) const override {
        FoundObjects::add_to(object, legend);
        object.set("counts", counts_);
    }

    void draw(Canvas& canvas, const ClassNames& names) const override {
        const Index height = canvas.text_height();
        for (const auto& [path, colour, caption] : markings_) {
            const double thickness = static_cast<double>(height) / (caption.empty() ? 8 : 5);
            for (size_t i = 1; i < path.size(); ++i) {
                canvas.line(path[i - 1], path[i], thickness, colour);
            }
        }
        FoundObjects::draw(canvas, names);
        for (Index top = 0; const auto& [path, colour, caption] : markings_) {
            if (!caption.empty()) {
                canvas.tag(caption, std::exchange(top, top + height), 0, height, colour);
            }
        }
    }

private:
    std::vector<Marking> markings_;
    Json counts_;
};

}  // namespace dusknet

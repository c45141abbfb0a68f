#include "tasks/detect/detect.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "tasks/detect/box_painter.h"
#include "tasks/detect/detection.h"
#include "tasks/detect/tiles.h"

namespace dusknet {
namespace {

SharedResult likeliest_objects(const Shape& image, std::vector<Detection> found,
                               const Selection& selection) {
    if (!selection.classes.empty()) {
        std::erase_if(
            found, [&](const Detection& one) { return !contains(selection.classes, one.number); });
    }
    found.resize(std::min<Index>(std::ssize(found), selection.top.value_or(largest_count)));
    return std::make_shared<FoundObjects>(image, std::move(found));
}

std::string name_of(const Detection& found, const ClassNames& names) {
    return names.of(found.number) + (found.track > 0 ? fmt::format(" #{}", found.track) : "");
}

class BoxMerger final : public TileMerger {
public:
    BoxMerger(const Shape& image, Selection selection)
        : image_(image), selection_(std::move(selection)) {}

    void add(const Tile& tile, SharedResult result) override {
        tiles_.push_back(tile);
        found_.push_back(result->detections());
    }

    SharedResult finish() override {
        const auto overlap = static_cast<float>(selection_.overlap);
        return likeliest_objects(image_, merge_tiles(image_, tiles_, found_, overlap), selection_);
    }

private:
    Shape image_;
    Selection selection_;
    std::vector<Tile> tiles_;
    std::vector<std::vector<Detection>> found_;
};

}  // namespace

SharedResult DetectObjects::decode(const Outputs& outputs, const Selection& selection) const {
    const Shape image = outputs.image.value_or(outputs.network.input_shape());
    const Index most = selection.top.value_or(DetectionLimits::none);
    std::optional<std::vector<Detection>> found =
        find_objects(outputs.network, outputs.values, image,
                     static_cast<float>(selection.threshold.value_or(usual_box_threshold)),
                     static_cast<float>(selection.overlap), {.figures_in_class = most});
    return found ? likeliest_objects(image, std::move(*found), selection) : nullptr;
}

bool DetectObjects::has_option(std::string_view name) const {
    constexpr std::array own{"boxes", "classes",   "draw",   "labels", "tile", "add_classes",
                             "iou",   "points",    "thresh", "nms",    "coco", "curves",
                             "worst", "confusion", "track",  "line",   "zone"};
    return contains(own, name);
}

std::unique_ptr<TileMerger> DetectObjects::tile_merger(const Shape& image,
                                                       const Selection& selection) const {
    return std::make_unique<BoxMerger>(image, selection);
}

std::vector<std::string> FoundObjects::lines(const Legend& legend) const {
    std::vector<std::string> all;
    for (const Detection& found : objects_) {
        const auto [left, top, width, height] = in_pixels(found.box, image_);
        all.push_back(fmt::format("{:6.2f}%  {:<14}  left {:4}  top {:4}  width {:4}  height {:4}",
                                  100 * found.probability, name_of(found, legend.names),
                                  std::llround(left), std::llround(top), std::llround(width),
                                  std::llround(height)));
        all.back() += found.figure ? "  " + found.figure->summary() : "";
    }
    return all.empty() ? std::vector<std::string>{"nothing found"} : all;
}

void FoundObjects::add_to(Json& object, const Legend& legend) const {
    Json list = Json::array();
    for (const Detection& found : objects_) {
        const auto [left, top, width, height] = in_pixels(found.box, image_);
        Json entry = legend.entry(found.number, found.probability);
        entry.set("box", Json::array({left, top, width, height}));
        if (found.figure) {
            found.figure->add_to(entry);
        }
        if (found.track > 0) {
            entry.set("track", found.track);
        }
        list.push_back(entry);
    }
    object.set("detections", list);
}

void FoundObjects::draw(Canvas& canvas, const ClassNames& names) const {
    BoxPainter painter(canvas);
    // The likeliest come last, and so lie on top.
    for (auto found = objects_.rbegin(); found != objects_.rend(); ++found) {
        painter.paint(found->box, found->figure, colour_of_object(*found));
    }
    for (const Detection& found : objects_) {
        painter.label(found.box, name_of(found, names), colour_of_object(found),
                      found.track > 0 ? "" : fmt::format("{:.0f}%", 100 * found.probability));
    }
}

const Task& detect_task() {
    static const DetectObjects task;
    return task;
}

bool is_detector(const Architecture& network) {
    return task_of(network.data).has_option("boxes");
}

}  // namespace dusknet

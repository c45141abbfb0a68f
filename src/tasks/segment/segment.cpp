#include "base/finite.h"
#include "tasks/segment/segmentation.h"
#include "tasks/segment/tile_blender.h"

namespace dusknet {
namespace {

/// Gives each pixel of an image a class.
class SegmentPixels final : public Task {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "segment";
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override {
        const DataSpec& spec = outputs.network.data;
        const float* scores = outputs.values.back();
        const Shape photo = outputs.image.value_or(spec.input.shape);
        if (!all_finite(scores, spec.targets.shape.size())) {
            return nullptr;
        }
        if (selection.is_of_tile) {
            return std::make_shared<TileScores>(spec, scores, photo);
        }
        return std::make_shared<Segmentation>(ScoreGrid(spec, scores, photo).likeliest_classes(),
                                              spec.targets.classes, selection.top);
    }

    bool has_option(std::string_view name) const override {
        constexpr std::array own{"masks", "draw", "tile", "worst", "confusion"};
        return contains(own, name);
    }

    std::pair<std::string_view, std::string_view> noun_and_layers() const override {
        return {"a segmenter", "[segment]"};
    }

    std::unique_ptr<TileMerger> tile_merger(const Shape& image,
                                            const Selection& selection) const override {
        return std::make_unique<TileBlender>(image, selection.top);
    }
};

}  // namespace

const Task& segment_task() {
    static const SegmentPixels task;
    return task;
}

}  // namespace dusknet

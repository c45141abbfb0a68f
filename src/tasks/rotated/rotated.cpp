#include "tasks/detect/detect.h"
#include "tasks/rotated/turned_figure.h"

namespace dusknet {
namespace {

/// Finds objects, and gives each a box at its own angle.
class FindTurnedBoxes final : public DetectObjects {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "rotated";
    }

    bool suppresses_figures() const override {
        return true;
    }

    void add_figure(const DecodedCell& cell, Detection& found) const override {
        const float* box = cell.fields;
        const auto turned = std::make_shared<TurnedFigure>(
            TurnedFigure({{box[0], box[1]}, box[2], box[3], *cell.figure})
                .moved_by(cell.between_pixels()));
        found.box = turned->hull_in(cell.image);
        found.figure = turned;
    }
};

}  // namespace

const Task& rotated_task() {
    static const FindTurnedBoxes task;
    return task;
}

}  // namespace dusknet

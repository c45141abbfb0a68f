#include "tasks/figure.h"

#include "base/lists.h"

namespace dusknet {

Json json_of(const Polygon& corners) {
    return transformed(corners, [](Vertex corner) { return Json::array({corner.x, corner.y}); });
}

std::vector<double> label_row_of(const Polygon& corners, const Shape& image) {
    std::vector<double> row;
    for (const auto [x, y] : corners) {
        row.insert(row.end(),
                   {x / static_cast<double>(image.width), y / static_cast<double>(image.height)});
    }
    return row;
}

}  // namespace dusknet

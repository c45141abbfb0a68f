

#include "predict/recognizer.h"
namespace dusknet {
namespace {

std::vector<Range> spread_tiles(Index length, Index side) {
    if (length <= side) {
        return {{0, length}};
    }
    const Index steps = divide_up(length - side, side - divide_up(side, 5) + (side == 1 ? 1 : 0));
    std::vector<Range> tiles;
    for (Index i = 0; i <= steps; ++i) {
        const Index begin = (length - side) * i / steps;
        tiles.push_back({begin, begin + side});
    }
    return tiles;
}

}  // namespace

std::vector<Tile> cut_into_tiles(const Shape& image, const Shape& input) {
    std::vector<Tile> tiles{{{0, image.height}, {0, image.width}}};
    if (image.height <= input.height && image.width <= input.width) {
        return tiles;
    }
    for (const Range rows : spread_tiles(image.height, input.height)) {
        for (const Range columns : spread_tiles(image.width, input.width)) {
            tiles.push_back({rows, columns});
        }
    }
    return tiles;
}

}  // namespace dusknet

#include "tasks/segment/tile_blender.h"

#include "compute/cpu/threads.h"
#include "tasks/segment/segmentation.h"

namespace dusknet {
namespace {

/// Rises from a tile's edge for a fifth of its side, which is the least overlap.
float weight_in_tile(Index place, Index side) {
    return static_cast<float>(std::min({place + 1, side - place, divide_up(side, 5)}));
}

}  // namespace

void TileBlender::add(const Tile& tile, SharedResult result) {
    if (added_++ == 1) {
        waiting_.clear();  // the whole image counts only if it needs no tiles
    }
    finish_rows_above(tile.rows.begin);
    waiting_.push_back({tile, std::static_pointer_cast<const TileScores>(result)});
    classes_ = waiting_.back().scores->grid.classes();
}

SharedResult TileBlender::finish() {
    finish_rows_above(image_.height);
    return std::make_shared<Segmentation>(std::move(mask_), classes_, top_);
}

Mask TileBlender::blend_row(Index y) const {
    std::vector<float> sums(image_.width * classes_);
    std::vector<float> weights;
    for (const auto& [tile, scores] : waiting_) {
        if (y < tile.rows.end) {
            const float of_row = weight_in_tile(y - tile.rows.begin, tile.rows.size());
            weights.resize(tile.columns.size());
            for (Index x = 0; x < tile.columns.size(); ++x) {
                weights[x] = of_row * weight_in_tile(x, tile.columns.size());
            }
            scores->grid.add_row(y - tile.rows.begin, weights,
                                 &sums[tile.columns.begin * classes_]);
        }
    }
    std::vector<std::uint8_t> winners(image_.width);
    for (Index x = 0; x < image_.width; ++x) {
        winners[x] = likeliest_of(&sums[x * classes_], classes_);
    }
    return Mask::of_bytes(image_.width, winners);
}

void TileBlender::finish_rows_above(Index end) {
    const Index first = mask_.shape().height;
    if (end <= first) {
        return;
    }
    std::vector<Mask> rows(end - first);
    cpu::parallel_rows(end - first, image_.width * classes_, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            rows[i] = blend_row(first + i);
        }
    });
    for (const Mask& row : rows) {
        mask_.append(row);
    }
    std::erase_if(waiting_, [&](const Waiting& one) { return one.tile.rows.end <= end; });
}

}  // namespace dusknet

#pragma once

#include <deque>

#include "tasks/segment/score_grid.h"
#include "tasks/task.h"

namespace dusknet {

/// What a TileBlender takes of a tile.
struct TileScores final : Result {
    std::vector<float> scores;
    ScoreGrid grid;

    TileScores(const DataSpec& spec, const float* values, const Shape& tile)
        : scores(values, values + spec.targets.shape.size()), grid(spec, scores.data(), tile) {}

    std::vector<std::string> lines(const Legend& /*legend*/) const override {
        return {};
    }

    void add_to(Json& /*object*/, const Legend& /*legend*/) const override {}
};

/// Where tiles overlap, each one's scores fade out towards its edge, so that no seam shows. It
/// holds only the rows of tiles that overlap the next.
class TileBlender final : public TileMerger {
public:
    TileBlender(const Shape& image, std::optional<Index> top)
        : image_(image), top_(top), mask_(image.width) {}

    void add(const Tile& tile, SharedResult result) override;
    SharedResult finish() override;

private:
    struct Waiting {
        Tile tile;
        std::shared_ptr<const TileScores> scores;
    };

    Mask blend_row(Index y) const;
    void finish_rows_above(Index end);

    Shape image_;
    std::optional<Index> top_;
    Index classes_ = 0;
    Index added_ = 0;
    std::deque<Waiting> waiting_;
    Mask mask_;  // the rows that are finished
};

}  // namespace dusknet

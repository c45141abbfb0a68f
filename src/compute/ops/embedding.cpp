#include "compute/ops/embedding.h"

#include <cmath>

#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

constexpr bool is_in_table(const EmbeddingShape& shape, float id) {
    return id >= 0 && id < static_cast<float>(shape.vocabulary);
}

struct LookUp {
    EmbeddingShape shape;
    const float* ids;
    const float* table;
    float* y;

    DUSKNET_PORTABLE void operator()(Index i, Index channel) const {
        y[i * shape.channels + channel] =
            is_in_table(shape, ids[i])
                ? table[static_cast<Index>(ids[i]) * shape.channels + channel]
                : NAN;
    }
};

/// An id may come twice, so threads divide the channels and not the ids.
struct AddToRows {
    EmbeddingShape shape;
    Index count;
    const float* ids;
    const float* dy;
    float* table;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index channel) const {
        for (Index i = 0; i < count; ++i) {
            if (is_in_table(shape, ids[i])) {
                table[static_cast<Index>(ids[i]) * shape.channels + channel] +=
                    dy[i * shape.channels + channel];
            }
        }
    }
};

}  // namespace

void embed(const EmbeddingShape& shape, Index count, Span ids, Span table, Span y) {
    for_each_cell(y.device(), count, shape.channels,
                  LookUp{shape, ids.read(), table.read(), y.overwrite()});
}

void embed_backward(const EmbeddingShape& shape, Index count, Span ids, Span dy,
                    const GradientTarget& table) {
    if (!table.accumulate) {
        fill(shape.vocabulary * shape.channels, 0, table.values);
    }
    for_each_cell(dy.device(), 1, shape.channels,
                  AddToRows{shape, count, ids.read(), dy.read(), table.values.modify()});
}

}  // namespace dusknet

#pragma once

#include <vector>

#include "compute/buffer.h"

namespace dusknet {

/// The tensors that a layer wants besides its output. It names each by the member that is to hold
/// it, and the plan sets that member once it has placed all tensors. Sizes are in floats, and a
/// tensor of size 0 stays absent.
struct TensorRequests {
    struct Request {
        Span* tensor;
        Index floats;
    };

    std::vector<Request> saved;
    std::vector<Request> kept;
    Index workspace = 0;

    /// Set by the plan. If so, packing weights ahead of the pass would only take memory.
    bool is_for_one_pass = false;

    /// Keeps its values from the layer's forward() to its backward().
    void save_for_backward(Span& tensor, Index floats) {
        saved.push_back({&tensor, floats});
    }

    /// Keeps its values for as long as the plan lives, as packed weights must. Twin plans share it,
    /// so in inference only prepare() may write it, unless the plan streams.
    void keep(Span& tensor, Index floats) {
        kept.push_back({&tensor, floats});
    }

    /// Makes Layer::workspace at least this large.
    void need_workspace(Index floats) {
        workspace = std::max(workspace, floats);
    }
};

}  // namespace dusknet

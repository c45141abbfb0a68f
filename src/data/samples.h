#pragma once

#include <span>

#include "data/image/image.h"
#include "data/targets.h"
#include "matrix/sparse_matrix.h"

namespace dusknet {

/// 8-bit pixels, with whatever keeps them alive.
struct Picture {
    ImageView view;
    std::shared_ptr<const void> owner{};
};

/// Inputs, fitted to one network, with their targets. Threads may read them at once.
class Samples {
public:
    Targets targets;

    virtual ~Samples() = default;
    virtual Index size() const = 0;

    /// Writes an input in the order of memory.
    virtual void read(Index sample, float* input) const = 0;

    /// The pixels that an input is made from, if it is made from any.
    virtual std::optional<Picture> picture(Index /*sample*/) const {
        return std::nullopt;
    }

    /// All inputs, if they are stored that way.
    virtual const SparseMatrix* sparse_inputs() const {
        return nullptr;
    }

    /// The file that holds a sample and no other, or nothing.
    virtual std::string file_of(Index /*sample*/) const {
        return {};
    }

    /// Says that these will be read soon, so that the disk can start on them.
    virtual void expect(std::span<const Index> /*samples*/) const {}
};

}  // namespace dusknet

#pragma once

#include <span>

#include "compute/sparse_batch.h"
#include "data/targets.h"
#include "image/image.h"

namespace dusknet {

/// Pixels, with whatever keeps them alive.
struct SharedImage {
    ImageView view;
    std::shared_ptr<const void> owner{};
};

/// One split of a data set: inputs in the form that a DataSpec asked for, with their targets.
/// Several threads may read them at once.
class Samples {
public:
    std::string source;  // for people: the file or folder that they come from
    InputKind input_kind = InputKind::dense;
    std::shared_ptr<const Targets> targets = std::make_shared<Targets>();

    virtual ~Samples() = default;
    virtual Index size() const = 0;

    /// Writes all of an input's values in the order of memory, even if it is stored as sparse.
    virtual void read(Index sample, float* input) const = 0;

    /// Writes an input as a batch of this kind holds it.
    void read_as(InputKind kind, Index sample, float* input) const {
        if (kind == InputKind::sparse) {
            SparseSample{sparse_inputs(), sample}.store(input);
        } else {
            read(sample, input);
        }
    }

    /// The pixels that an input is made from, if it is made from any. Augmentation starts there.
    virtual std::optional<SharedImage> pixels(Index /*sample*/) const {
        return std::nullopt;
    }

    /// The size of a sample's image in its file, if it has one. Boxes refer to that.
    virtual Shape image_shape(Index /*sample*/) const {
        return {};
    }

    /// A row for each sample, if the inputs are sparse.
    virtual const SparseView* sparse_inputs() const {
        return nullptr;
    }

    /// The file that holds a sample and no other, or nothing.
    virtual std::string file_of(Index /*sample*/) const {
        return {};
    }

    /// Its row in the table `source`, from 1, if it is of a table.
    virtual std::optional<Index> row_of(Index /*sample*/) const {
        return std::nullopt;
    }

    /// For people: its file or row, or else its number.
    std::string name_of(Index sample) const {
        if (const std::optional<Index> row = row_of(sample)) {
            return source + ", row " + std::to_string(*row);
        }
        const std::string file = file_of(sample);
        return file.empty() ? "sample " + std::to_string(sample) : file;
    }

    /// Says that these will be read soon, so that the disk can start on them.
    virtual void prefetch(std::span<const Index> /*samples*/) const {}
};

}  // namespace dusknet

#pragma once

#include "base/array.h"
#include "image/image.h"
#include "spec/data_spec.h"

namespace dusknet {

/// An array whose rows are inputs for a network.
///
/// A row is channels x height x width, height x width x channels, or flat. Bytes are pixels: they
/// are divided by 255, and fitted like any image. Wider integers are mapped by the input's levels,
/// if it has any. Other numbers, and sequences of any type, are used as they are.
class InputArray {
public:
    /// Throws if the rows do not suit the input, or hold values that are not finite.
    InputArray(Array array, const InputSpec& spec);

    const Array& array() const {
        return array_;
    }

    /// A row as it is stored, if it is bytes.
    std::optional<ImageView> pixels(Index row) const;

    /// Writes a row in the order of memory.
    void read(Index row, float* input) const;

private:
    bool holds_pixels() const;
    void check_ids() const;

    Array array_;
    InputSpec input_;
    Shape stored_;
    bool channels_last_ = false;
};

/// Writes a row that is in the order of files, in the order of memory.
void read_planar(const Array& array, Index row, const Shape& shape, float* values);

/// Whether an array for sequences of this shape is [sample][step][channel]. If there are as many
/// steps as channels, it counts as that only for a network with time_steps.
bool holds_sequences_by_step(const Array& array, const Shape& shape, const InputSpec& input);

}  // namespace dusknet

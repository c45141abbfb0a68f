#pragma once

#include <vector>

#include "compute/buffer.h"
#include "compute/gpu/gpu.h"
#include "data/distortion.h"
#include "data/samples.h"

namespace dusknet {

/// A sample in a GPU's memory, before any augmentation. Its layout is [height][width][channels].
struct ResidentImage {
    const void* pixels;
    int height;
    int width;
};

/// All that a GPU needs to make one input. A batch holds these in place of the inputs.
struct InputDescriptor {
    struct Part {
        ResidentImage image;
        Distortion distortion;
    };

    Part own;
    Part partner;  // if `mixing` has one
    Mixing mixing;

    static const Index floats;
};

inline constexpr Index InputDescriptor::floats = sizeof(InputDescriptor) / sizeof(float);

/// The inputs of a training set, kept on a GPU and augmented there. The host then draws each
/// sample's random choices, and touches no pixel.
class ResidentInputs {
public:
    /// Null if the set needs more than `most_bytes`, or if only the host can augment it.
    static std::unique_ptr<ResidentInputs> upload(Gpu& gpu, const Samples& samples,
                                                  const DataSpec& spec, Index most_bytes);

    const ResidentImage& image(Index sample) const {
        return images_[sample];
    }

    /// Writes the inputs of `count` descriptors.
    void make_inputs(Span descriptors, Index count, Span inputs) const;

private:
    struct StoredSample {
        Shape shape;
        std::vector<float> memory;
        bool is_bytes = false;
    };

    ResidentInputs(Gpu& gpu, const Samples& samples, const DataSpec& spec);

    StoredSample read(const Samples& samples, Index sample) const;

    /// Returns the bytes that they take, or nothing if one is unlike the first sample.
    std::optional<Index> add_samples(const Samples& samples, Range chosen);

    Gpu& gpu_;
    DataSpec spec_;
    bool has_pictures_;
    bool holds_pictures_;  // their own pixels, or else floats at the input's size
    bool holds_bytes_;     // the pictures are not deep
    std::vector<Memory> blocks_;
    std::vector<ResidentImage> images_;
};

}  // namespace dusknet

#pragma once

#include "data/augment.h"
#include "data/distortion.h"
#include "data/image_targets.h"

namespace dusknet {

class ResidentInputs;

/// Host memory to fill with a batch: one sample's input after another, and so for the targets.
struct HostBatch {
    float* inputs;
    float* targets;
};

/// What a training batch's augmentation is a function of.
struct BatchKey {
    std::uint64_t seed;
    Index step;
    Index first_sample = 0;  // the place of chosen[0] in the step's whole batch
    Index epoch = 0;

    /// For the augmentation of chosen[i].
    Random random_of(Index i) const {
        return random_for(seed, RandomUse::augmentation).stream(step).stream(first_sample + i);
    }
};

/// Fills batches with the samples of one set, in parallel.
class BatchReader {
public:
    BatchReader(const Samples& samples, const DataSpec& wanted);

    /// The form in which it writes targets. Where class ids are wanted but cannot be given, because
    /// the set has float targets or augmentation mixes classes, this is dense.
    const TargetSpec& targets() const {
        return spec_.targets;
    }

    /// Reads files whose input is proportional at another size from now on.
    void resize(const Shape& input) {
        spec_.input.shape = input;
    }

    /// Makes augmented samples for a plan that has been resized.
    void augment_for(const DataSpec& resized);

    /// Makes no mosaics from now on.
    void close_mosaic() {
        std::get<SceneAugmentation>(spec_.augmentation.geometry).mosaic = false;
    }

    void read(std::span<const Index> chosen, const HostBatch& batch) const;

    /// Reads with the augmentation that the cfg asks for.
    void read_augmented(std::span<const Index> chosen, const BatchKey& key,
                        const HostBatch& batch) const;

    /// Like read_augmented(), but writes an InputDescriptor in place of each input.
    void read_descriptors(const ResidentInputs& resident, std::span<const Index> chosen,
                          const BatchKey& key, const HostBatch& batch) const;

private:
    DistortionKey own_key(const BatchKey& key, Index i, Index sample) const;
    template <class Read>
    void fill(Index count, Index input_floats, const HostBatch& batch, const Read& read_one) const;

    void read_plain(Index sample, const HostBatch& to) const;
    void read_target(Index sample, const HostBatch& to) const;
    void read_mixed(Index sample, const BatchKey& key, Index i, const HostBatch& to) const;
    void read_distorted(Index sample, const DistortionKey& key, const HostBatch& to) const;
    void mix_with_partner(const Mixing& mixing, Random random, const HostBatch& to) const;
    void smooth_labels(float* target) const;
    void mix_targets(const Mixing& mixing, const float* partner, float* target) const;

    const Samples& samples_;
    const ImageTargets* on_image_;  // null if the targets do not move with the pixels
    DataSpec spec_;
    Shape augmented_ = spec_.input.shape;  // the size of augmented inputs
};

}  // namespace dusknet

#include "data/batch_reader.h"

#include <atomic>
#include <cstring>

#include "compute/cpu/threads.h"
#include "data/augment.h"
#include "data/resident/resident_inputs.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// What the streams of a sample's random numbers decide.
enum SampleStream : Index { own_stream, mixing_stream, partner_stream };

}  // namespace

BatchReader::BatchReader(const Samples& samples, const DataSpec& wanted)
    : samples_(samples), on_image_(samples.targets->as<ImageTargets>()), spec_(wanted) {
    spec_.targets = samples.targets->form_for(wanted);
}

/// Calls read_one(i, where sample i goes). Files take unequal times, so each thread takes the next
/// sample when it is free.
template <class Read>
void BatchReader::fill(Index count, Index input_floats, const HostBatch& batch,
                       const Read& read_one) const {
    const Index target_floats = spec_.targets.floats();
    std::atomic<Index> next = 0;
    cpu::run_workers(cpu::workers_for_rows(count, input_floats), [&](Index /*worker*/) {
        for (Index i = next++; i < count; i = next++) {
            read_one(i, {batch.inputs + i * input_floats, batch.targets + i * target_floats});
        }
    });
}

/// With alternate_flips, each sample is mirrored in every other epoch, and starts either way.
DistortionKey BatchReader::own_key(const BatchKey& key, Index i, Index sample) const {
    const Index start = random_for(key.seed, RandomUse::augmentation).stream(-1).below(2, sample);
    return {key.random_of(i).stream(own_stream), spec_.augmentation.whole().alternates_flips
                                                     ? std::optional((start + key.epoch) % 2 == 1)
                                                     : std::nullopt};
}

void BatchReader::read(std::span<const Index> chosen, const HostBatch& batch) const {
    fill(std::ssize(chosen), spec_.input.floats(), batch,
         [&](Index i, const HostBatch& to) { read_plain(chosen[i], to); });
}

/// A scene can be painted at any size. Other keys count in pixels of the cfg's input, so those
/// samples are made at that size, and then shrunk.
void BatchReader::augment_for(const DataSpec& resized) {
    augmented_ = resized.input.shape;
    if (on_image_ != nullptr) {
        spec_.input.shape = augmented_;
        spec_.targets.shape = resized.targets.shape;
    }
}

void BatchReader::read_augmented(std::span<const Index> chosen, const BatchKey& key,
                                 const HostBatch& batch) const {
    const Shape& shape = spec_.input.shape;
    const Index input_floats = augmented_ == shape ? spec_.input.floats() : augmented_.size();
    fill(std::ssize(chosen), input_floats, batch, [&](Index i, const HostBatch& to) {
        if (on_image_ != nullptr) {
            on_image_->read_augmented(samples_, chosen[i], spec_, key.random_of(i), to.inputs,
                                      to.targets);
        } else if (augmented_ == shape) {
            read_mixed(chosen[i], key, i, to);
        } else {
            thread_local std::vector<float> whole;
            whole.resize(shape.size());
            read_mixed(chosen[i], key, i, {whole.data(), to.targets});
            fit_image(ImageView::deep(shape, whole.data()), augmented_, {Resize::stretch},
                      to.inputs, ResizeFilter::antialiased);
        }
    });
}

void BatchReader::read_mixed(Index sample, const BatchKey& key, Index i,
                             const HostBatch& to) const {
    const Random random = key.random_of(i);
    read_distorted(sample, own_key(key, i, sample), to);
    const Mixing mixing = draw_mixing(samples_.size(), spec_, random.stream(mixing_stream));
    if (mixing.partner >= 0) {
        mix_with_partner(mixing, random.stream(partner_stream), to);
    }
}

void BatchReader::read_descriptors(const ResidentInputs& resident, std::span<const Index> chosen,
                                   const BatchKey& key, const HostBatch& batch) const {
    const auto read_part = [&](Index sample, const DistortionKey& own, float* target) {
        samples_.targets->read(sample, spec_.targets, target);
        smooth_labels(target);
        const ResidentImage& image = resident.image(sample);
        const Shape shape{spec_.input.shape.channels, image.height, image.width};
        return InputDescriptor::Part{image, draw_distortion(shape, spec_, own)};
    };
    fill(std::ssize(chosen), InputDescriptor::floats, batch, [&](Index i, const HostBatch& to) {
        const Random random = key.random_of(i);
        InputDescriptor descriptor{
            read_part(chosen[i], own_key(key, i, chosen[i]), to.targets),
            {},
            draw_mixing(samples_.size(), spec_, random.stream(mixing_stream))};
        if (descriptor.mixing.partner >= 0) {
            thread_local std::vector<float> other;
            other.resize(spec_.targets.floats());
            descriptor.partner =
                read_part(descriptor.mixing.partner, {random.stream(partner_stream)}, other.data());
            mix_targets(descriptor.mixing, other.data(), to.targets);
        }
        std::memcpy(to.inputs, &descriptor, sizeof descriptor);
    });
}

void BatchReader::read_plain(Index sample, const HostBatch& to) const {
    if (spec_.input.is_proportional && samples_.image_shape(sample).pixels() > 0) {
        spec_.input.load(samples_.file_of(sample), to.inputs);
    } else {
        samples_.read_as(spec_.input.kind, sample, to.inputs);
    }
    read_target(sample, to);
}

/// An autoencoder's target is copied from the input, which must have been read.
void BatchReader::read_target(Index sample, const HostBatch& to) const {
    if (on_image_ != nullptr) {
        on_image_->read_fitted(samples_, sample, spec_, to.targets);
        return;
    }
    if (!spec_.targets.is_input) {
        samples_.targets->read(sample, spec_.targets, to.targets);
        return;
    }
    const Shape& input = spec_.input.shape;
    for (Index i = 0; i < input.size(); ++i) {
        to.targets[spec_.targets.shape.position_of(i)] = to.inputs[input.position_of(i)];
    }
}

void BatchReader::read_distorted(Index sample, const DistortionKey& key,
                                 const HostBatch& to) const {
    if (spec_.input.kind == InputKind::dense) {
        const PixelArea hole = read_distorted_input(samples_, sample, spec_, key, to.inputs);
        read_target(sample, to);
        cut_out(spec_.input.shape, hole, to.inputs);  // an autoencoder learns to fill the hole
    } else {
        read_plain(sample, to);
    }
    smooth_labels(to.targets);
}

void BatchReader::smooth_labels(float* target) const {
    const float smoothing = spec_.augmentation.whole().label_smoothing;
    const Index outputs = spec_.targets.shape.size();
    const Index classes = outputs / spec_.targets.predictions();
    if (smoothing > 0 && samples_.targets->as<IdTargets>() != nullptr && classes > 1) {
        const float others = smoothing / static_cast<float>(classes - 1);
        std::transform(target, target + outputs, target,
                       [&](float value) { return value > 0 ? 1 - smoothing : others; });
    }
}

/// `random` distorts the partner.
void BatchReader::mix_with_partner(const Mixing& mixing, Random random, const HostBatch& to) const {
    const Index input_floats = spec_.input.floats();
    const Index target_floats = spec_.targets.floats();
    thread_local std::vector<float> memory;
    memory.resize(input_floats + target_floats);
    const HostBatch other{memory.data(), memory.data() + input_floats};
    read_distorted(mixing.partner, {random}, other);
    mix_inputs(spec_.input.shape, mixing, other.inputs, to.inputs);
    mix_targets(mixing, other.targets, to.targets);
}

void BatchReader::mix_targets(const Mixing& mixing, const float* partner, float* target) const {
    for (Index i = 0; i < spec_.targets.floats(); ++i) {
        target[i] = blend(target[i], partner[i], mixing.target_weight);
    }
}

}  // namespace dusknet

#include "data/resident/resident_inputs.h"

#include <cstring>

#include "compute/launch/kernel.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// A thread makes one pixel, by the steps that augment.cpp takes on the host.
template <class Level, int channels>
struct MakePixel {
    const InputDescriptor* descriptors;
    Divisor width;
    Index pixels;  // of an input
    bool moves_pixels;
    float background;
    PixelNormalization normalization;
    float* inputs;

    DUSKNET_PORTABLE void distort(const InputDescriptor::Part& part, int y, int x,
                                  float* pixel) const {
        const ResidentImage image = part.image;
        const auto* levels = static_cast<const Level*>(image.pixels);
        const Index row_stride = Index{image.width} * channels;
        if (moves_pixels) {
            const Point place =
                part.distortion.sources(Point{static_cast<float>(x), static_cast<float>(y)});
            const auto row = BilinearTap::at(place.y, image.height, row_stride, ImageEdge::soft);
            const auto column = BilinearTap::at(place.x, image.width, channels, ImageEdge::soft);
            for (int c = 0; c < channels; ++c) {
                pixel[c] = sample_level(levels + c, row, column, background);
            }
        } else {
            for (int c = 0; c < channels; ++c) {
                pixel[c] =
                    1 / white_level<Level> * levels[y * row_stride + Index{x} * channels + c];
            }
        }
        part.distortion.colours.apply(pixel, 1, channels);
        normalization.apply(pixel, channels);
        for (int c = 0; c < channels; ++c) {
            pixel[c] = part.distortion.cutout.contains(y, x) ? 0 : pixel[c];
        }
    }

    DUSKNET_PORTABLE void operator()(Index sample, Index place) const {
        const InputDescriptor& descriptor = descriptors[sample];
        const auto [y, x] = width.divide(place);
        float pixel[3]{};
        distort(descriptor.own, y, x, pixel);
        if (descriptor.mixing.partner >= 0 && descriptor.mixing.area.contains(y, x)) {
            float other[3]{};
            distort(descriptor.partner, y, x, other);
            for (int c = 0; c < channels; ++c) {
                pixel[c] = blend(pixel[c], other[c], descriptor.mixing.input_weight);
            }
        }
        for (int c = 0; c < channels; ++c) {
            inputs[(sample * pixels + place) * channels + c] = pixel[c];
        }
    }
};

/// For inputs that are not augmented, which may have any number of channels.
struct CopyInput {
    const InputDescriptor* descriptors;
    Index size;
    float* inputs;

    DUSKNET_PORTABLE void operator()(Index sample, Index i) const {
        inputs[sample * size + i] =
            static_cast<const float*>(descriptors[sample].own.image.pixels)[i];
    }
};

template <class Level, int channels>
void make_pixels(Gpu& gpu, const DataSpec& spec, bool normalizes,
                 const InputDescriptor* descriptors, Index count, float* inputs) {
    const InputSpec& input = spec.input;
    for_each_cell(gpu, count, input.shape.pixels(),
                  MakePixel<Level, channels>{
                      descriptors, Divisor(input.shape.width), input.shape.pixels(),
                      spec.augmentation.moves_pixels(),
                      input.resize == Resize::letterbox ? letterbox_grey : 0,
                      normalizes ? input.normalization : PixelNormalization{}, inputs});
}

/// Targets that lie on the image, and an autoencoder's, are made only on the host.
bool can_be_resident(const Samples& samples, const DataSpec& spec) {
    const Index channels = spec.input.shape.channels;
    return samples.size() > 0 && spec.input.kind == InputKind::dense &&
           !spec.targets.are_on_image && !spec.targets.is_input &&
           (channels == 1 || channels == 3 || !spec.augmentation.changes_inputs());
}

}  // namespace

std::unique_ptr<ResidentInputs> ResidentInputs::upload(Gpu& gpu, const Samples& samples,
                                                       const DataSpec& spec, Index most_bytes) {
    if (!can_be_resident(samples, spec)) {
        return nullptr;
    }
    std::unique_ptr<ResidentInputs> resident(new ResidentInputs(gpu, samples, spec));
    constexpr Index floats_in_block = Index{8} << 20;  // about, since pictures differ in size
    const Index in_block =
        divide_up(std::min(floats_in_block, most_bytes / 16 + 1), spec.input.shape.size());
    Index bytes = 0;
    for (Index first = 0; first < samples.size(); first += in_block) {
        const Range block{first, std::min(first + in_block, samples.size())};
        const std::optional<Index> added = resident->add_samples(samples, block);
        bytes += added.value_or(0);
        // The samples so far stand for the rest, so a set that is far too large costs little time.
        if (!added || bytes / block.end * samples.size() > most_bytes) {
            return nullptr;
        }
    }
    return resident;
}

ResidentInputs::ResidentInputs(Gpu& gpu, const Samples& samples, const DataSpec& spec)
    : gpu_(gpu), spec_(spec) {
    const std::optional<SharedImage> first = samples.pixels(0);
    has_pictures_ = first.has_value();
    holds_pictures_ = first && spec.augmentation.moves_pixels() &&
                      first->view.shape.channels == spec.input.shape.channels;
    holds_bytes_ = holds_pictures_ && !first->view.is_deep;
}

ResidentInputs::StoredSample ResidentInputs::read(const Samples& samples, Index sample) const {
    const InputSpec& input = spec_.input;
    const std::optional<SharedImage> picture = samples.pixels(sample);
    if (holds_pictures_) {
        const std::vector<std::uint8_t> bytes = picture->view.interleaved_copy();
        std::vector<float> room(divide_up(std::ssize(bytes), sizeof(float)));
        std::memcpy(room.data(), bytes.data(), bytes.size());
        return {picture->view.shape, std::move(room), !picture->view.is_deep};
    }
    std::vector<float> values(input.shape.size());
    if (!picture) {
        samples.read(sample, values.data());
    } else if (spec_.augmentation.changes_inputs()) {
        input.fit_levels(picture->view, values.data());
    } else {
        input.fit(picture->view, values.data());
    }
    return {input.shape, std::move(values)};
}

std::optional<Index> ResidentInputs::add_samples(const Samples& samples, Range chosen) {
    std::vector<StoredSample> stored(chosen.size());
    cpu::parallel_rows(chosen.size(), spec_.input.shape.size(), [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            stored[i] = read(samples, chosen.begin + i);
        }
    });
    std::vector<float> all;
    for (const StoredSample& sample : stored) {
        if (sample.shape.channels != spec_.input.shape.channels ||
            sample.is_bytes != holds_bytes_) {
            return std::nullopt;
        }
        all.insert(all.end(), sample.memory.begin(), sample.memory.end());
    }
    float* next = blocks_.emplace_back(gpu_.allocate(std::ssize(all))).get();
    gpu_.copy(next, all.data(), std::ssize(all), Gpu::Stream::compute);
    gpu_.synchronize();
    for (const auto& [shape, memory, is_bytes] : stored) {
        images_.push_back({next, static_cast<int>(shape.height), static_cast<int>(shape.width)});
        next += memory.size();
    }
    return bytes_of(std::ssize(all));
}

void ResidentInputs::make_inputs(Span descriptors, Index count, Span inputs) const {
    const auto* listed = reinterpret_cast<const InputDescriptor*>(descriptors.on(gpu_).read());
    float* made = inputs.on(gpu_).overwrite();
    const Shape& shape = spec_.input.shape;
    if (!spec_.augmentation.changes_inputs()) {
        for_each_cell(gpu_, count, shape.size(), CopyInput{listed, shape.size(), made});
        return;
    }
    const auto from_bytes =
        shape.channels == 1 ? make_pixels<std::uint8_t, 1> : make_pixels<std::uint8_t, 3>;
    const auto from_floats = shape.channels == 1 ? make_pixels<float, 1> : make_pixels<float, 3>;
    (holds_bytes_ ? from_bytes : from_floats)(gpu_, spec_, has_pictures_, listed, count, made);
}

}  // namespace dusknet

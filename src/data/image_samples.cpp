#include "data/image_samples.h"

#include <atomic>
#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "compute/cpu/machine.h"
#include "data/augment.h"
#include "data/image/parallel_files.h"
#include "data/image/resize.h"

namespace dusknet {
namespace {

/// The bytes that the cache may still take.
using Budget = std::atomic<Index>;

/// Image files, with those in memory that the budget allows.
class ImageSamples final : public Samples {
public:
    /// Training keeps bytes, at the size that augmentation needs. Validation keeps the very
    /// input that `test` would make.
    enum class Use { training, validation };

    ImageSamples(const std::vector<LabelledImage>& images, Use use, DataSpec spec, Budget& budget,
                 std::vector<std::string>& problems)
        : spec_(std::move(spec)), entries_(images.size()) {
        const std::vector<std::string> errors = try_in_parallel(std::ssize(images), [&](Index i) {
            entries_[i] = make_entry(images[i].path, use, budget);
        });
        std::vector<Index> classes;
        std::vector<std::vector<LabelledBox>> boxes;
        for (size_t i = 0; i < images.size(); ++i) {
            if (errors[i].empty()) {
                classes.push_back(images[i].label);
                boxes.push_back(images[i].boxes);
            } else {
                problems.push_back(errors[i]);
            }
        }
        std::erase_if(entries_, [](const Entry& entry) { return entry.path.empty(); });
        targets = spec_.targets.kind == TargetKind::boxes ? Targets(std::move(boxes))
                                                          : Targets(std::move(classes));
    }

    Index size() const override {
        return std::ssize(entries_);
    }

    void read(Index sample, float* input) const override {
        const Entry& entry = entries_[sample];
        if (entry.input.empty()) {
            spec_.input.load(entry.path, input);
        } else {
            std::copy(entry.input.begin(), entry.input.end(), input);
        }
    }

    std::optional<SharedImage> pixels(Index sample) const override {
        const Entry& entry = entries_[sample];
        if (entry.picture) {
            return SharedImage{entry.picture->view};
        }
        const DecodingTurn turn;
        return shrink(decode_for_training(entry.path));
    }

    Shape image_shape(Index sample) const override {
        return entries_[sample].shape;
    }

    std::string file_of(Index sample) const override {
        return entries_[sample].path;
    }

    void prefetch(std::span<const Index> samples) const override {
        for (const Index sample : samples) {
            if (const Entry& entry = entries_[sample]; !entry.picture && entry.input.empty()) {
                start_reading(entry.path);
            }
        }
    }

private:
    struct Entry {
        std::string path;
        Shape shape{};
        std::optional<SharedImage> picture{};
        std::vector<float> input{};
    };

    /// At no more than the detail that training can use, where the filter allows that.
    Image decode_for_training(const std::string& path) const {
        const NeededShape needed = [&](const Shape& full) {
            return size_for_training(full, spec_);
        };
        const bool reduces = spec_.input.filter != ResizeFilter::darknet;
        return load_image(path, spec_.input.shape.channels, reduces ? needed : nullptr);
    }

    SharedImage shrink(Image image) const {
        const Shape shape = size_for_training(image.full_shape, spec_);
        if (shape == image.full_shape) {
            return {image.view, std::move(image.pixels)};
        }
        std::vector<float> values(shape.size());
        fit_image(image, shape, Resize::stretch, values.data(), spec_.input.filter);
        const auto bytes = std::make_shared<std::vector<std::uint8_t>>(to_pixels(values));
        return {ImageView::interleaved(shape, bytes->data()), bytes};
    }

    Entry make_entry(const std::string& path, Use use, Budget& budget) const {
        Entry entry{path};
        if (use == Use::training) {
            Image image = decode_for_training(path);
            entry.shape = image.full_shape;
            if ((budget -= size_for_training(entry.shape, spec_).size()) >= 0) {
                entry.picture = shrink(std::move(image));
            }
        } else {
            std::vector<float> input(spec_.input.shape.size());
            entry.shape = spec_.input.load(path, input.data());
            if ((budget -= bytes_of(std::ssize(input))) >= 0) {
                entry.input = std::move(input);
            }
        }
        return entry;
    }

    DataSpec spec_;
    std::vector<Entry> entries_;
};

}  // namespace

DataSet load_images(const ImageList& train, const ImageList& valid, const DataRequest& request) {
    const DataSpec& spec = request.spec;
    if (spec.input.is_sequence()) {
        fail("{} holds images, but {} takes sequences", request.path, spec.cfg_path);
    }
    if (spec.input.shape.channels > 4) {
        fail("{} holds images, which have 1 to 4 channels, but {} takes {}", request.path,
             spec.cfg_path, spec.input.shape.text());
    }
    if (request.for_training && train.images.empty()) {
        fail("{} has no images to train on", request.path);
    }
    const Index total =
        (request.for_training ? std::ssize(train.images) : 0) + std::ssize(valid.images);
    request.options.reading_images(total);

    Budget budget = spec.cache_bytes.value_or(cpu::available_memory() / 4);
    std::vector<std::string> problems;
    const auto load = [&](const ImageList& list, ImageSamples::Use use) {
        auto samples = std::make_unique<ImageSamples>(list.images, use, spec, budget, problems);
        samples->source = list.source;
        return samples->size() > 0 ? std::move(samples) : nullptr;
    };
    DataSet data;
    data.train = request.for_training ? load(train, ImageSamples::Use::training) : nullptr;
    data.valid = load(valid, ImageSamples::Use::validation);

    const Index bad = std::ssize(problems);
    const bool too_many = 100 * bad > total || (request.for_training && !data.train);
    constexpr Index enough_examples = 20;
    std::for_each_n(problems.begin(), too_many ? std::min(bad, enough_examples) : bad,
                    request.options.warn);
    if (too_many) {
        fail(
            "{} of the {} in {} cannot be read, and only 1% may be skipped; convert or remove them",
            bad, count_of(total, "image"), request.path);
    }
    if (bad > 0) {
        request.options.warn(fmt::format("skipped {} of {}", count_of(bad, "bad image"), total));
    }
    return data;
}

}  // namespace dusknet

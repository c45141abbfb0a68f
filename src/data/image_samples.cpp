#include "data/image_samples.h"

#include <atomic>
#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/system/memory.h"
#include "base/text.h"
#include "data/augment.h"
#include "image/levels.h"
#include "image/parallel_files.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// The bytes that the cache may still take.
using Budget = std::atomic<Index>;

/// As try_in_parallel(), but a cfg whose channels do not suit the images stops the work.
template <class Work>
std::vector<std::string> try_each_image(Index count, const Work& work) {
    std::atomic<bool> has_stopped = false;
    std::string reason;
    std::vector<std::string> errors = try_in_parallel(count, [&](Index i) {
        try {
            if (!has_stopped) {
                work(i);
            }
        } catch (const WrongChannels& error) {
            if (!has_stopped.exchange(true)) {
                reason = error.what();
            }
        }
    });
    if (has_stopped) {
        throw WrongChannels(reason);
    }
    return errors;
}

/// Image files, with those in memory that the budget allows.
class ImageSamples final : public Samples {
public:
    /// Training keeps pixels, at the size that augmentation needs. Validation keeps the very
    /// input that `test` would make. A survey is training that first finds the range of any deep
    /// images.
    enum class Use { training, survey, validation };

    ImageSamples(const std::vector<LabelledImage>& images, Use use, DataSpec spec, Budget& budget,
                 std::vector<std::string>& problems)
        : spec_(std::move(spec)), entries_(images.size()) {
        const std::vector<std::string> errors = try_each_image(std::ssize(images), [&](Index i) {
            entries_[i] = make_entry(images[i].path, use, budget);
        });
        std::vector<Index> classes;
        for (size_t i = 0; i < images.size(); ++i) {
            if (errors[i].empty()) {
                classes.push_back(images[i].label);
            } else {
                problems.push_back(errors[i]);
            }
        }
        std::erase_if(entries_, [](const Entry& entry) { return entry.path.empty(); });
        if (use == Use::survey) {
            settle_levels(budget);
        }
        targets = std::make_shared<ClassLabels>(std::move(classes));
    }

    const LevelRanges& levels() const {
        return spec_.input.levels;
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
        LevelSpreads spreads{};  // of a deep image, during a survey
    };

    /// At no more than the detail that training can use, where the filter allows that.
    Image decode_for_training(const std::string& path, Use use = Use::training) const {
        const NeededShape needed = [&](const Shape& full) {
            return size_for_training(full, spec_);
        };
        const bool reduces = spec_.input.filter != ResizeFilter::darknet;
        const Index channels = spec_.input.shape.channels;
        return use == Use::survey
                   ? load_unscaled(path, channels, reduces ? needed : nullptr)
                   : load_image(path, channels, reduces ? needed : nullptr, levels());
    }

    SharedImage shrink(Image image) const {
        const Shape shape = size_for_training(image.full_shape, spec_);
        if (shape == image.full_shape) {
            return {image.view, std::move(image.pixels)};
        }
        std::vector<float> values(shape.size());
        fit_image(image, shape, Resize::stretch, values.data(), spec_.input.filter);
        if (image.view.is_deep) {
            const auto floats = std::make_shared<std::vector<float>>(std::move(values));
            return {ImageView::deep(shape, floats->data()), floats};
        }
        const auto bytes = std::make_shared<std::vector<std::uint8_t>>(to_pixels(values));
        return {ImageView::interleaved(shape, bytes->data()), bytes};
    }

    Entry make_entry(const std::string& path, Use use, Budget& budget) const {
        Entry entry{path};
        if (use != Use::validation) {
            Image image = decode_for_training(path, use);
            entry.shape = image.full_shape;
            const Index size = size_for_training(entry.shape, spec_).size();
            if (use == Use::survey && image.view.is_deep) {
                entry.spreads = measure_levels(image.view);
            } else if ((budget -= image.view.is_deep ? bytes_of(size) : size) >= 0) {
                entry.picture = shrink(std::move(image));
            }
        } else {
            std::vector<float> input(spec_.input.shape.size());
            entry.shape = spec_.input.load(path, input.data());
            if (!spec_.input.is_proportional && (budget -= bytes_of(std::ssize(input))) >= 0) {
                entry.input = std::move(input);
            }
        }
        return entry;
    }

    /// The deep images are decoded again, now that it is known how to scale them.
    void settle_levels(Budget& budget) {
        std::vector<Entry*> deep;
        std::vector<LevelSpreads> spreads;
        for (Entry& entry : entries_) {
            if (!entry.spreads.empty()) {
                deep.push_back(&entry);
                spreads.push_back(std::move(entry.spreads));
            }
        }
        if (deep.empty()) {
            return;
        }
        const LevelRanges found = choose_levels(spreads);
        if (levels().empty()) {
            spec_.input.levels = found;
        } else if (blanks_out(levels(), found)) {
            fail("{} has levels={}, which would leave nothing of images such as {}; add {}={}",
                 spec_.cfg_path, text_of(levels()), deep.front()->path, spell_key("levels"),
                 text_of(found));
        }
        // A file that has gone bad since is reported when it is next read.
        try_each_image(std::ssize(deep), [&](Index i) {
            if (budget > 0) {
                *deep[i] = make_entry(deep[i]->path, Use::training, budget);
            }
        });
    }

    DataSpec spec_;
    std::vector<Entry> entries_;
};

}  // namespace

DataSet load_images(const ImageList& train, const ImageList& valid, const DataRequest& request) {
    DataSpec spec = request.spec;
    if (spec.input.is_sequence()) {
        fail("{} holds images, but {} takes sequences", request.path, spec.cfg_path);
    }
    if (spec.input.shape.pixels() == 1 && spec.input.shape.channels > 4) {
        fail(
            "{} holds images, but {} takes a flat list of {} numbers; give it a width, a height "
            "and channels",
            request.path, spec.cfg_path, spec.input.shape.channels);
    }
    if (request.for_training && train.images.empty()) {
        fail("{} has no images to train on", request.path);
    }
    const Index total =
        (request.for_training ? std::ssize(train.images) : 0) + std::ssize(valid.images);
    request.options.reading_images(total);

    Budget budget = spec.cache_bytes.value_or(available_memory() / 4);
    std::vector<std::string> problems;
    const auto load = [&](const ImageList& list, ImageSamples::Use use) {
        auto samples = std::make_unique<ImageSamples>(list.images, use, spec, budget, problems);
        samples->source = list.source;
        return samples->size() > 0 ? std::move(samples) : nullptr;
    };
    DataSet data;
    if (request.for_training) {
        auto samples = load(train, request.options.finds_levels ? ImageSamples::Use::survey
                                                                : ImageSamples::Use::training);
        if (samples && spec.input.levels.empty()) {
            spec.input.levels = data.levels = samples->levels();
        }
        data.train = std::move(samples);
    }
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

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
            fit_image(decode(entry.path).view, spec_.input.shape, spec_.input.resize, input);
        } else {
            std::copy(entry.input.begin(), entry.input.end(), input);
        }
    }

    std::optional<SharedImage> pixels(Index sample) const override {
        const Entry& entry = entries_[sample];
        return entry.picture ? SharedImage{entry.picture->view} : shrink(decode(entry.path));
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

    SharedImage decode(const std::string& path) const {
        Image image = load_image(path, spec_.input.shape.channels);
        return {image.view, std::move(image.pixels)};
    }

    SharedImage shrink(SharedImage picture) const {
        const Shape shape = size_for_training(picture.view.shape, spec_);
        if (shape == picture.view.shape) {
            return picture;
        }
        std::vector<float> values(shape.size());
        fit_image(picture.view, shape, Resize::stretch, values.data());
        const auto bytes = std::make_shared<std::vector<std::uint8_t>>(to_pixels(values));
        return {ImageView::interleaved(shape, bytes->data()), bytes};
    }

    Entry make_entry(const std::string& path, Use use, Budget& budget) const {
        const SharedImage picture = decode(path);
        const Index bytes = use == Use::training
                                ? size_for_training(picture.view.shape, spec_).size()
                                : bytes_of(spec_.input.shape.size());
        Entry entry{path, picture.view.shape};
        if ((budget -= bytes) < 0) {
            return entry;
        }
        if (use == Use::training) {
            entry.picture = shrink(picture);
        } else {
            entry.input.resize(spec_.input.shape.size());
            fit_image(picture.view, spec_.input.shape, spec_.input.resize, entry.input.data());
        }
        return entry;
    }

    DataSpec spec_;
    std::vector<Entry> entries_;
};

}  // namespace

DataSet load_images(const std::vector<LabelledImage>& train,
                    const std::vector<LabelledImage>& valid, const DataRequest& request) {
    const DataSpec& spec = request.spec;
    if (spec.input.shape.channels > 4) {
        fail("{} holds images, which have 1 to 4 channels, but {} takes {}", request.path,
             spec.cfg_path, spec.input.shape.text());
    }
    if (request.for_training && train.empty()) {
        fail("{} has no images to train on", request.path);
    }
    const Index total = (request.for_training ? std::ssize(train) : 0) + std::ssize(valid);
    request.options.reading_images(total);

    Budget budget = spec.cache_bytes.value_or(cpu::available_memory() / 4);
    std::vector<std::string> problems;
    const auto load = [&](const std::vector<LabelledImage>& images, ImageSamples::Use use) {
        auto samples = std::make_unique<ImageSamples>(images, use, spec, budget, problems);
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

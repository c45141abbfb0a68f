#include "base/fail.h"
#include "base/files.h"
#include "convert/quantize/calibration.h"
#include "convert/quantize/quantize.h"
#include "convert/quantize/sample_runs.h"
#include "data/image_samples.h"
#include "image/codecs/image_formats.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

/// Some of the samples of a set that has no targets.
class SomeSamples final : public Samples {
public:
    SomeSamples(std::shared_ptr<const Samples> all, std::vector<Index> chosen)
        : all_(std::move(all)), chosen_(std::move(chosen)) {
        source = all_->source;
    }

    Index size() const override {
        return std::ssize(chosen_);
    }

    void read(Index sample, float* input) const override {
        all_->read(chosen_[sample], input);
    }

private:
    std::shared_ptr<const Samples> all_;
    std::vector<Index> chosen_;
};

/// Some of the images calibrate, and others are scored.
DataSet split_images(const std::vector<std::string>& images, const std::string& folder,
                     const DataSpec& spec, const DataOptions& options) {
    ImageList list{folder, {}};
    for (const Index i :
         spread_over(std::ssize(images), most_calibration_samples + most_compared_samples)) {
        list.images.push_back({images[i]});
    }
    const std::shared_ptr<const Samples> all =
        load_images({}, list, {folder, spec, options, false}).valid;
    const std::vector<Index> calibrating =
        spread_over(all->size(), std::min(divide_up(all->size(), 2), most_calibration_samples));
    std::vector<Index> scored = spread_over(all->size(), all->size());
    std::erase_if(scored, [&](Index i) { return std::ranges::binary_search(calibrating, i); });
    return {std::make_unique<SomeSamples>(all, calibrating),
            scored.empty() ? nullptr : std::make_unique<SomeSamples>(all, scored)};
}

/// Its warnings are given only if it succeeds, since otherwise they are about labels.
DataSet load_labelled(const std::string& path, const Model& model, const DataOptions& options) {
    std::vector<std::string> warnings;
    DataOptions holding_back = options;
    holding_back.encoding = model.encoding();
    holding_back.finds_levels = false;
    holding_back.warn = [&](const std::string& message) {
        warnings.push_back(message);
    };
    DataSet data = load_data_set(path, model.data_spec(), holding_back);
    std::ranges::for_each(warnings, options.warn);
    return data;
}

}  // namespace

QuantizingData QuantizingData::load(const std::string& path, const Model& model,
                                    const DataOptions& options) {
    std::vector<std::string> images =
        is_folder(path) && !options.arrays ? list_files(path) : std::vector<std::string>{};
    const size_t others =
        std::erase_if(images, [](const std::string& file) { return !format_by_name(file); });
    const bool is_flat = std::ranges::all_of(
        images, [&](const std::string& image) { return is_same_file(folder_of(image), path); });
    if (images.empty() || others > 0 || !is_flat) {
        try {
            return {load_labelled(path, model, options), true};
        } catch (const NoDataSet& error) {
            if (images.empty()) {
                fail("{}\n  for quantize, any folder with images in it", error.what());
            }
            options.warn(fmt::format(
                "the images in {} are used without labels, because it holds no data set", path));
        } catch (const Error& error) {
            if (images.empty()) {
                throw;
            }
            options.warn(fmt::format(
                "the images in {} are used without labels, because training would refuse them: {}",
                path, error.what()));
        }
    }
    return {split_images(images, path, model.data_spec(), options), false};
}

}  // namespace dusknet

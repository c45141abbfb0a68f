#include "base/fail.h"
#include "base/files.h"
#include "convert/quantize/calibration.h"
#include "convert/quantize/quantize.h"
#include "convert/quantize/sample_runs.h"
#include "data/image/image_formats.h"
#include "data/image_samples.h"

namespace dusknet {
namespace {

std::unique_ptr<Samples> load_unlabelled(const std::vector<std::string>& files,
                                         const std::string& folder, DataSpec spec,
                                         const DataOptions& options) {
    spec.targets.kind = TargetKind::class_id;
    ImageList list{folder, {}};
    for (const std::string& file : files) {
        list.images.push_back({file});
    }
    return load_images({}, list, {folder, spec, options, false}).valid;
}

/// Some of the images calibrate, and others are scored.
DataSet split_images(const std::vector<std::string>& images, const std::string& folder,
                     const DataSpec& spec, const DataOptions& options) {
    const std::vector<Index> used =
        spread_over(std::ssize(images), most_calibration_samples + most_compared_samples);
    const Index half = divide_up(std::ssize(used), 2);
    const std::vector<Index> calibrating =
        spread_over(std::ssize(used), std::min(half, most_calibration_samples));
    std::vector<std::string> first;
    std::vector<std::string> second;
    for (Index i = 0; i < std::ssize(used); ++i) {
        (std::ranges::binary_search(calibrating, i) ? first : second).push_back(images[used[i]]);
    }
    return {load_unlabelled(first, folder, spec, options),
            load_unlabelled(second, folder, spec, options)};
}

}  // namespace

QuantizingData QuantizingData::load(const std::string& path, const Model& model,
                                    DataOptions options) {
    const DataSpec& spec = model.data_spec();
    std::vector<std::string> images =
        is_folder(path) ? list_files(path) : std::vector<std::string>{};
    const size_t others =
        std::erase_if(images, [](const std::string& file) { return !format_by_name(file); });
    const bool is_flat = std::ranges::all_of(
        images, [&](const std::string& image) { return is_same_file(folder_of(image), path); });
    if (images.empty() || others > 0 || !is_flat) {
        try {
            options.encoding = model.encoding();
            return {load_data_set(path, spec, options), true};
        } catch (const Error& error) {
            if (images.empty()) {
                throw;
            }
            const std::string_view reason = error.what();
            options.warn(fmt::format("the images in {} are used without labels, because: {}", path,
                                     reason.substr(0, reason.find(". A data set is"))));
        }
    }
    return {split_images(images, path, spec, options), false};
}

}  // namespace dusknet

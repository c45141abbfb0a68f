// Photos whose masks give each object a number of its own. All objects are of one class.

#include <set>

#include "base/fail.h"
#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/detect/training/formats/text_labels.h"
#include "tasks/segment/training/formats/mask_set.h"

namespace dusknet {
namespace {

/// By their numbers. Among a few others, 255 marks what is left out, as VOC's edges are.
std::map<Index, Silhouette> find_numbered_objects(const MaskFile& file) {
    std::map<Index, Silhouette> objects;
    file.values.for_each_run([&](Index y, const Mask::Run& run) {
        if (run.value != 0) {
            objects[is_grey(run.value) ? run.value & 255 : run.value % MaskFile::large_number].add(
                y, run.columns);
        }
    });
    if (objects.size() > 1 && !objects.contains(Mask::ignored - 1) &&
        !objects.contains(Mask::ignored + 1)) {
        objects.erase(Mask::ignored);
    }
    return objects;
}

/// If the whole set has one number, each part that touches no other is an object.
std::vector<AnnotatedImage> annotate_by_masks(const std::map<std::string, std::string>& masks) {
    const std::vector<MaskFile> files =
        read_mask_files(transformed(masks, [](auto& pair) { return pair.second; }));
    const auto numbered = transformed(files, find_numbered_objects);
    std::set<Index> numbers;
    double with_gaps = 0;
    double objects = 0;
    double parts = 0;
    for (const auto& own : numbered) {
        for (const auto& [number, pixels] : own) {
            numbers.insert(number);
            ++objects;
            parts += static_cast<double>(pixels.parts().size());
        }
        with_gaps += !own.empty() && own.rbegin()->first != std::ssize(own) ? 1 : 0;
    }
    // Crops of a larger mask skip numbers too, but they have many.
    constexpr size_t many_numbers = 32;
    const bool skips_numbers = 10 * with_gaps > static_cast<double>(files.size());
    if (numbers.size() > 1 &&
        (parts > 4 * objects || (skips_numbers && numbers.size() < many_numbers))) {
        fail(
            "masks such as {} {}, so they seem to mark classes. To learn those, train "
            "cfg/segmenter.cfg",
            files[0].path,
            skips_numbers ? "do not number their objects from 1 up"
                          : "give one number to many separate parts");
    }
    std::vector<AnnotatedImage> images;
    for (const auto& [photo, mask] : masks) {
        AnnotatedImage image{photo, mask, {}, files[images.size()].values.shape()};
        for (const auto& [number, pixels] : numbered[images.size()]) {
            for (const Silhouette& one :
                 numbers.size() > 1 ? std::vector{pixels} : pixels.parts()) {
                image.objects.push_back(outlined_by(one));
            }
        }
        images.push_back(std::move(image));
    }
    return images;
}

std::optional<DataSet> load_numbered_masks(const DataRequest& request) {
    if (!is_folder(request.path) ||
        (!request.skips_text_labels && count_with_text_labels(SetFiles(request.path).images) > 0)) {
        return std::nullopt;
    }
    const std::map<std::string, std::string> masks = find_masks(request.path, request.options.warn);
    if (masks.empty()) {
        return std::nullopt;
    }
    const std::string& first = masks.begin()->second;
    const MaskLegend legend = find_mask_legend({folder_of(first), request.path});
    if (legend.names.size() > 2) {
        fail(
            "{} names classes for the masks, which then do not tell objects apart. To learn those "
            "classes, "
            "train cfg/segmenter.cfg",
            legend.path);
    }
    const std::vector<AnnotatedImage> images = annotate_by_masks(masks);
    const FileSplits splits = split_by_folders(
        transformed(images, &AnnotatedImage::path), request.path, [](Index) { return true; },
        request.options.warn);
    const auto take = [&](const std::vector<Index>& chosen) {
        return BoxSplit{request.path, transformed(chosen, [&](Index i) { return images[i]; })};
    };
    return load_box_set({.format = "masks of objects",
                         .in_pixels = true,
                         .train = take(splits.train),
                         .valid = take(splits.valid),
                         .names = {"", {legend.names.empty() ? "object" : legend.names.back()}},
                         .numbers_suffice = true},
                        request);
}

}  // namespace

DataFormat numbered_masks_format() {
    return {"a folder of images whose masks have a number for each object", load_numbered_masks};
}

}  // namespace dusknet

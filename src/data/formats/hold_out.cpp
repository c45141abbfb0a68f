#include "data/formats/hold_out.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/random.h"
#include "base/spelling.h"
#include "data/formats/set_files.h"

namespace dusknet {

bool is_held_out(std::string_view name) {
    return Random{checksum(name)}.below(10, 0) == 0;
}

std::vector<bool> choose_tenth(const ImageList& list, const ImageCopies& copies,
                               const std::function<std::string(const std::string&)>& name_of) {
    std::vector<bool> held = transformed(list.images, [&](const LabelledImage& image) {
        return is_held_out(name_of(copies.original_of(image.path)));
    });
    if (!contains(held, false)) {
        held.flip();
    }
    return held;
}

std::vector<bool> choose_tenth_by_stem(const ImageList& list) {
    const std::vector<std::string> paths = transformed(list.images, &LabelledImage::path);
    const std::string root = common_folder(paths, indices_below(std::ssize(paths)));
    const bool share_stem = std::ranges::all_of(
        paths, [&](const std::string& path) { return stem_of(path) == stem_of(paths[0]); });
    return choose_tenth(list, ImageCopies(list, {}), [&](const std::string& path) {
        return share_stem ? relative_path(path, root) : stem_of(path);
    });
}

bool validates_whole_set(const DataRequest& request) {
    return request.options.validates_all ||
           (!request.for_training && is_named_as_validation(request.path) &&
            !is_same_file(request.spec.data_path, request.path));
}

DataSet load_or_hold_out(ImageList train, ImageList valid, const DataRequest& request) {
    if (!valid.images.empty()) {
        ImageCopies(train, valid).report(train, valid, request.options.warn);
    } else if (validates_whole_set(request)) {
        valid = std::exchange(train, {});
    } else {
        valid = {describe_held_out(train.source),
                 take_chosen(train.images, choose_tenth_by_stem(train))};
        warn_of_taking_a_tenth(request);
    }
    return load_images(train, valid, request);
}

std::string describe_held_out(const std::string& source) {
    return fmt::format("a tenth of {}, kept out of training", source);
}

void warn_of_taking_a_tenth(const DataRequest& request) {
    if (!request.for_training) {
        request.options.warn(fmt::format(
            "taking only the tenth of {} that train keeps out; if it was not trained on, add {}",
            request.path, spell_flag("all")));
    }
}

}  // namespace dusknet

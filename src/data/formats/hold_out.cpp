#include "data/formats/hold_out.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/lists.h"
#include "base/random.h"
#include "base/spelling.h"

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

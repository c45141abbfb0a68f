#include "tasks/training/worst_sheet.h"

#include "base/fail.h"
#include "base/files.h"

namespace dusknet::worst_sheet {

Canvas load_photo(const std::string& path) {
    return Canvas::with_side(photo_side, load_picture(path).view);
}

void protect_samples_from(const std::string& path, const Samples& samples) {
    if (!is_file(path)) {
        return;
    }
    for (Index i = 0; i < samples.size(); ++i) {
        if (is_same_file(path, samples.file_of(i))) {
            fail("{} is one of the data set's images; save the picture somewhere else", path);
        }
    }
}

}  // namespace dusknet::worst_sheet

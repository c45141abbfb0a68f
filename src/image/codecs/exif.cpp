
#include <libexif/exif-data.h>

#include "image/codecs/decoding.h"

namespace dusknet {
int exif_orientation(std::string_view exif) {
    if (exif.empty()) {
        return 1;
    }
    std::string prefixed(exif.starts_with(exif_prefix) ? "" : exif_prefix);
    prefixed += exif;
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
        exif_data_new_from_data(as_unsigned(prefixed), prefixed.size()), exif_data_unref);
    if (!data) {
        throw std::bad_alloc();
    }
    const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const ExifByteOrder order = exif_data_get_byte_order(data.get());
    if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
        return exif_get_short(entry->data, order);
    }
    if (entry != nullptr && entry->format == EXIF_FORMAT_LONG && entry->size >= 4) {
        return static_cast<int>(exif_get_long(entry->data, order));  // against the standard
    }
    return 1;
}

}  // namespace dusknet

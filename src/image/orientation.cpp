
#include <libexif/exif-data.h>

#include "image/decoding.h"

namespace dusknet {
namespace {

void mirror_side(Index size, const std::uint8_t*& origin, Index& stride, PixelInterval& extent) {
    origin += (size - 1) * stride;
    stride = -stride;
    extent = {static_cast<double>(size) - extent.end, static_cast<double>(size) - extent.begin};
}

}  // namespace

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

Image turn_upright(Decoded decoded) {
    const int orientation = decoded.orientation;
    const auto reduction = static_cast<double>(decoded.reduction);
    Shape full = decoded.full_shape;
    ImageView view = decoded.is_deep ? ImageView::deep(decoded.shape, decoded.pixels.get())
                                     : ImageView::interleaved(decoded.shape, decoded.pixels.get());
    if (lies_on_its_side(orientation)) {
        std::swap(full.height, full.width);
        std::swap(view.shape.height, view.shape.width);
        std::swap(view.row_stride, view.pixel_stride);
    }
    PixelInterval rows{0, static_cast<double>(full.height) / reduction};
    PixelInterval columns{0, static_cast<double>(full.width) / reduction};
    if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
        mirror_side(view.shape.width, view.origin, view.pixel_stride, columns);
    }
    if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
        mirror_side(view.shape.height, view.origin, view.row_stride, rows);
    }
    return {std::move(decoded.pixels), view, full, rows, columns};
}

}  // namespace dusknet

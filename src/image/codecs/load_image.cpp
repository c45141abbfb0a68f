#include "image/image.h"

#include <fmt/format.h>

#include <cerrno>

#include "base/fail.h"
#include "base/files.h"
#include "image/codecs/decoding.h"
#include "image/codecs/image_formats.h"
#include "image/decoding_memory.h"
#include "image/levels.h"

namespace dusknet {
namespace {

std::string read_image_file(const std::string& path) {
    if (is_file(path) && !DecodingTurn::claim(std::min(info_of(path).size, most_image_bytes))) {
        throw std::bad_alloc();
    }
    return read_file(path, most_image_bytes);
}

Image decode_file(const ImageFile& file, Index channels, const NeededShape& needed,
                  ImageUse use) try {
    const DecodingTurn turn;
    const std::string& path = file.name;
    const std::string from_disk = file.bytes ? "" : read_image_file(path);
    const std::string_view bytes = file.bytes.value_or(from_disk).substr(0, most_image_bytes);
    const ImageFormat& format = readable_format(path, bytes);
    const Decoding decoding{path, format.name, bytes, channels, needed, use, file.check_shape};
    if (format.decode != decode_tiff) {  // only a TIFF can have bands
        decoding.check_colours();
    }
    errno = 0;  // see Decoding::fail_as_damaged()
    Decoded decoded = format.decode(decoding);
    convert_channels(decoded, channels);
    return turn_upright(std::move(decoded));
} catch (const std::bad_alloc&) {
    throw OutOfMemory(fmt::format(
        "out of memory while decoding {}; free some memory, or shrink the image", file.name));
}

}  // namespace

Image load_image(const ImageFile& file, Index channels, const NeededShape& needed,
                 const LevelRanges& levels) {
    if (levels.empty()) {
        return decode_file(file, channels, needed, ImageUse::bytes);
    }
    Image image = load_unscaled(file, channels, needed);
    scale_levels(image, levels);
    return image;
}

Image load_unscaled(const ImageFile& file, Index channels, const NeededShape& needed) {
    return decode_file(file, channels, needed, ImageUse::all_bits);
}

Image load_picture(const ImageFile& file, const NeededShape& needed) {
    return to_picture(decode_file(file, 3, needed, ImageUse::picture));
}

std::vector<std::string> list_images(const std::string& folder) {
    std::vector<std::string> files = list_files(folder);
    std::erase_if(files, [](const std::string& file) { return !seems_to_be_image(file); });
    if (files.empty()) {
        fail("there are no images in {}", folder);
    }
    return files;
}

bool seems_to_be_image(const std::string& path) {
    return format_by_name(path) != nullptr ||
           format_by_content(read_file(path, longest_image_signature)) != nullptr;
}

}  // namespace dusknet

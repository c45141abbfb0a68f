#include "data/image/image.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>

#include "base/fail.h"
#include "base/files.h"
#include "data/image/decoding_memory.h"
#include "data/image/image_formats.h"
#include "data/image/orientation.h"

namespace dusknet {
namespace {

std::string read_image_file(const std::string& path) {
    std::error_code unknown;  // as for a pipe
    const auto size = static_cast<Index>(std::filesystem::file_size(path, unknown));
    if (!unknown && !DecodingTurn::claim(std::min(size, most_image_bytes))) {
        throw std::bad_alloc();
    }
    return read_file(path, most_image_bytes);
}

Decoded decode_file(const ImageFile& file, Index channels, const NeededShape& needed) {
    const std::string& path = file.name;
    const std::string from_disk = file.bytes ? "" : read_image_file(path);
    const std::string_view bytes = file.bytes.value_or(from_disk).substr(0, most_image_bytes);
    const ImageFormat& format = readable_format(path, bytes);
    errno = 0;  // see Decoding::fail_as_damaged()
    Decoded decoded = format.decode({path, format.name, bytes, channels, needed});
    convert_channels(decoded, channels);
    return decoded;
}

}  // namespace

std::vector<std::uint8_t> ImageView::interleaved_copy() const {
    std::vector<std::uint8_t> pixels(shape.size());
    std::uint8_t* to = pixels.data();
    for (Index y = 0; y < shape.height; ++y) {
        for (Index x = 0; x < shape.width; ++x) {
            for (Index c = 0; c < shape.channels; ++c) {
                *to++ = origin[y * row_stride + x * pixel_stride + c * channel_stride];
            }
        }
    }
    return pixels;
}

Image load_image(const ImageFile& file, Index channels, const NeededShape& needed) {
    if (channels < 1 || channels > 4) {
        fail("cannot give {} to a network with {} input channels; images have 1 to 4", file.name,
             channels);
    }
    const DecodingTurn turn;
    try {
        return turn_upright(decode_file(file, channels, needed));
    } catch (const std::bad_alloc&) {
        throw OutOfMemory(fmt::format(
            "out of memory while decoding {}; free some memory, or shrink the image", file.name));
    }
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

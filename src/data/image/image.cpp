#include "data/image/image.h"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <array>
#include <cstring>
#include <sstream>
#include <tuple>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr Index most_pixels = 250'000'000;
constexpr Index most_bytes = std::numeric_limits<int>::max();  // stb_image counts in ints

const stbi_uc* as_unsigned(std::string_view bytes) {
    return reinterpret_cast<const stbi_uc*>(bytes.data());
}

/// Feeds stb_image, and notices if it wants more than there is. It would take zeros instead.
struct Source {
    std::string_view unread;
    bool ran_out = false;
    const char* read_ahead = nullptr;  // its own small buffer, which the end may leave part full

    static int read(void* self, char* to, int wanted) {
        Source& source = *static_cast<Source*>(self);
        const size_t count = source.unread.copy(to, wanted);
        source.unread.remove_prefix(count);
        source.read_ahead = source.read_ahead == nullptr ? to : source.read_ahead;
        source.ran_out |= to == source.read_ahead ? count == 0 : static_cast<int>(count) < wanted;
        return static_cast<int>(count);
    }

    static void skip(void* self, int count) {
        std::string_view& unread = static_cast<Source*>(self)->unread;
        unread.remove_prefix(std::min<size_t>(count, unread.size()));
    }

    static int at_end(void* self) {
        return static_cast<Source*>(self)->unread.empty() ? 1 : 0;
    }
};

/// From 1 to 8, where 1 is upright.
int exif_orientation(std::string_view bytes) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(as_unsigned(bytes), bytes.size()), exif_data_unref);
    const ExifEntry* entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) {
        return 1;
    }
    return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

ImageView turn_upright(ImageView view, int orientation) {
    if (orientation >= 5 && orientation <= 8) {
        std::swap(view.shape.height, view.shape.width);
        std::swap(view.row_stride, view.pixel_stride);
    }
    if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
        view.origin += (view.shape.width - 1) * view.pixel_stride;
        view.pixel_stride = -view.pixel_stride;
    }
    if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
        view.origin += (view.shape.height - 1) * view.row_stride;
        view.row_stride = -view.row_stride;
    }
    return view;
}

/// Gives a binary PNM file levels from 0 to 255, because stb_image misreads any others.
std::string with_byte_levels(std::string file) {
    if (!file.starts_with("P5") && !file.starts_with("P6")) {
        return file;
    }
    std::istringstream in(file);
    in.ignore(2);
    std::array<int, 3> header{};
    for (int& number : header) {
        while ((in >> std::ws).peek() == '#') {
            in.ignore(most_bytes, '\n');
        }
        in >> number;
    }
    const auto [width, height, white] = header;
    if (!in.ignore(1) || white == 255 || white < 1 || white > 65'535) {
        return file;
    }
    std::string converted = fmt::format("P{} {} {} 255\n", file[1], width, height);
    const stbi_uc* bytes = as_unsigned(file);
    const size_t level_bytes = white > 255 ? 2 : 1;
    for (size_t at = in.tellg(); at + level_bytes <= file.size(); at += level_bytes) {
        const int level = level_bytes == 2 ? bytes[at] * 256 + bytes[at + 1] : bytes[at];
        converted += static_cast<char>((std::min(level, white) * 255 + white / 2) / white);
    }
    return converted;
}

[[noreturn]] void reject_image(const std::string& path, std::string_view bytes) {
    using namespace std::string_view_literals;
    const std::array<std::tuple<size_t, std::string_view, std::string_view>, 4> unreadable{
        {{8, "WEBP", "WebP"},
         {4, "ftyp", "HEIC or AVIF"},
         {0, "II*\0"sv, "TIFF"},
         {0, "MM\0*"sv, "TIFF"}}};
    for (const auto& [offset, signature, format] : unreadable) {
        if (bytes.substr(std::min(offset, bytes.size())).starts_with(signature)) {
            fail(
                "{} is {}, which cannot be read; convert it, as with ImageMagick's \"mogrify "
                "-format jpg\"",
                path, format);
        }
    }
    const std::string content = describe_content(bytes);
    if (content == "a PNG image" || content == "a JPEG image") {
        fail("{} is {} that is cut off, damaged or of an unsupported kind", path, content);
    }
    fail("{} seems to be {}, not a whole JPEG, PNG, BMP, GIF, TGA or PNM image", path, content);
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

Image load_image(const std::string& path, Index channels) {
    if (channels > 4) {
        fail("cannot give {} to a network with {} input channels; images have 1 to 4", path,
             channels);
    }
    const std::string bytes = with_byte_levels(read_file(path, most_bytes));
    int width = 0;
    int height = 0;
    int stored_channels = 0;
    if (stbi_info_from_memory(as_unsigned(bytes), static_cast<int>(bytes.size()), &width, &height,
                              &stored_channels) == 0) {
        reject_image(path, bytes);
    }
    if (std::abs(Index{width} * height) > most_pixels) {
        fail("{} is {}x{} pixels, which is over the limit of 250 megapixels", path, width, height);
    }
    Source source{bytes};
    const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
    Image image{{stbi_load_from_callbacks(&callbacks, &source, &width, &height, &stored_channels,
                                          static_cast<int>(channels)),
                 stbi_image_free},
                {}};
    if (!image.pixels || source.ran_out || width == 0 || height == 0) {
        reject_image(path, bytes);
    }
    image.view = turn_upright(ImageView::interleaved({channels, height, width}, image.pixels.get()),
                              exif_orientation(bytes));
    return image;
}

void save_image(const ImageView& image, const std::string& path) {
    constexpr int jpeg_quality = 90;
    constexpr Index longest_jpeg_side = 65'535;
    const Shape& shape = image.shape;
    const bool jpeg = is_named_as_jpeg(path);
    if (shape.size() == 0 || shape.channels > 4 || shape.pixels() > most_pixels ||
        (jpeg && std::max(shape.height, shape.width) > longest_jpeg_side)) {
        fail("cannot save {}: the format has no room for an image of {}", path, shape.text());
    }
    const auto append = [](void* bytes, void* more, int count) {
        static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), count);
    };
    const auto encode = jpeg ? stbi_write_jpg_to_func : stbi_write_png_to_func;
    const int quality_or_row_stride = jpeg ? jpeg_quality : 0;
    std::string bytes;
    if (encode(append, &bytes, static_cast<int>(shape.width), static_cast<int>(shape.height),
               static_cast<int>(shape.channels), image.interleaved_copy().data(),
               quality_or_row_stride) == 0) {
        fail("cannot save {}: out of memory", path);
    }
    write_file(path, bytes);
}

bool is_named_as_jpeg(const std::string& path) {
    const std::string extension = lower_case(extension_of(path));
    return extension == ".jpg" || extension == ".jpeg";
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
    // Formats that cannot be read are listed too, so that they are reported and not passed over.
    constexpr std::array extensions{".jpg",  ".jpeg", ".png",  ".bmp",  ".gif",
                                    ".tga",  ".ppm",  ".pgm",  ".pnm",  ".tif",
                                    ".tiff", ".webp", ".heic", ".heif", ".avif"};
    const std::string extension = lower_case(extension_of(path));
    return std::find(extensions.begin(), extensions.end(), extension) != extensions.end() ||
           describe_content(read_file(path, 16)).ends_with(" image");
}

}  // namespace dusknet

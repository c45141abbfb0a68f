#include "support/image_files.h"

#include <tiffio.h>
#include <webp/encode.h>

#include <array>
#include <cmath>
#include <cstdio>  // jpeglib.h needs FILE
#include <fstream>

#include <jpeglib.h>

#include "base/checksum.h"
#include "base/files.h"

namespace dusknet {
namespace {

/// Without waiting for the disk as Scratch::write() does, since tests write thousands.
std::string write_unsynced(const std::string& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

/// The samples of a strip or tile, with zeros beyond the image.
std::string tiff_block(const TestImage& image, const Shape& block, const Pixel& corner, int bits) {
    std::string bytes;
    for (Index y = corner.y; y < corner.y + block.height; ++y) {
        for (Index i = 0; i < block.width * block.channels; ++i) {
            const Index x = corner.x + i / block.channels;
            const Index at = offset_of(image.shape, {0, y, x}) + corner.sample + i % block.channels;
            const bool inside = y < image.shape.height && x < image.shape.width;
            const std::uint8_t level = inside ? image.pixels[at] : 0;
            if (bits == 32) {
                bytes += bytes_of_values(Floats{static_cast<float>(level) / 255});
            } else if (bits == 1) {
                bytes.append(i % 8 == 0 ? 1 : 0, '\0');
                bytes.back() = static_cast<char>(bytes.back() | (level & 128) >> i % 8);
            } else {
                bytes.append(bits / 8, static_cast<char>(level));
            }
        }
    }
    return bytes;
}

void set_tiff_tags(TIFF* tiff, const Shape& shape, const TiffOptions& options) {
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<int>(shape.width));
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<int>(shape.height));
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(shape.channels));
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, options.bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                 options.bits == 32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 shape.channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                 options.planes ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    if (shape.channels % 2 == 0) {
        const std::uint16_t alpha =
            options.premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
    }
    for (const auto& [tag, value] : options.tags) {
        TIFFSetField(tiff, tag, value);
    }
}

}  // namespace

TestImage noise_image(const Shape& shape) {
    TestImage image{shape, {}};
    for (const float value : random_floats(shape.size(), 1)) {
        image.pixels.push_back(static_cast<std::uint8_t>(127.5F * (value + 1)));
    }
    return image;
}

TestImage wavy_image(const Shape& shape, float noise) {
    TestImage image{shape, {}};
    const Floats grain = random_floats(shape.size(), 1);
    for (Index i = 0; i < shape.size(); ++i) {
        const Pixel pixel = pixel_at(shape, i / shape.channels);
        const double waves = std::sin(static_cast<double>(pixel.x) / 9) +
                             std::sin(static_cast<double>(pixel.y) / 11);
        const auto tint = static_cast<double>(10 * (i % shape.channels));
        image.pixels.push_back(static_cast<std::uint8_t>(
            std::clamp(115 + tint + 35 * waves + noise * grain[i], 0.0, 255.0)));
    }
    return image;
}

TestImage decoded_bytes(const std::string& bytes, Index channels) {
    const Scratch scratch;
    const Image image = load_image(write_unsynced(scratch.path("image"), bytes), channels);
    return {image.view.shape, image.view.interleaved_copy()};
}

std::string decoding_error(const std::string& bytes, const std::string& name) {
    const Scratch scratch;
    return error_of([&] { load_image(write_unsynced(scratch.path(name), bytes), 3); });
}

std::string jpeg_bytes(const TestImage& image, const JpegOptions& options) {
    jpeg_compress_struct jpeg{};
    jpeg_error_mgr errors{};
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    unsigned char* buffer = nullptr;
    unsigned long size = 0;
    jpeg_mem_dest(&jpeg, &buffer, &size);
    const auto [channels, height, width] = image.shape;
    jpeg.image_width = width;
    jpeg.image_height = height;
    jpeg.input_components = static_cast<int>(channels);
    jpeg.in_color_space = std::array{JCS_GRAYSCALE, JCS_UNKNOWN, JCS_RGB, JCS_CMYK}[channels - 1];
    jpeg_set_defaults(&jpeg);
    if (options.ycck) {
        jpeg_set_colorspace(&jpeg, JCS_YCCK);
    }
    jpeg_set_quality(&jpeg, 95, TRUE);
    jpeg.arith_code = options.arithmetic ? TRUE : FALSE;
    jpeg.restart_interval = options.restart_interval;
    const std::array<jpeg_scan_info, 3> scans{
        {{1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}}};
    if (options.progressive) {
        jpeg_simple_progression(&jpeg);
    } else if (options.scan_per_channel) {
        jpeg.scan_info = scans.data();
        jpeg.num_scans = scans.size();
    }
    jpeg_start_compress(&jpeg, TRUE);
    for (Index y = 0; y < height; ++y) {
        auto* row = const_cast<JSAMPROW>(&image.pixels[y * width * channels]);
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::string bytes(reinterpret_cast<const char*>(buffer), size);
    std::free(buffer);
    return bytes;
}

std::string png_bytes(const TestImage& image) {
    const Scratch scratch;
    save_image(image.view(), scratch.path("a.png"));
    return read_file(scratch.path("a.png"));
}

std::string webp_bytes(const TestImage& image) {
    const auto width = static_cast<int>(image.shape.width);
    const auto height = static_cast<int>(image.shape.height);
    std::uint8_t* buffer = nullptr;
    const size_t size =
        WebPEncodeLosslessRGBA(image.pixels.data(), width, height, 4 * width, &buffer);
    std::string bytes(reinterpret_cast<const char*>(buffer), size);
    WebPFree(buffer);
    return bytes;
}

std::string tiff_bytes(const TestImage& image, const TiffOptions& options) {
    const Scratch scratch;
    const Shape& shape = image.shape;
    TIFF* tiff = TIFFOpen(scratch.path("a").c_str(), "wl");
    set_tiff_tags(tiff, shape, options);
    constexpr int side = 16;
    if (options.tiles) {
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, side);
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, side);
    } else {
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, side);
    }
    const auto write = options.tiles ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
    Shape block{options.planes ? 1 : shape.channels, side, options.tiles ? side : shape.width};
    std::uint32_t number = 0;
    for (Index channel = 0; channel < shape.channels; channel += block.channels) {
        for (Index y = 0; y < shape.height; y += side) {
            block.height = options.tiles ? side : std::min<Index>(side, shape.height - y);
            for (Index x = 0; x < shape.width; x += block.width) {
                std::string bytes = tiff_block(image, block, {channel, y, x}, options.bits);
                write(tiff, number++, bytes.data(), std::ssize(bytes));
            }
        }
    }
    TIFFClose(tiff);
    return read_file(scratch.path("a"));
}

std::string with_orientation(std::string file, const Shape& shape, int orientation) {
    using namespace std::string_literals;
    const std::string exif = "MM\0\x2a\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1"s +
                             big_endian_bytes(orientation, 2) + std::string(6, '\0');
    if (file.starts_with("RIFF")) {
        constexpr char has_exif_and_alpha = 0x18;
        return extended_webp(has_exif_and_alpha, shape, file.substr(12) + webp_chunk("EXIF", exif));
    }
    if (file.starts_with("\x89PNG")) {
        return file.insert(file.size() - 12, png_chunk("eXIf", exif));  // before IEND
    }
    return file.insert(2, "\xff\xe1" + big_endian_bytes(exif.size() + 8, 2) + "Exif\0\0"s + exif);
}

std::string little_endian_bytes(size_t number, size_t count) {
    std::string bytes;
    for (size_t i = 0; i < count; ++i) {
        bytes += static_cast<char>(number >> (8 * i));
    }
    return bytes;
}

std::string big_endian_bytes(size_t number, size_t count) {
    const std::string bytes = little_endian_bytes(number, count);
    return {bytes.rbegin(), bytes.rend()};
}

std::string png_chunk(const std::string& type, const std::string& contents) {
    return big_endian_bytes(contents.size(), 4) + type + contents +
           big_endian_bytes(checksum(type + contents), 4);
}

std::string webp_chunk(const std::string& type, const std::string& contents) {
    return type + little_endian_bytes(contents.size(), 4) + contents +
           std::string(contents.size() % 2, '\0');
}

std::string extended_webp(char flags, const Shape& canvas, const std::string& chunks) {
    const std::string header = little_endian_bytes(flags, 4) +
                               little_endian_bytes(canvas.width - 1, 3) +
                               little_endian_bytes(canvas.height - 1, 3);
    return webp_chunk("RIFF", "WEBP" + webp_chunk("VP8X", header) + chunks);
}

}  // namespace dusknet

#include "support/deep_files.h"

#include <fmt/format.h>
#include <tiffio.h>
#include <zlib.h>

#include <cmath>

#include "base/files.h"

namespace dusknet {
namespace {

std::string big_endian_row(const DeepImage& image, Index y) {
    std::string bytes;
    for (Index x = 0; x < image.shape.width; ++x) {
        bytes += big_endian_bytes(std::lround(image.levels[y * image.shape.width + x]), 2);
    }
    return bytes;
}

std::string page_samples(const StackPage& page) {
    const Floats& levels = page.image.levels;
    if (page.sample_format == SAMPLEFORMAT_IEEEFP) {
        return page.bits == 32 ? bytes_of_values(levels)
                               : bytes_of_values(Doubles(levels.begin(), levels.end()));
    }
    std::string bytes;
    for (const float level : levels) {
        bytes += little_endian_bytes(std::lround(level), page.bits / 8);
    }
    return bytes;
}

}  // namespace

DeepImage thermal_image(float background, float warmth, Index seed) {
    DeepImage image{{1, 16, 16}, random_floats(256, seed)};
    for (Index i = 0; i < 256; ++i) {
        const bool is_warm =
            i / 16 >= 6 && i / 16 < 12 && i % 16 >= seed % 10 && i % 16 < seed % 10 + 6;
        image.levels[i] = std::round(background + 2 * image.levels[i] + (is_warm ? warmth : 0));
    }
    return image;
}

std::string deep_png_bytes(const DeepImage& image) {
    std::string rows;
    for (Index y = 0; y < image.shape.height; ++y) {
        rows += '\0' + big_endian_row(image, y);  // with no filter
    }
    uLongf size = compressBound(rows.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(rows.data()), rows.size());
    const std::string header = big_endian_bytes(image.shape.width, 4) +
                               big_endian_bytes(image.shape.height, 4) + little_endian_bytes(16, 5);
    return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) +
           png_chunk("IDAT", packed.substr(0, size)) + png_chunk("IEND", "");
}

std::string deep_pnm_bytes(const DeepImage& image) {
    std::string bytes = fmt::format("P5 {} {} 65535\n", image.shape.width, image.shape.height);
    for (Index y = 0; y < image.shape.height; ++y) {
        bytes += big_endian_row(image, y);
    }
    return bytes;
}

std::string stack_bytes(const std::vector<StackPage>& pages) {
    const Scratch scratch;
    TIFF* tiff = TIFFOpen(scratch.path("a").c_str(), "wl");
    for (const StackPage& page : pages) {
        const auto [samples, height, width] = page.image.shape;
        for (const auto& [tag, value] : std::initializer_list<std::pair<std::uint32_t, Index>>{
                 {TIFFTAG_IMAGEWIDTH, width},
                 {TIFFTAG_IMAGELENGTH, height},
                 {TIFFTAG_SAMPLESPERPIXEL, samples},
                 {TIFFTAG_BITSPERSAMPLE, page.bits},
                 {TIFFTAG_SAMPLEFORMAT, page.sample_format},
                 {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                 {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                 {TIFFTAG_SUBFILETYPE, page.flags}}) {
            TIFFSetField(tiff, tag, static_cast<int>(value));
        }
        TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, page.description.c_str());
        if (page.has_alpha) {
            const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
            TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
        }
        std::string bytes = page_samples(page);
        TIFFWriteEncodedStrip(tiff, 0, bytes.data(), std::ssize(bytes));
        TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
    return read_file(scratch.path("a"));
}

}  // namespace dusknet

#include <cstdio>  // which jpeglib.h needs before it

#include <jpeglib.h>

#include <csetjmp>

#include "image/codecs/decoding.h"

namespace dusknet {
namespace {

struct JpegWriter {
    jpeg_compress_struct jpeg{};
    jpeg_error_mgr errors{};
    std::jmp_buf escape{};
    unsigned char* bytes = nullptr;
    unsigned long size = 0;

    JpegWriter() {
        jpeg.err = jpeg_std_error(&errors);
        jpeg.client_data = this;
        errors.error_exit = [](j_common_ptr failed) {
            std::longjmp(static_cast<JpegWriter*>(failed->client_data)->escape, 1);
        };
    }

    JpegWriter(const JpegWriter&) = delete;
    JpegWriter& operator=(const JpegWriter&) = delete;

    ~JpegWriter() {
        jpeg_destroy_compress(&jpeg);
        std::free(bytes);
    }

    /// With a sound image, only memory can fail.
    void write(const ImageView& image) {
        constexpr int quality = 90;
        if (setjmp(escape) != 0) {
            bytes = nullptr;  // libjpeg may have freed it for a larger one
            throw std::bad_alloc();
        }
        jpeg_create_compress(&jpeg);
        jpeg_mem_dest(&jpeg, &bytes, &size);
        jpeg.image_height = image.shape.height;
        jpeg.image_width = image.shape.width;
        jpeg.input_components = static_cast<int>(image.shape.channels);
        jpeg.in_color_space = image.shape.channels == 1
                                  ? JCS_GRAYSCALE
                                  : (image.shape.channels == 3 ? JCS_RGB : JCS_EXT_RGBA);
        jpeg_set_defaults(&jpeg);
        jpeg_set_quality(&jpeg, quality, TRUE);
        jpeg_start_compress(&jpeg, TRUE);
        for (Index y = 0; y < image.shape.height; ++y) {
            auto* row = const_cast<JSAMPLE*>(image.place_of(y, 0, 0));
            jpeg_write_scanlines(&jpeg, &row, 1);
        }
        jpeg_finish_compress(&jpeg);
    }
};

}  // namespace

std::string encode_jpeg(ImageView image) {
    image.shape.channels = image.shape.channels == 2 ? 1 : image.shape.channels;  // without alpha
    std::vector<std::uint8_t> packed;
    if (!image.has_packed_rows()) {
        packed = image.interleaved_copy();
        image = ImageView::interleaved(image.shape, packed.data());
    }
    JpegWriter writer;
    writer.write(image);
    return {reinterpret_cast<const char*>(writer.bytes), writer.size};
}

}  // namespace dusknet

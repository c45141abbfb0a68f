// WebP, through libwebp. A still image is an animation of one frame that fills the canvas.

#include <webp/decode.h>
#include <webp/demux.h>

#include "image/codecs/decoding.h"

namespace dusknet {
namespace {

int webp_orientation(const WebPDemuxer* container) {
    WebPChunkIterator found{};
    if (WebPDemuxGetChunk(container, "EXIF", 1, &found) == 0) {
        return 1;
    }
    const std::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
    WebPDemuxReleaseChunkIterator(&found);
    return exif_orientation(exif);
}

/// Around a frame that is smaller than the canvas, that stays transparent black.
void draw_first_frame(const Decoding& file, const WebPDemuxer* container, const Decoded& canvas) {
    WebPIterator frame{};
    WebPDecoderConfig config{};
    if (WebPInitDecoderConfig(&config) == 0 || WebPDemuxGetFrame(container, 1, &frame) == 0) {
        file.fail_as_damaged("it has no frame");
    }
    // The demuxer has checked that the frame lies within the canvas.
    const Index channels = canvas.shape.channels;
    std::uint8_t* corner = canvas.row(frame.y_offset) + frame.x_offset * channels;
    config.output.colorspace = channels == 3 ? MODE_RGB : MODE_RGBA;
    config.output.is_external_memory = 1;
    config.output.u.RGBA.rgba = corner;
    config.output.u.RGBA.stride = static_cast<int>(canvas.shape.width * channels);
    config.output.u.RGBA.size = canvas.row(canvas.shape.height) - corner;
    const VP8StatusCode status = WebPDecode(frame.fragment.bytes, frame.fragment.size, &config);
    WebPDemuxReleaseIterator(&frame);
    if (status == VP8_STATUS_OUT_OF_MEMORY) {
        throw std::bad_alloc();
    }
    if (status != VP8_STATUS_OK) {
        file.fail_as_damaged("its pixels cannot be decoded");
    }
}

}  // namespace

Decoded decode_webp(const Decoding& file) {
    const WebPData data{as_unsigned(file.bytes), file.bytes.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> container(WebPDemux(&data),
                                                                         WebPDemuxDelete);
    if (!container) {
        file.fail_as_damaged("its chunks are not whole");
    }
    const Shape shape{file.channels % 2 == 0 ? 4 : 3,
                      WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_HEIGHT),
                      WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_WIDTH)};
    file.check_size(shape);
    file.claim_memory(shape.pixels() * (shape.channels + 4));  // lossless coding keeps an ARGB copy
    Decoded decoded = blank_image(shape);
    draw_first_frame(file, container.get(), decoded);
    decoded.orientation = webp_orientation(container.get());
    return decoded;
}

}  // namespace dusknet

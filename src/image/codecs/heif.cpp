// HEIC and AVIF, through libheif. It brings in several video codecs, so it is not linked, but
// loaded when the first such image is met.

#include <libheif/heif.h>

#include "base/fail.h"
#include "base/system/shared_library.h"
#include "image/codecs/decoding.h"
#include "image/hdr.h"

namespace dusknet {
namespace {

/// The functions that we call. They are null if the library is missing.
struct Libheif {
    SharedLibrary library{Extra::heif};

#define DUSKNET_HEIF(name) \
    decltype(&heif_##name) name = library.function<decltype(heif_##name)>("heif_" #name)
    DUSKNET_HEIF(init);  // the newest of these, from version 1.13
    DUSKNET_HEIF(context_alloc);
    DUSKNET_HEIF(context_free);
    DUSKNET_HEIF(context_read_from_memory_without_copy);
    DUSKNET_HEIF(context_get_primary_image_handle);
    DUSKNET_HEIF(image_handle_release);
    DUSKNET_HEIF(image_handle_get_height);
    DUSKNET_HEIF(image_handle_get_width);
    DUSKNET_HEIF(image_handle_has_alpha_channel);
    DUSKNET_HEIF(image_handle_is_premultiplied_alpha);
    DUSKNET_HEIF(image_handle_get_luma_bits_per_pixel);
    DUSKNET_HEIF(image_handle_get_nclx_color_profile);
    DUSKNET_HEIF(nclx_color_profile_free);
    DUSKNET_HEIF(decode_image);
    DUSKNET_HEIF(image_release);
    DUSKNET_HEIF(image_get_height);
    DUSKNET_HEIF(image_get_width);
    DUSKNET_HEIF(image_get_bits_per_pixel_range);
    DUSKNET_HEIF(image_get_plane_readonly);
#undef DUSKNET_HEIF

    Libheif() {
        if (init != nullptr) {
            init(nullptr);  // loads the codecs that are plugins
        }
    }
};

const Libheif& libheif_for(const Decoding& file) {
    static const Libheif heif;
    if (heif.init == nullptr) {
        fail("{} is {}, which needs libheif 1.13 or later. {}", file.path, file.format,
             how_to_install(Extra::heif));
    }
    return heif;
}

class HeifReader {
public:
    explicit HeifReader(const Decoding& file) : file_(file), heif_(libheif_for(file)) {
        require(heif_.context_read_from_memory_without_copy(context_.get(), file.bytes.data(),
                                                            file.bytes.size(), nullptr));
        heif_image_handle* handle = nullptr;
        require(heif_.context_get_primary_image_handle(context_.get(), &handle));
        handle_.reset(handle);
    }

    /// libheif crops, turns and mirrors the image as the file says. Any EXIF orientation only
    /// repeats that.
    Decoded decode() const {
        const heif_image_handle* handle = handle_.get();
        const bool has_alpha = heif_.image_handle_has_alpha_channel(handle) != 0;
        const bool is_wide = heif_.image_handle_get_luma_bits_per_pixel(handle) > 8;
        const Shape stated{has_alpha ? 4 : 3, heif_.image_handle_get_height(handle),
                           heif_.image_handle_get_width(handle)};
        file_.check_size(stated);
        file_.claim_memory(stated.size() * (is_wide ? 7 : 4));  // as YCbCr, as RGB twice, and ours

        const heif_chroma narrow =
            has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
        const heif_chroma wide =
            has_alpha ? heif_chroma_interleaved_RRGGBBAA_BE : heif_chroma_interleaved_RRGGBB_BE;
        heif_image* made = nullptr;
        require(heif_.decode_image(handle, &made, heif_colorspace_RGB, is_wide ? wide : narrow,
                                   nullptr));
        const Owned<const heif_image> image(made, heif_.image_release);
        Decoded decoded = copy_pixels(made, stated.channels, is_wide);
        if (has_alpha && heif_.image_handle_is_premultiplied_alpha(handle) != 0) {
            divide_by_alpha(decoded);
        }
        return decoded;
    }

private:
    template <class Object>
    using Owned = std::unique_ptr<Object, void (*)(Object*)>;

    void require(const heif_error& error) const {
        if (error.subcode == heif_suberror_Unsupported_codec ||
            error.code == heif_error_Plugin_loading_error) {
            fail(
                "{} is {}, for which libheif has no decoder. Install one with sudo apt install "
                "libheif-plugin-libde265 libheif-plugin-dav1d",
                file_.path, file_.format);
        }
        if (error.code != heif_error_Ok) {
            file_.fail_as_damaged(error.message);
        }
    }

    std::optional<ToneMap> tone_map(int bits) const {
        heif_color_profile_nclx* profile = nullptr;
        if (heif_.image_handle_get_nclx_color_profile(handle_.get(), &profile).code !=
            heif_error_Ok) {
            return std::nullopt;
        }
        const ColourCoding coding{profile->color_primaries, profile->transfer_characteristics};
        heif_.nclx_color_profile_free(profile);
        constexpr double photo_gamma = 2.2;
        return coding.needs_mapping() ? std::optional(ToneMap(coding, bits, photo_gamma))
                                      : std::nullopt;
    }

    /// Levels that are wide take two bytes each, the high one first.
    Decoded copy_pixels(const heif_image* image, Index channels, bool is_wide) const {
        constexpr heif_channel plane = heif_channel_interleaved;
        const Shape shape{channels, heif_.image_get_height(image, plane),
                          heif_.image_get_width(image, plane)};
        file_.check_size(shape);
        const int bits =
            is_wide ? std::clamp(heif_.image_get_bits_per_pixel_range(image, plane), 8, 16) : 8;
        const unsigned white = (1U << bits) - 1;
        const std::optional<ToneMap> tones = tone_map(bits);
        int stride = 0;
        const std::uint8_t* rows = heif_.image_get_plane_readonly(image, plane, &stride);
        Decoded decoded = blank_image(shape);
        const Index length = shape.width * channels;
        for (Index y = 0; y < shape.height; ++y) {
            const std::uint8_t* from = rows + y * stride;
            std::uint8_t* to = decoded.row(y);
            const auto level = [&](Index i) -> unsigned {
                return is_wide ? from[2 * i] * 256 + from[2 * i + 1] : from[i];
            };
            for (Index i = 0; i < length; ++i) {
                to[i] = is_wide ? (std::min(level(i), white) * 255 + white / 2) / white : from[i];
            }
            for (Index i = 0; tones && i < length; i += channels) {
                tones->map({level(i), level(i + 1), level(i + 2)}, to + i);
            }
        }
        return decoded;
    }

    const Decoding& file_;
    const Libheif& heif_;
    Owned<heif_context> context_{heif_.context_alloc(), heif_.context_free};
    Owned<const heif_image_handle> handle_{nullptr, heif_.image_handle_release};
};

}  // namespace

Decoded decode_heif(const Decoding& file) {
    return HeifReader(file).decode();
}

}  // namespace dusknet

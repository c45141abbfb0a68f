// The first page of a TIFF, through libtiff. Grey and RGB samples are read as they are, because
// libtiff's own conversion multiplies them by alpha and refuses floats. It converts the rest:
// palettes, faxes, YCbCr, CMYK and Lab.

#include <fmt/format.h>
#include <tiffio.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "data/image/decoding.h"
#include "data/image/image_formats.h"

namespace dusknet {
namespace {

/// A file in memory as libtiff reads it, and what went wrong with that.
struct TiffSource {
    std::string_view bytes;
    toff_t position = 0;

    // After either of these, libtiff would go on without a tag, even a palette.
    bool ran_out = false;
    bool lacked_memory = false;

    std::array<char, 256> problem{};

    static tmsize_t read(thandle_t self, void* to, tmsize_t wanted) {
        TiffSource& source = *static_cast<TiffSource*>(self);
        const size_t from = std::min<toff_t>(source.position, source.bytes.size());
        const auto count =
            static_cast<tmsize_t>(source.bytes.copy(static_cast<char*>(to), wanted, from));
        source.position += count;
        source.ran_out |= count < wanted;
        return count;
    }

    static toff_t seek(thandle_t self, toff_t offset, int whence) {
        TiffSource& source = *static_cast<TiffSource*>(self);
        const toff_t base = whence == SEEK_END ? source.bytes.size() : source.position;
        source.position = whence == SEEK_SET ? offset : base + offset;
        return source.position;
    }

    static toff_t size(thandle_t self) {
        return static_cast<TiffSource*>(self)->bytes.size();
    }

    /// Returns 1, which keeps libtiff from printing. The fax and JPEG codecs only warn of a
    /// "premature" end, and make up the rest.
    template <bool is_error>
    static int note(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                    va_list arguments) {
        TiffSource& source = *static_cast<TiffSource*>(self);
        source.lacked_memory |= errno == ENOMEM;
        decltype(problem) message{};
        std::vsnprintf(message.data(), message.size(), format, arguments);
        const bool matters = is_error || std::strstr(message.data(), "remature") != nullptr;
        if (matters && source.problem[0] == 0) {
            source.problem = message;
        }
        return 1;
    }
};

class TiffReader {
public:
    explicit TiffReader(const Decoding& file) : file_(file), source_{file.bytes} {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
            TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
        if (!options) {
            throw std::bad_alloc();
        }
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffSource::note<true>, &source_);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), TiffSource::note<false>, &source_);
        const auto write = [](thandle_t, void*, tmsize_t) {
            return tmsize_t{0};
        };
        const auto close = [](thandle_t) {
            return 0;
        };
        tiff_.reset(TIFFClientOpenExt("TIFF", "rm", &source_, TiffSource::read, write,
                                      TiffSource::seek, close, TiffSource::size, nullptr, nullptr,
                                      options.get()));
        if (tiff_) {
            source_.problem = {};  // of a tag that libtiff can do without
        }
        require(tiff_ != nullptr);
    }

    Decoded decode() {
        read_layout();
        const bool is_plain = (is_grey() || photometric_ == PHOTOMETRIC_RGB) && bits_ >= 8 &&
                              tag<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_OJPEG;
        Decoded decoded = is_plain ? read_samples() : read_converted();
        decoded.orientation = tag<std::uint16_t>(TIFFTAG_ORIENTATION);
        return decoded;
    }

private:
    void require(bool succeeded) const {
        if (source_.lacked_memory) {
            throw std::bad_alloc();
        }
        if (source_.ran_out) {
            file_.fail_as_damaged(ends_early);
        }
        if (source_.problem[0] != 0) {
            file_.fail_as_damaged(source_.problem.data());
        }
        if (!succeeded) {
            file_.fail_as_damaged("its pixels cannot be decoded");
        }
    }

    /// Its default if the file lacks it, or else zero.
    template <class Value>
    Value tag(std::uint32_t name) const {
        Value value{};
        TIFFGetFieldDefaulted(tiff_.get(), name, &value);
        return value;
    }

    bool is_grey() const {
        return photometric_ == PHOTOMETRIC_MINISBLACK || photometric_ == PHOTOMETRIC_MINISWHITE;
    }

    /// A RAW file's first page is the sensor's mosaic, or a preview with the mosaic below it.
    bool is_camera_raw() const {
        std::uint16_t pages_below = 0;
        const toff_t* offsets = nullptr;
        TIFFGetField(tiff_.get(), TIFFTAG_SUBIFD, &pages_below, &offsets);
        const bool is_preview =
            (tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
        return (is_preview && pages_below > 0) || photometric_ == PHOTOMETRIC_CFA ||
               tag<const std::uint8_t*>(TIFFTAG_DNGVERSION) != nullptr;
    }

    void read_layout() {
        size_ = {0, tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                 tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
        samples_ = tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
        bits_ = tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
        if (TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &photometric_) == 0) {
            photometric_ = samples_ >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
        }
        if (is_camera_raw()) {
            fail_as_unreadable(file_.path, camera_raw);
        }
        file_.check_size(size_);
        check_support();
        if (TIFFIsTiled(tiff_.get()) != 0) {
            block_ = {0, tag<std::uint32_t>(TIFFTAG_TILELENGTH),
                      tag<std::uint32_t>(TIFFTAG_TILEWIDTH)};
        } else {
            const Index rows = tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
            block_ = {0, std::min(rows, size_.height), size_.width};
        }
        constexpr Index largest_usual_tile = Index{4096} * 4096;
        if (block_.height < 1 || block_.width < 1 ||
            block_.height > std::max(2 * size_.pixels(), largest_usual_tile) / block_.width) {
            file_.fail_as_damaged("its tiles do not suit its size");
        }
    }

    void check_support() const {
        const auto compression = tag<std::uint16_t>(TIFFTAG_COMPRESSION);
        if (TIFFIsCODECConfigured(compression) == 0) {
            file_.fail_as_unsupported(fmt::format("compression scheme {}", compression));
        }
        constexpr Index most_samples = 8;  // CMYK and a few masks
        if (samples_ > (is_grey() ? 2 : most_samples)) {
            file_.fail_as_unsupported(fmt::format("{} bands", samples_));
        }
        const auto kind = tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
        if (kind == SAMPLEFORMAT_IEEEFP) {
            if (bits_ != 32) {
                file_.fail_as_unsupported(fmt::format("{}-bit floats", bits_));
            }
        } else if (kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_VOID) {
            file_.fail_as_unsupported("signed samples");
        } else if (bits_ > 16 || !std::has_single_bit(static_cast<unsigned>(bits_))) {
            file_.fail_as_unsupported(fmt::format("{}-bit integers", bits_));
        }
    }

    void claim_memory(Index channels) const {
        const Index copy = channels == file_.channels ? 0 : file_.channels;
        file_.claim_memory(size_.pixels() * (channels + copy) +
                           divide_up(block_.pixels() * samples_ * bits_, 8));
    }

    /// What the first sample after the colours holds.
    std::uint16_t extra_sample() const {
        std::uint16_t count = 0;
        const std::uint16_t* kinds = nullptr;
        TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
        return count > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    }

    Decoded read_samples() {
        const Index colours = is_grey() ? 1 : 3;
        require(samples_ >= colours);
        const Index channels = std::min(samples_, colours + 1);
        claim_memory(channels);
        Decoded decoded = blank_image({channels, size_.height, size_.width});

        // A block holds all of its pixels' samples, or only those of one plane.
        const bool has_planes = tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
        block_.channels = has_planes ? 1 : samples_;
        std::vector<std::uint8_t> block(block_.size() * bits_ / 8);
        for (Index plane = 0; plane < (has_planes ? channels : 1); ++plane) {
            for (Index top = 0; top < size_.height; top += block_.height) {
                for (Index left = 0; left < size_.width; left += block_.width) {
                    read_block(plane, top, left, block);
                    place_block(plane, top, left, block, decoded);
                }
            }
        }
        if (channels > colours && extra_sample() == EXTRASAMPLE_ASSOCALPHA) {
            divide_by_alpha(decoded);
        }
        for (Index i = 0; photometric_ == PHOTOMETRIC_MINISWHITE && i < size_.pixels(); ++i) {
            decoded.row(0)[i * channels] ^= 255;
        }
        return decoded;
    }

    void read_block(Index plane, Index top, Index left, std::vector<std::uint8_t>& block) {
        TIFF* tiff = tiff_.get();
        const tmsize_t bytes =
            TIFFIsTiled(tiff) != 0
                ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                      block.data(), std::ssize(block))
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.data(),
                                       std::ssize(block));
        const Index rows = std::min(block_.height, size_.height - top);
        require(bytes >= rows * block_.width * block_.channels * bits_ / 8);
    }

    void place_block(Index plane, Index top, Index left, const std::vector<std::uint8_t>& block,
                     const Decoded& decoded) const {
        const Index rows = std::min(block_.height, size_.height - top);
        const Index columns = std::min(block_.width, size_.width - left);
        const Index channels = decoded.shape.channels;
        const Index sample_bytes = bits_ / 8;
        const Index step = block_.channels * sample_bytes;
        for (Index y = 0; y < rows; ++y) {
            for (Index c = 0; c < std::min(block_.channels, channels); ++c) {
                const std::uint8_t* from = &block[y * block_.width * step + c * sample_bytes];
                std::uint8_t* to = decoded.row(top + y) + left * channels + plane + c;
                for (Index x = 0; x < columns; ++x) {
                    to[x * channels] = sample_bytes == 1 ? from[x * step] : narrow(from + x * step);
                }
            }
        }
    }

    /// A 16-bit integer or a float, as a byte.
    std::uint8_t narrow(const std::uint8_t* sample) const {
        if (bits_ == 16) {
            std::uint16_t level = 0;
            std::memcpy(&level, sample, sizeof level);
            return level >> 8;  // as in a PNG
        }
        float level = 0;
        std::memcpy(&level, sample, sizeof level);
        // Filters overshoot a little. Anything more is on a scale that the file does not state.
        if (std::isnan(level) || level < -0.5F || level > 1.5F) {
            file_.fail_as_unsupported(fmt::format("floats outside 0 to 1, such as {}", level));
        }
        return static_cast<std::uint8_t>(std::lrint(std::clamp(level, 0.0F, 1.0F) * 255));
    }

    static void divide_by_alpha(const Decoded& decoded) {
        const Index colours = decoded.shape.channels - 1;
        std::uint8_t* pixel = decoded.row(0);
        for (Index i = 0; i < decoded.shape.pixels(); ++i, pixel += colours + 1) {
            const int alpha = pixel[colours];
            for (Index c = 0; c < colours && alpha > 0; ++c) {
                pixel[c] = std::min((pixel[c] * 255 + alpha / 2) / alpha, 255);
            }
        }
    }

    Decoded read_converted() {
        std::array<char, 1024> refusal{};
        if (TIFFRGBAImageOK(tiff_.get(), refusal.data()) == 0) {
            file_.fail_as_unsupported(fmt::format("colour space {} in {} samples of {} bits",
                                                  photometric_, samples_, bits_));
        }
        claim_memory(4);
        Decoded decoded = blank_image({4, size_.height, size_.width});
        auto* words = reinterpret_cast<std::uint32_t*>(decoded.row(0));
        // Asking for the file's own orientation leaves it unturned. libtiff would only mirror it.
        const int stop_on_error = 1;
        require(TIFFReadRGBAImageOriented(tiff_.get(), size_.width, size_.height, words,
                                          tag<std::uint16_t>(TIFFTAG_ORIENTATION),
                                          stop_on_error) != 0);
        if constexpr (std::endian::native == std::endian::big) {  // red is a word's lowest byte
            TIFFSwabArrayOfLong(words, size_.pixels());
        }
        return decoded;
    }

    const Decoding& file_;
    TiffSource source_;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
    Shape size_;
    Shape block_;  // a tile or a strip
    Index samples_ = 0;
    Index bits_ = 0;
    std::uint16_t photometric_ = 0;
};

}  // namespace

Decoded decode_tiff(const Decoding& file) {
    return TiffReader(file).decode();
}

}  // namespace dusknet

// Grey and RGB samples are read as they are, because libtiff's own conversion multiplies them by
// alpha and cuts them to 8 bits. It converts the rest: palettes, faxes, YCbCr, CMYK and Lab.

#include "image/codecs/tiff_page.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/spelling.h"
#include "image/resize.h"

namespace dusknet {

TiffPage::TiffPage(const Decoding& file, const TiffFile& tiff)
    : file_(file),
      tiff_(tiff),
      size_{0, tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
            tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)},
      stored_samples_(tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      bits_(tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      format_(tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT)) {
    if (TIFFGetField(tiff.handle(), TIFFTAG_PHOTOMETRIC, &photometric_) == 0) {
        photometric_ = stored_samples_ >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    }
    file.check_size(size_);
    check_support();
    read_block_shape();
    tiff.require(!is_plain() || stored_samples_ >= colours());
}

bool TiffPage::is_grey() const {
    return photometric_ == PHOTOMETRIC_MINISBLACK || photometric_ == PHOTOMETRIC_MINISWHITE;
}

bool TiffPage::is_plain() const {
    return (is_grey() || photometric_ == PHOTOMETRIC_RGB) && bits_ >= 8 &&
           tiff_.tag<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_OJPEG;
}

/// What each of the last samples holds.
std::span<const std::uint16_t> TiffPage::extra_samples() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetField(tiff_.handle(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return {kinds, count};
}

std::vector<Index> TiffPage::samples() const {
    if (!is_plain()) {  // libtiff gives RGBA
        return is_grey() ? std::vector<Index>{0, 3} : std::vector<Index>{0, 1, 2, 3};
    }
    std::vector<Index> samples(stored_samples_);
    std::iota(samples.begin(), samples.end(), 0);
    return samples;
}

std::vector<Index> TiffPage::bands() const {
    std::vector<Index> bands = samples();
    if (!is_plain()) {
        bands.pop_back();
        return bands;
    }
    const std::span<const std::uint16_t> extra = extra_samples();
    const auto found =
        std::ranges::find_if(extra, [](auto kind) { return kind != EXTRASAMPLE_UNSPECIFIED; });
    if (const Index alpha = stored_samples_ - (extra.end() - found); alpha >= colours()) {
        std::erase(bands, alpha);
    }
    return bands;
}

bool TiffPage::is_premultiplied() const {
    return is_plain() && std::ranges::count(extra_samples(), EXTRASAMPLE_ASSOCALPHA) > 0;
}

float TiffPage::white() const {
    if (!is_deep()) {
        return 255;
    }
    const int magnitude = static_cast<int>(bits_) - (format_ == SAMPLEFORMAT_INT ? 1 : 0);
    return format_ == SAMPLEFORMAT_IEEEFP ? 1 : std::ldexp(1.0F, magnitude) - 1;
}

Index TiffPage::working_bytes() const {
    return divide_up(block_.pixels() * stored_samples_ * bits_, 8) +
           (is_plain() ? 0 : 4 * size_.pixels());
}

void TiffPage::check_support() const {
    const auto compression = tiff_.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (TIFFIsCODECConfigured(compression) == 0) {
        file_.fail_as_unsupported(fmt::format("compression scheme {}", compression));
    }
    if (format_ == SAMPLEFORMAT_IEEEFP) {
        if (bits_ != 32 && bits_ != 64) {
            file_.fail_as_unsupported(fmt::format("{}-bit floats", bits_));
        }
    } else if (format_ == SAMPLEFORMAT_COMPLEXINT || format_ == SAMPLEFORMAT_COMPLEXIEEEFP) {
        file_.fail_as_unsupported("complex samples");
    } else if (bits_ > 32 || !std::has_single_bit(static_cast<unsigned>(bits_))) {
        file_.fail_as_unsupported(fmt::format("{}-bit integers", bits_));
    }
    const Index most_converted = is_grey() ? 2 : 8;  // CMYK and a few masks
    std::array<char, 1024> refusal{};
    if (!is_plain() && (stored_samples_ > most_converted ||
                        TIFFRGBAImageOK(tiff_.handle(), refusal.data()) == 0)) {
        file_.fail_as_unsupported(fmt::format("colour space {} in {} samples of {} bits",
                                              photometric_, stored_samples_, bits_));
    }
}

void TiffPage::read_block_shape() {
    const bool has_planes = tiff_.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const Index samples = has_planes ? 1 : stored_samples_;
    if (TIFFIsTiled(tiff_.handle()) != 0) {
        block_ = {samples, tiff_.tag<std::uint32_t>(TIFFTAG_TILELENGTH),
                  tiff_.tag<std::uint32_t>(TIFFTAG_TILEWIDTH)};
    } else {
        const Index rows = tiff_.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
        block_ = {samples, std::min(rows, size_.height), size_.width};
    }
    constexpr Index largest_usual_tile = Index{4096} * 4096;
    if (block_.height < 1 || block_.width < 1 ||
        block_.height > std::max(2 * size_.pixels(), largest_usual_tile) / block_.width) {
        file_.fail_as_damaged("its tiles do not suit its size");
    }
}

void TiffPage::read(const std::vector<Index>& chosen, const Decoded& image,
                    Index first_channel) const {
    if (is_plain()) {
        read_plain(chosen, image, first_channel);
    } else {
        read_converted(chosen, image, first_channel);
    }
    const bool is_negative = is_plain() && photometric_ == PHOTOMETRIC_MINISWHITE;
    for (Index i = first_channel; is_negative && i < image.shape.size();
         i += image.shape.channels) {
        if (image.is_deep) {
            image.row<float>(0)[i] = white() - image.row<float>(0)[i];
        } else {
            image.row(0)[i] ^= 255;
        }
    }
}

void TiffPage::read_plain(const std::vector<Index>& chosen, const Decoded& image,
                          Index first_channel) const {
    std::vector<std::uint8_t> block(block_.size() * bits_ / 8);
    const bool has_planes = block_.channels < stored_samples_;
    for (Index top = 0; top < size_.height; top += block_.height) {
        for (Index left = 0; left < size_.width; left += block_.width) {
            const Index columns = std::min(block_.width, size_.width - left);
            for (Index c = 0; c < std::ssize(chosen); ++c) {
                if (has_planes || c == 0) {
                    read_block(has_planes ? chosen[c] : 0, top, left, block);
                }
                for (Index y = 0; y < std::min(block_.height, size_.height - top); ++y) {
                    const Index from = offset_of(block_, {0, y, 0}) + (has_planes ? 0 : chosen[c]);
                    copy_run(&block[from * bits_ / 8], columns, image,
                             offset_of(image.shape, {0, top + y, left}) + first_channel + c);
                }
            }
        }
    }
}

void TiffPage::read_block(Index plane, Index top, Index left,
                          std::vector<std::uint8_t>& block) const {
    TIFF* tiff = tiff_.handle();
    const tmsize_t bytes =
        TIFFIsTiled(tiff) != 0
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block.data(),
                                  std::ssize(block))
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.data(),
                                   std::ssize(block));
    const Index rows = std::min(block_.height, size_.height - top);
    tiff_.require(bytes >= rows * block_.width * block_.channels * bits_ / 8);
}

void TiffPage::copy_run(const std::uint8_t* from, Index count, const Decoded& image,
                        Index at) const {
    const bool is_signed = format_ == SAMPLEFORMAT_INT;
    auto copy =
        is_signed ? &TiffPage::copy_run_of<std::int8_t> : &TiffPage::copy_run_of<std::uint8_t>;
    if (format_ == SAMPLEFORMAT_IEEEFP) {
        copy = bits_ == 32 ? &TiffPage::copy_run_of<float> : &TiffPage::copy_run_of<double>;
    } else if (bits_ == 16) {
        copy = is_signed ? &TiffPage::copy_run_of<std::int16_t>
                         : &TiffPage::copy_run_of<std::uint16_t>;
    } else if (bits_ == 32) {
        copy = is_signed ? &TiffPage::copy_run_of<std::int32_t>
                         : &TiffPage::copy_run_of<std::uint32_t>;
    }
    (this->*copy)(from, count, image, at);
}

template <class Sample>
void TiffPage::copy_run_of(const std::uint8_t* from, Index count, const Decoded& image,
                           Index at) const {
    const auto copy = [&, step = block_.channels, channels = image.shape.channels](auto* to,
                                                                                   auto convert) {
        const auto* levels = reinterpret_cast<const Sample*>(from);
        for (Index x = 0; x < count; ++x) {
            to[x * channels] = convert(levels[x * step]);
        }
    };
    if (image.is_deep) {
        copy(image.row<float>(0) + at, [](Sample level) { return static_cast<float>(level); });
    } else {
        copy(image.row(0) + at, [this](Sample level) { return narrow(level); });
    }
}

/// For a network that has no `levels`, and so takes only samples whose scale is known.
template <class Sample>
std::uint8_t TiffPage::narrow(Sample level) const {
    if constexpr (std::is_unsigned_v<Sample> && sizeof level <= 2) {
        return level >> (8 * sizeof level - 8);  // as in a PNG
    } else {
        // Filters overshoot a little. Anything more is on a scale that the file does not state.
        if (std::is_floating_point_v<Sample> && level >= -0.5 && level <= 1.5) {
            return to_byte(static_cast<float>(level));
        }
        fail(
            "{0} is a TIFF with {2}, and the network has no range for such levels; train it on "
            "such images, or give one with {1}",
            file_.path, spell_key("levels=LOW,HIGH"),
            std::is_floating_point_v<Sample>
                ? fmt::format("floats outside 0 to 1, such as {}", level)
                : "signed or 32-bit samples");
    }
}

void TiffPage::read_converted(const std::vector<Index>& chosen, const Decoded& image,
                              Index first_channel) const {
    const Decoded rgba = blank_image({4, size_.height, size_.width});
    auto* words = reinterpret_cast<std::uint32_t*>(rgba.row(0));
    // Asking for the file's own orientation leaves it unturned. libtiff would only mirror it.
    const int stop_on_error = 1;
    tiff_.require(TIFFReadRGBAImageOriented(tiff_.handle(), size_.width, size_.height, words,
                                            tiff_.tag<std::uint16_t>(TIFFTAG_ORIENTATION),
                                            stop_on_error) != 0);
    const auto copy = [&, count = size_.pixels(), channels = image.shape.channels](auto* to) {
        for (const Index sample : chosen) {
            for (Index i = 0; i < count; ++i) {
                to[i * channels] =
                    static_cast<std::uint8_t>(words[i] >> (8 * sample));  // red is lowest
            }
            ++to;
        }
    };
    image.is_deep ? copy(image.row<float>(0) + first_channel) : copy(image.row(0) + first_channel);
}

}  // namespace dusknet

#pragma once

#include <span>

#include "image/codecs/tiff_file.h"

namespace dusknet {

/// The page at which a TIFF stands. Its samples are its grey or its three colours, and then any
/// further bands and alpha.
class TiffPage {
public:
    /// Throws if it is of a kind that cannot be read.
    TiffPage(const Decoding& file, const TiffFile& tiff);

    /// 1 or 3.
    Index colours() const {
        return is_grey() ? 1 : 3;
    }

    /// Its samples in order: all of them, or without the one that it marks as alpha.
    std::vector<Index> samples() const;
    std::vector<Index> bands() const;

    bool is_premultiplied() const;

    /// Whether its levels are other than bytes from 0 to 255.
    bool is_deep() const {
        return is_plain() && (bits_ > 8 || format_ == SAMPLEFORMAT_INT);
    }

    /// The highest level of its integers, or 1 for floats.
    float white() const;

    /// The memory that reading it takes, besides the image.
    Index working_bytes() const;

    /// Writes the chosen samples to the channels of `image` from `first_channel` on.
    void read(const std::vector<Index>& chosen, const Decoded& image, Index first_channel) const;

private:
    bool is_grey() const;
    bool is_plain() const;
    std::span<const std::uint16_t> extra_samples() const;
    void check_support() const;
    void read_block_shape();

    void read_plain(const std::vector<Index>& chosen, const Decoded& image,
                    Index first_channel) const;
    void read_converted(const std::vector<Index>& chosen, const Decoded& image,
                        Index first_channel) const;
    void read_block(Index plane, Index top, Index left, std::vector<std::uint8_t>& block) const;

    /// Copies `count` levels of one sample from a row of a block, to `image` from level `at` on.
    void copy_run(const std::uint8_t* from, Index count, const Decoded& image, Index at) const;

    template <class Sample>
    void copy_run_of(const std::uint8_t* from, Index count, const Decoded& image, Index at) const;

    template <class Sample>
    std::uint8_t narrow(Sample level) const;

    const Decoding& file_;
    const TiffFile& tiff_;
    Shape size_;
    Shape block_;  // a tile or a strip, with all of its pixels' samples or those of one plane
    Index stored_samples_;
    Index bits_;
    std::uint16_t format_;
    std::uint16_t photometric_ = 0;
};

}  // namespace dusknet

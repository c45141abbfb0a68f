// JPEG, through libjpeg-turbo. Where data is missing it warns and makes up the rest, so most of
// this file is about telling a file that is cut off from one that is merely untidy.

#include <array>
#include <csetjmp>
#include <cstdio>  // jpeglib.h needs FILE
#include <utility>

#include <jpeglib.h>
// jerror.h depends on the settings in jpeglib.h.
#include <jerror.h>

#include "image/codecs/decoding.h"

namespace dusknet {
namespace {

constexpr int most_jpeg_scans = 1000;  // each costs a pass over the image; ten are usual
constexpr std::string_view jpeg_end_marker = "\xff\xd9";

/// A reduced image keeps this many pixels for each that is needed. With fewer, the blocks that it
/// averages would show through the filter that resizes it.
constexpr double reduction_headroom = 1.5;

class JpegReader {
public:
    explicit JpegReader(const Decoding& file) : file_(file) {
        jpeg_.err = jpeg_std_error(&errors_);
        jpeg_.client_data = this;
        errors_.error_exit = escape;
        errors_.emit_message = judge_warning;
    }

    ~JpegReader() {
        jpeg_destroy_decompress(&jpeg_);
    }

    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;

    Decoded decode() {
        read_header();
        const int orientation = find_orientation();
        const Shape full{file_.channels, jpeg_.image_height, jpeg_.image_width};
        file_.check_size(full);
        const Index reduction = choose_output(full, orientation);
        const Shape shape{jpeg_.output_components, jpeg_.output_height, jpeg_.output_width};
        file_.claim_memory(coefficient_bytes() + shape.size() +
                           (shape.channels == full.channels ? 0 : shape.pixels() * full.channels));
        Decoded decoded = blank_image(shape);
        read_pixels(decoded);
        if (jpeg_.out_color_space == JCS_CMYK) {
            inks_to_colours(decoded);
        }
        decoded.full_shape = {shape.channels, full.height, full.width};
        decoded.reduction = reduction;
        decoded.orientation = orientation;
        return decoded;
    }

private:
    [[noreturn]] static void escape(j_common_ptr jpeg) {
        std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->escape_, 1);
    }

    /// Stops at the warnings that mean made-up pixels. A missing end marker alone does not.
    static void judge_warning(j_common_ptr jpeg, int level) {
        constexpr std::array harmless{JWRN_EXTRANEOUS_DATA, JWRN_JPEG_EOF, JWRN_JFIF_MAJOR,
                                      JWRN_ADOBE_XFORM, JWRN_NOT_SEQUENTIAL};
        if (level < 0 && std::count(harmless.begin(), harmless.end(), jpeg->err->msg_code) == 0) {
            escape(jpeg);
        }
    }

    /// Is called when another marker stands where restart marker `number` is due. Stray bytes can
    /// look like one, and are skipped. A restart or end marker means that data has been lost.
    static boolean skip_to_restart(j_decompress_ptr jpeg, int number) {
        jpeg_source_mgr& source = *jpeg->src;
        int marker = jpeg->unread_marker;
        while ((marker < JPEG_RST0 || marker > JPEG_EOI) && source.bytes_in_buffer >= 2) {
            marker = source.next_input_byte[0] == 0xff ? source.next_input_byte[1] : 0;
            const size_t passed = marker == JPEG_RST0 + number ? 2 : 1;
            source.next_input_byte += passed;
            source.bytes_in_buffer -= passed;
        }
        if (marker != JPEG_RST0 + number) {
            ERREXIT(jpeg, JWRN_HIT_MARKER);
        }
        jpeg->unread_marker = 0;
        return TRUE;
    }

    /// libjpeg's vector code computes on the padding of its rows too. That changes no pixel, but
    /// unless the padding is cleared valgrind cannot tell so.
    static JSAMPARRAY allocate_cleared(j_common_ptr jpeg, int pool, JDIMENSION width,
                                       JDIMENSION height) {
        const auto padded = static_cast<JDIMENSION>(round_up(width, 64));
        JSAMPARRAY rows =
            static_cast<JpegReader*>(jpeg->client_data)->allocate_(jpeg, pool, padded, height);
        for (JDIMENSION y = 0; y < height; ++y) {
            std::fill_n(rows[y], padded, 0);
        }
        return rows;
    }

    /// Runs calls to libjpeg, and throws if they fail. It leaves them by longjmp(), so `calls` must
    /// hold nothing that has a destructor.
    template <class Calls>
    void guarded(const Calls& calls) {
        if (setjmp(escape_) != 0) {
            throw_last_error();
        }
        calls();
    }

    [[noreturn]] void throw_last_error() {
        switch (errors_.msg_code) {
            case JERR_OUT_OF_MEMORY:
                throw std::bad_alloc();
            case JERR_BAD_PRECISION:
                file_.fail_as_unsupported("samples of other than 8 bits");
            case JERR_SOF_UNSUPPORTED:
                file_.fail_as_unsupported("lossless or hierarchical coding");
            case JWRN_HIT_MARKER:
            case JERR_SOF_NO_SOS:
            case JERR_NO_IMAGE:
                file_.fail_as_damaged(ends_early);
            default:
                std::array<char, JMSG_LENGTH_MAX> message{};
                errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
                file_.fail_as_damaged(message.data());
        }
    }

    void read_header() {
        guarded([&] {
            jpeg_create_decompress(&jpeg_);
            allocate_ = std::exchange(jpeg_.mem->alloc_sarray, allocate_cleared);
            jpeg_mem_src(&jpeg_, as_unsigned(file_.bytes), file_.bytes.size());
            jpeg_.src->resync_to_restart = skip_to_restart;
            jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
            jpeg_read_header(&jpeg_, TRUE);
            if (jpeg_.data_precision != 8) {
                ERREXIT1(&jpeg_, JERR_BAD_PRECISION, jpeg_.data_precision);
            }
            jpeg_.buffered_image = jpeg_has_multiple_scans(&jpeg_);
        });
    }

    int find_orientation() const {
        for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
            const std::string_view contents(reinterpret_cast<const char*>(marker->data),
                                            marker->data_length);
            if (contents.starts_with(exif_prefix)) {
                return exif_orientation(contents);
            }
        }
        return 1;
    }

    /// Sets the colours and size to decode to, and returns the reduction.
    Index choose_output(Shape full, int orientation) {
        if (jpeg_.num_components == 4) {
            jpeg_.out_color_space = JCS_CMYK;
        } else {
            jpeg_.out_color_space = file_.channels <= 2 ? JCS_GRAYSCALE : JCS_RGB;
        }
        if (lies_on_its_side(orientation)) {
            std::swap(full.height, full.width);
        }
        const Shape needed = file_.needed ? file_.needed(full) : full;
        const auto is_enough = [](Index side, Index needed_side, Index reduction) {
            return static_cast<double>(side) >=
                   static_cast<double>(needed_side * reduction) * reduction_headroom;
        };
        Index reduction = 8;
        while (reduction > 1 && !(is_enough(full.height, needed.height, reduction) &&
                                  is_enough(full.width, needed.width, reduction))) {
            reduction /= 2;
        }
        jpeg_.scale_num = 1;
        jpeg_.scale_denom = reduction;
        guarded([&] { jpeg_calc_output_dimensions(&jpeg_); });
        return jpeg_.output_width == jpeg_.image_width ? 1 : reduction;  // lossless is not reduced
    }

    /// A file of several scans is held whole, at full size, until the last one has been read.
    Index coefficient_bytes() const {
        Index blocks = 0;
        for (int c = 0; c < jpeg_.num_components; ++c) {
            blocks +=
                Index{jpeg_.comp_info[c].width_in_blocks} * jpeg_.comp_info[c].height_in_blocks;
        }
        return jpeg_.buffered_image ? blocks * Index{sizeof(JBLOCK)} : 0;
    }

    /// Reads no further than the last pixel, so whatever follows it does no harm.
    void read_pixels(const Decoded& decoded) {
        if (jpeg_.arith_code) {
            pad_arithmetic_data();
        }
        last_scan_start_ = jpeg_.src->next_input_byte;
        guarded([&] {
            jpeg_start_decompress(&jpeg_);
            if (jpeg_.buffered_image) {
                read_all_scans();
                jpeg_start_output(&jpeg_, jpeg_.input_scan_number);
            }
            while (jpeg_.output_scanline < jpeg_.output_height) {
                JSAMPROW row = decoded.row(jpeg_.output_scanline);
                jpeg_read_scanlines(&jpeg_, &row, 1);
            }
        });
        if (jpeg_.arith_code && arithmetic_data_ran_out()) {
            file_.fail_as_damaged(ends_early);
        }
    }

    /// An arithmetic coder may leave out its last bytes if they are zeros, so libjpeg supplies any
    /// number of them without a warning. A whole image lacks only a few, since zeros stand for what
    /// is most likely and so cheapest. Given those few, a decoder that reaches the end marker is
    /// making up pixels.
    void pad_arithmetic_data() {
        const std::string_view data(reinterpret_cast<const char*>(jpeg_.src->next_input_byte),
                                    jpeg_.src->bytes_in_buffer);
        const size_t end = data.find(jpeg_end_marker);
        if (end == std::string_view::npos) {
            file_.fail_as_damaged(ends_early);
        }
        padded_ = data.substr(0, end);
        padded_.erase(padded_.find_last_not_of('\xff') + 1);  // a marker may start with many
        // Enough to adapt to a flat area, and then to cross one as large as the image.
        const size_t zeros = 32 + size_t{jpeg_.image_width} * jpeg_.image_height / 2'000'000;
        padding_start_ = padded_.size();
        padded_.append(zeros, '\0');
        padded_ += jpeg_end_marker;
        jpeg_.src->next_input_byte = as_unsigned(padded_);
        jpeg_.src->bytes_in_buffer = padded_.size();
    }

    bool arithmetic_data_ran_out() const {
        if (jpeg_.progressive_mode && jpeg_.Se == 0) {
            return false;  // in a scan of DC terms alone, zeros can be the whole truth
        }
        const bool is_empty = last_scan_start_ == as_unsigned(padded_) + padding_start_;
        return is_empty || jpeg_.unread_marker == JPEG_EOI;
    }

    /// Reads scans until each component has all of its bits. Call it guarded.
    void read_all_scans() {
        std::array<bool, MAX_COMPONENTS> finished{};
        while (std::count(finished.begin(), finished.end(), true) < jpeg_.num_components) {
            const int event = jpeg_consume_input(&jpeg_);
            if (event == JPEG_REACHED_EOI || jpeg_.input_scan_number > most_jpeg_scans) {
                ERREXIT(&jpeg_, JWRN_HIT_MARKER);
            }
            if (event == JPEG_REACHED_SOS) {
                last_scan_start_ = jpeg_.src->next_input_byte;
            }
            for (int i = 0; event == JPEG_SCAN_COMPLETED && i < jpeg_.comps_in_scan; ++i) {
                const int component = jpeg_.cur_comp_info[i]->component_index;
                finished[component] = !jpeg_.progressive_mode || has_all_bits(component);
            }
        }
    }

    bool has_all_bits(int component) const {
        const int* bits_to_come = jpeg_.coef_bits[component];  // -1 before the first scan
        return std::count(bits_to_come, bits_to_come + DCTSIZE2, 0) == DCTSIZE2;
    }

    /// From CMYK to opaque RGBA. As Adobe writes them, 255 is no ink.
    static void inks_to_colours(const Decoded& decoded) {
        std::uint8_t* pixel = decoded.row(0);
        for (Index i = 0; i < decoded.shape.pixels(); ++i, pixel += 4) {
            for (int c = 0; c < 3; ++c) {
                pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
            }
            pixel[3] = 255;
        }
    }

    const Decoding& file_;
    jpeg_decompress_struct jpeg_{};
    jpeg_error_mgr errors_{};
    std::jmp_buf escape_{};
    decltype(jpeg_memory_mgr::alloc_sarray) allocate_ = nullptr;  // libjpeg's own
    const std::uint8_t* last_scan_start_ = nullptr;
    std::string padded_;  // arithmetic data, zeros and an end marker
    size_t padding_start_ = 0;
};

}  // namespace

Decoded decode_jpeg(const Decoding& file) {
    return JpegReader(file).decode();
}

}  // namespace dusknet

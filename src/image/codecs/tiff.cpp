// TIFF, through libtiff. A file is either one page of grey or colours, perhaps with alpha, or a
// stack of bands: all the samples of all its pages, in order.

#include "image/codecs/image_formats.h"
#include "image/codecs/tiff_page.h"

namespace dusknet {
namespace {

constexpr size_t most_tiff_pages = 10'000;

/// What is known of a page before any pixel is read.
struct PageEntry {
    toff_t offset;
    Shape size;
    std::uint32_t flags;
    std::vector<Index> chosen{};  // the samples to read
};

/// A RAW file's first page is the sensor's mosaic, or a preview with the mosaic below it.
bool is_camera_raw(const TiffFile& tiff) {
    std::uint16_t pages_below = 0;
    const toff_t* offsets = nullptr;
    TIFFGetField(tiff.handle(), TIFFTAG_SUBIFD, &pages_below, &offsets);
    const bool is_preview =
        (tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    return (is_preview && pages_below > 0) ||
           tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_CFA ||
           tiff.tag<const std::uint8_t*>(TIFFTAG_DNGVERSION) != nullptr;
}

/// The pages of full size, without masks, thumbnails and the smaller levels of a pyramid.
std::vector<PageEntry> list_pages(const Decoding& file, TiffFile& tiff) {
    std::vector<PageEntry> pages;
    do {
        if (pages.size() == most_tiff_pages) {
            file.fail_as_unsupported("over 10,000 pages");
        }
        const Shape size{0, tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                         tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
        file.check_size(size);
        pages.push_back({TIFFCurrentDirOffset(tiff.handle()), size,
                         tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE)});
    } while (tiff.go_to_next_page());

    const PageEntry main = *std::ranges::max_element(
        pages, {}, [](const PageEntry& page) { return page.size.pixels(); });
    std::erase_if(pages, [&](const PageEntry& page) {
        const bool is_marked = (page.flags & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
        const bool is_far_smaller = 3 * page.size.pixels() <= 2 * main.size.pixels();
        return page.offset != main.offset && (is_marked || is_far_smaller);
    });
    if (std::ranges::any_of(pages, [&](const PageEntry& page) { return page.size != main.size; })) {
        file.fail_as_unsupported("pages of different sizes");
    }
    return pages;
}

bool last_channel_is_white(const Decoded& image) {
    const Index channels = image.shape.channels;
    for (Index i = channels - 1; i < image.shape.size(); i += channels) {
        if ((image.is_deep ? image.row<float>(0)[i] : image.row(0)[i]) != image.white) {
            return false;
        }
    }
    return true;
}

/// Fills an image from pages that were read as channels, but are its rows.
template <class Level>
void transpose_rows(const Decoded& rows, const Decoded& image) {
    auto* to = image.row<Level>(0);
    for (Index y = 0; y < image.shape.height; ++y) {
        for (Index x = 0; x < image.shape.width; ++x) {
            for (Index c = 0; c < image.shape.channels; ++c) {
                *to++ = rows.row<Level>(x)[c * rows.shape.channels + y];
            }
        }
    }
}

class TiffReader {
public:
    explicit TiffReader(const Decoding& file) : file_(file), tiff_(file) {
        if (is_camera_raw(tiff_)) {
            fail_as_unreadable(file.path, camera_raw);
        }
        pages_ = list_pages(file, tiff_);
    }

    Decoded decode() {
        const TiffPage first = open(pages_.front());
        const auto orientation = tiff_.tag<std::uint16_t>(TIFFTAG_ORIENTATION);
        const bool may_be_photo =
            pages_.size() == 1 && std::ssize(first.samples()) <= first.colours() + 1;
        Decoded decoded = may_be_photo            ? read_photo(first)
                          : pages_are_rows(first) ? read_rows()
                                                  : read_bands();
        decoded.orientation = orientation;
        return decoded;
    }

private:
    TiffPage open(const PageEntry& entry) {
        tiff_.go_to_page(entry.offset);
        return {file_, tiff_};
    }

    /// Some programs, such as OpenCV, do not mark alpha. A sample that is white throughout is taken
    /// for that, and any other for a band.
    Decoded read_photo(const TiffPage& page) {
        pages_.front().chosen = page.samples();
        Decoded decoded = read_chosen();
        const Index bands = std::ssize(page.bands());
        if (bands > page.colours() && file_.use != ImageUse::picture &&
            !last_channel_is_white(decoded)) {
            file_.check_bands(bands);
        }
        file_.check_colours();
        if (page.is_premultiplied()) {
            divide_by_alpha(decoded);
        }
        return decoded;
    }

    /// Alpha is dropped, unless the network has channels for it. A picture shows the first three
    /// bands as colours, or else the first as grey.
    Decoded read_bands() {
        const bool is_picture = file_.use == ImageUse::picture;
        Index bands = 0;
        for (const PageEntry& entry : pages_) {
            bands += std::ssize(open(entry).bands());
        }
        const bool keeps_alpha = !is_picture && pages_.size() == 1 &&
                                 std::ssize(open(pages_.front()).samples()) == file_.channels;
        if (!is_picture && !keeps_alpha) {
            file_.check_bands(bands);
        }
        Index wanted = is_picture && bands < 3 ? 1 : file_.channels;
        for (PageEntry& entry : pages_) {
            const TiffPage page = open(entry);
            entry.chosen = keeps_alpha ? page.samples() : page.bands();
            entry.chosen.resize(std::min<Index>(std::ssize(entry.chosen), wanted));
            wanted -= std::ssize(entry.chosen);
        }
        std::erase_if(pages_, [](const PageEntry& entry) { return entry.chosen.empty(); });
        return read_chosen();
    }

    /// Python's tifffile saves an array of height x width x bands with a page for each row, and
    /// notes only the array's shape. As in other arrays, channels come first if both orders fit.
    bool pages_are_rows(const TiffPage& first) const {
        const char* description = tiff_.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION);
        const std::string_view note = description != nullptr ? description : "";
        const Index pages = std::ssize(pages_);
        const Shape& size = pages_.front().size;
        const bool is_array =
            note.starts_with(R"({"shape")") && note.find("axes") == std::string_view::npos;
        return is_array && first.samples().size() == 1 && pages > 1 && pages != file_.channels &&
               (size.width == file_.channels || size.width < std::min(pages, size.height));
    }

    Decoded read_rows() {
        const Shape page = pages_.front().size;
        if (file_.use != ImageUse::picture) {
            file_.check_bands(page.width);
        }
        const Shape shape{page.width < file_.channels ? 1 : file_.channels, std::ssize(pages_),
                          page.height};
        file_.check_size(shape);
        for (PageEntry& entry : pages_) {
            entry.chosen = {0};
        }
        const Decoded rows = read_chosen();
        Decoded image = rows.is_deep ? blank_deep_image(shape, rows.white) : blank_image(shape);
        (rows.is_deep ? transpose_rows<float> : transpose_rows<std::uint8_t>)(rows, image);
        return image;
    }

    Decoded read_chosen() {
        Shape shape = pages_.front().size;
        std::optional<float> deep_white;
        Index working_bytes = 0;
        for (const PageEntry& entry : pages_) {
            const TiffPage page = open(entry);
            shape.channels += std::ssize(entry.chosen);
            deep_white = page.is_deep() && file_.keeps_bits() ? page.white() : deep_white;
            working_bytes = std::max(working_bytes, page.working_bytes());
        }
        // Rows are transposed into a copy, and colours may be converted into one.
        const Index copy =
            shape.channels == file_.channels ? 0 : std::max(shape.channels, most_colour_channels);
        file_.claim_memory(shape.pixels() * (shape.channels + copy) * (deep_white ? 4 : 1) +
                           working_bytes);
        Decoded decoded = deep_white ? blank_deep_image(shape, *deep_white) : blank_image(shape);
        for (Index channel = 0; const PageEntry& entry : pages_) {
            open(entry).read(entry.chosen, decoded, channel);
            channel += std::ssize(entry.chosen);
        }
        return decoded;
    }

    const Decoding& file_;
    TiffFile tiff_;
    std::vector<PageEntry> pages_;
};

}  // namespace

Decoded decode_tiff(const Decoding& file) {
    return TiffReader(file).decode();
}

}  // namespace dusknet

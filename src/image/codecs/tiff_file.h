#pragma once

#include <tiffio.h>

#include "image/codecs/decoding.h"

namespace dusknet {

/// A file in memory as libtiff reads it, and what went wrong with that.
struct TiffSource;

/// A TIFF that libtiff has open, at one of its pages.
class TiffFile {
public:
    explicit TiffFile(const Decoding& file);
    ~TiffFile();

    TIFF* handle() const {
        return tiff_.get();
    }

    /// Throws if libtiff has met a fault, or unless its last call `succeeded`.
    void require(bool succeeded) const;

    /// A tag of the current page: its default if the page lacks it, or else zero.
    template <class Value>
    Value tag(std::uint32_t name) const {
        Value value{};
        TIFFGetFieldDefaulted(handle(), name, &value);
        return value;
    }

    /// False if this is the last.
    bool go_to_next_page();

    void go_to_page(toff_t offset);

private:
    void require_page(bool was_read);

    const Decoding& file_;
    std::unique_ptr<TiffSource> source_;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace dusknet

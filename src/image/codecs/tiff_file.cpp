#include "image/codecs/tiff_file.h"

#include <array>
#include <cerrno>
#include <cstring>

namespace dusknet {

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

TiffFile::TiffFile(const Decoding& file) : file_(file), source_(new TiffSource{file.bytes}) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) {
        throw std::bad_alloc();
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffSource::note<true>, source_.get());
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), TiffSource::note<false>, source_.get());
    const auto write = [](thandle_t, void*, tmsize_t) {
        return tmsize_t{0};
    };
    const auto close = [](thandle_t) {
        return 0;
    };
    tiff_.reset(TIFFClientOpenExt("TIFF", "rm", source_.get(), TiffSource::read, write,
                                  TiffSource::seek, close, TiffSource::size, nullptr, nullptr,
                                  options.get()));
    require_page(tiff_ != nullptr);
}

TiffFile::~TiffFile() = default;

void TiffFile::require(bool succeeded) const {
    if (source_->lacked_memory) {
        throw std::bad_alloc();
    }
    if (source_->ran_out) {
        file_.fail_as_damaged(ends_early);
    }
    if (source_->problem[0] != 0) {
        file_.fail_as_damaged(source_->problem.data());
    }
    if (!succeeded) {
        file_.fail_as_damaged("its pixels cannot be decoded");
    }
}

void TiffFile::require_page(bool was_read) {
    if (was_read) {
        source_->problem = {};  // of a tag that libtiff can do without
    }
    require(was_read);
}

bool TiffFile::go_to_next_page() {
    if (TIFFLastDirectory(handle()) != 0) {
        return false;
    }
    require_page(TIFFReadDirectory(handle()) != 0);
    return true;
}

void TiffFile::go_to_page(toff_t offset) {
    if (TIFFCurrentDirOffset(handle()) != offset) {
        require_page(TIFFSetSubDirectory(handle(), offset) != 0);
    }
}

}  // namespace dusknet

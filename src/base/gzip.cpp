#include <unistd.h>
#include <zlib.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/read_pieces.h"

namespace dusknet {

std::string read_gzipped_or_plain(const std::string& path, Index limit) {
    const CFile plain = open_file(path, "rb");
    if (!plain) {
        fail_with_errno("read", path);
    }
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(dup(fileno(plain.get())), "rb"),
                                                          gzclose);
    if (!file) {
        fail_with_errno("read", path);
    }
    int status = Z_OK;
    std::string bytes = read_pieces(limit, info_of(path).size, [&](char* piece, Index count) {
        gzerror(file.get(), &status);  // from zlib 1.3.2, another read forgets a cut-off end
        return status == Z_OK ? gzread(file.get(), piece, static_cast<unsigned>(count)) : 0;
    });
    const std::string_view problem = gzerror(file.get(), &status);
    if (status != Z_OK) {  // zlib's text starts with its own name for the file
        fail("{}{}; the file is damaged or cut off", path, problem.substr(problem.find('>') + 1));
    }
    return bytes;
}

}  // namespace dusknet
